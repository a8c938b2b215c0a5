"""A table together with what is to be predicted from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from neurofit.engine.least_squares.qr import QRFactor
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.parallel.partitions import Partitions, held
from neurofit.tables.checks.text import with_words_in
from neurofit.tables.column import Column
from neurofit.tables.profile import TableProfile, profile_table
from neurofit.tables.splits import fingerprints, row_groups, sample_rows
from neurofit.tables.statistics import Statistics, merged_statistics, summarise
from neurofit.tables.table import Table, stacked_tables, used_names

_OF_EACH_ROW = ("y", "weights", "groups", "times", "places")


@dataclass(frozen=True)
class PartitionedData:
    """Rows that come in parts, and what one scan found out about them."""

    parts: Partitions[Dataset]
    sizes: list[int]
    profile: TableProfile
    targets: Statistics
    extremes: Dataset  # for each part, a row of its lowest values and a row of its highest
    likeness: dict[str, int]  # a number for each column, which its exact copies share
    factor: QRFactor | None  # of the profile's columns, if the scan could compute it


@dataclass(frozen=True)
class Dataset:
    """If it is `partitioned`, the rows in memory are an even sample of all, in their order."""

    table: Table
    y: np.ndarray  # rows × targets; NaN for a blank, but no row is all blank
    targets: tuple[Column, ...]
    is_vector: bool = True  # whether the caller's y had one dimension
    weights: np.ndarray | None = None  # positive
    groups: np.ndarray | None = None  # rows with one value here are never split up
    times: np.ndarray | None = None  # what puts the rows in time order
    places: np.ndarray | None = None  # where each row is in its file
    time_name: str | None = None  # the column that the times are from
    group_name: str | None = None  # an input that was stated to name groups, which run on in time
    partitioned: PartitionedData | None = None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def target_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.targets)

    def __len__(self) -> int:
        """The rows in memory."""
        return len(self.y)

    @property
    def n_rows(self) -> int:
        """All the rows."""
        return self.partitioned.profile.n_rows if self.partitioned else len(self)

    def take(self, rows: np.ndarray) -> Self:
        taken = {name: values[rows] for name, values in self._of_each_row().items()}
        return replace(self, table=self.table.take(rows), partitioned=None, **taken)

    def joined(self, others: list[Self]) -> Self:
        """With more rows, which have the same columns and labels."""
        parts = [self, *others]
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in self._of_each_row()
        }
        return replace(self, table=stacked_tables([part.table for part in parts]), **arrays)  # type: ignore[arg-type]

    def sample(self, most: int) -> Self:
        if len(self) <= most:
            return self.as_sample()
        return self.take(sample_rows(len(self), most))

    def as_sample(self) -> Self:
        """The rows in memory, as a dataset of their own."""
        return replace(self, partitioned=None)

    def changed(self, change: Callable[[Dataset], Dataset]) -> Dataset:
        """With a change to the columns made in every part."""
        if (partitioned := self.partitioned) is None:
            return change(self)
        partitioned = replace(
            partitioned,
            parts=partitioned.parts.mapped(change),
            extremes=change(partitioned.extremes),
        )
        return replace(change(self), partitioned=partitioned)

    def select(self, names: list[str]) -> Dataset:
        return self.changed(partial(_with_table, partial(Table.select, names=names)))

    def ignoring(self, names: list[str]) -> Dataset:
        if not names:
            return self
        return self.changed(partial(_with_table, partial(Table.ignoring, names=names)))

    def with_words_in(self, names: list[str]) -> Dataset:
        if not names:
            return self
        return self.changed(partial(_with_table, partial(with_words_in, names=names)))

    def timed_by(self, name: str) -> Dataset:
        return self.changed(partial(_timed_by, name))

    def parts(self, n_jobs: int | None) -> Partitions[Dataset]:
        return self.partitioned.parts if self.partitioned else held(self, n_jobs)

    def profile(self, n_jobs: int | None = 1) -> TableProfile:
        if self.partitioned:
            return self.partitioned.profile.select(self.table.columns)
        return profile_table(self.table, self.weights, n_jobs)

    def target_statistics(self) -> Statistics:
        return self.partitioned.targets if self.partitioned else summarise(self.y, self.weights)

    def target_means(self) -> np.ndarray:
        if self.partitioned:
            return self.partitioned.targets.mean
        first = np.nan_to_num(self.y[0])  # subtracting it keeps the mean of a constant exact
        return first + weighted_mean(self.y - first, self.weights)

    def of_target(self, place: int) -> Dataset:
        """With that target alone, and the rows that have it."""
        own = _of_target(place, self)
        if (partitioned := self.partitioned) is None:
            return own
        parts = partitioned.parts.mapped(partial(_of_target, place))
        targets = partitioned.targets.take([place])
        n_rows = partitioned.profile.n_rows - int(targets.n_missing[0])
        has_rows = np.flatnonzero(list(parts.mapped(len).each()))
        profile = replace(partitioned.profile, n_rows=n_rows)
        return replace(
            own,
            partitioned=replace(
                partitioned,
                parts=parts.take(has_rows),
                targets=targets,
                profile=profile,
                factor=None,
            ),
        )

    @property
    def has_blank_targets(self) -> bool:
        if len(self.targets) == 1:
            return False
        return bool(
            self.partitioned.targets.n_missing.any() if self.partitioned else np.isnan(self.y).any()
        )

    def means_of(self, figures: Callable[[Dataset], np.ndarray]) -> np.ndarray:
        """The mean over all rows of each column of `figures(part)`."""
        return self.parts(1).fold(partial(_summarised, figures), merged_statistics).mean

    def fingerprints(self, n_jobs: int | None = 1) -> np.ndarray:
        return fingerprints(
            self.table.select(used_names(self.table.columns)).values, self.y, n_jobs=n_jobs
        )

    def row_groups(self, n_jobs: int | None = 1) -> np.ndarray:
        """A number for each row, shared by identical rows and by the rows of a group."""
        hashes = self.fingerprints(n_jobs)
        return row_groups(hashes) if self.groups is None else row_groups(hashes, self.groups)

    def _of_each_row(self) -> dict[str, np.ndarray]:
        return {
            name: values for name in _OF_EACH_ROW if (values := getattr(self, name)) is not None
        }


def _with_table(change: Callable[[Table], Table], data: Dataset) -> Dataset:
    return replace(data, table=change(data.table))


def _of_target(place: int, data: Dataset) -> Dataset:
    own = replace(data, y=data.y[:, [place]], targets=(data.targets[place],), partitioned=None)
    return own.take(np.flatnonzero(~np.isnan(own.y)))


def _timed_by(name: str, data: Dataset) -> Dataset:
    return replace(data, times=data.table.column(name), time_name=name)


def _summarised(figures: Callable[[Dataset], np.ndarray], part: Dataset) -> Statistics:
    return summarise(figures(part), part.weights)
