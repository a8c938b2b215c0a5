"""All that the encoder learns from every row. It is small, and profiles of parts merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .column import CATEGORICAL, DATE, Column
from .encoding.calendar import CYCLES, CalendarPart
from .labels import recoded, united
from .statistics import Statistics, merged_statistics, summarise
from .table import Table


@dataclass(frozen=True)
class ValueCounts:
    """The different whole numbers in a column, with the rows and the weight that each has."""

    values: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray | None, weights: np.ndarray | None) -> Self:
        if len(values) and np.ptp(values) < 4 * len(values):  # counting is quicker than sorting
            distinct = np.arange(values.min(), values.max() + 1)
            places = (values - values.min()).astype(int)
        else:
            distinct, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, counts)
        weights = counts if weights is None else np.bincount(places, weights)
        return cls(distinct[counts > 0], counts[counts > 0], weights[counts > 0])

    def by_level(self, codes: np.ndarray, n_levels: int) -> tuple[np.ndarray, ...]:
        """The rows and the weight of each level, given the level of each value."""
        return tuple(
            np.bincount(codes.astype(int), one, n_levels) for one in (self.counts, self.weights)
        )


@dataclass(frozen=True)
class TableProfile:
    columns: tuple[Column, ...]
    n_rows: int
    weight: float
    statistics: Statistics
    value_counts: dict[int, ValueCounts]  # of each label's codes and each date's days
    cycles: dict[int, Statistics]  # of each date's CYCLES

    def select(self, columns: tuple[Column, ...]) -> Self:
        place_of = {column.name: place for place, column in enumerate(self.columns)}
        places = [place_of[column.name] for column in columns]
        return replace(
            self,
            columns=columns,
            statistics=self.statistics.take(places),
            value_counts={
                new: self.value_counts[old]
                for new, old in enumerate(places)
                if old in self.value_counts
            },
            cycles={new: self.cycles[old] for new, old in enumerate(places) if old in self.cycles},
        )

    def constant_columns(self) -> list[bool]:
        known = self.statistics
        return ((known.weight == 0) | ((known.low == known.high) & (known.n_missing == 0))).tolist()


def profile_table(table: Table, weights: np.ndarray | None, n_jobs: int | None) -> TableProfile:
    value_counts, cycles = {}, {}
    for place, column in enumerate(table.columns):
        if column.kind in (CATEGORICAL, DATE):
            values = table.values[:, place]
            present = np.isfinite(values)
            own_weights = None if weights is None else weights[present]
            value_counts[place] = ValueCounts.of(np.floor(values[present]), None, own_weights)
        if column.kind == DATE:
            waves = np.column_stack([CalendarPart(place, name).values(values) for name in CYCLES])
            cycles[place] = summarise(waves, weights, n_jobs)
    weight = len(table) if weights is None else float(weights.sum())
    statistics = summarise(table.values, weights, n_jobs)
    return TableProfile(table.columns, len(table), weight, statistics, value_counts, cycles)


def merged_profiles(parts: Sequence[TableProfile]) -> TableProfile:
    """Each part may have labels of its own."""
    columns = tuple(map(united, zip(*(part.columns for part in parts), strict=True)))
    statistics = merged_statistics([part.statistics for part in parts])
    value_counts = {}
    for place in parts[0].value_counts:
        own = [part.value_counts[place] for part in parts]
        values = [
            recoded(one.values, part.columns[place], columns[place])
            for one, part in zip(own, parts, strict=True)
        ]
        counts, weights = np.concatenate([[one.counts, one.weights] for one in own], axis=1)
        value_counts[place] = counted = ValueCounts.of(np.concatenate(values), counts, weights)
        if columns[place].kind == CATEGORICAL and len(counted.values):  # its codes have changed
            statistics.low[place], statistics.high[place] = counted.values[[0, -1]]
    cycles = {
        place: merged_statistics([part.cycles[place] for part in parts])
        for place in parts[0].cycles
    }
    n_rows, weight = sum(part.n_rows for part in parts), sum(part.weight for part in parts)
    return TableProfile(columns, n_rows, weight, statistics, value_counts, cycles)
