"""All that the encoder learns from every row. It is small, and that of several tables merges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .calendar import CYCLES, CalendarPart
from .labels import recoded, united
from .statistics import Statistics, merged_statistics, summarise
from .table import DATE, LABEL, Column, Table


@dataclass(frozen=True)
class Tally:
    """The different whole numbers in a column, with the rows and the weight that each has."""

    values: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray | None, weights: np.ndarray | None) -> Self:
        if len(values) and np.ptp(values) < 4 * len(values):  # counting is quicker than sorting
            distinct, places = (
                np.arange(values.min(), values.max() + 1),
                (values - values.min()).astype(int),
            )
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
class Census:
    columns: tuple[Column, ...]
    n_rows: int
    weight: float
    statistics: Statistics
    tallies: dict[int, Tally]  # of each label's codes and each date's days
    cycles: dict[int, Statistics]  # of each date's CYCLES

    def select(self, columns: tuple[Column, ...]) -> Self:
        place_of = {column.name: place for place, column in enumerate(self.columns)}
        places = [place_of[column.name] for column in columns]
        return replace(
            self,
            columns=columns,
            statistics=self.statistics.take(places),
            tallies={
                new: self.tallies[old] for new, old in enumerate(places) if old in self.tallies
            },
            cycles={new: self.cycles[old] for new, old in enumerate(places) if old in self.cycles},
        )

    def constant_columns(self) -> list[bool]:
        known = self.statistics
        return ((known.weight == 0) | ((known.low == known.high) & (known.n_missing == 0))).tolist()


def take_census(table: Table, weights: np.ndarray | None, n_jobs: int | None) -> Census:
    tallies, cycles = {}, {}
    for place, column in enumerate(table.columns):
        if column.kind in (LABEL, DATE):
            values = table.values[:, place]
            present = np.isfinite(values)
            own_weights = None if weights is None else weights[present]
            tallies[place] = Tally.of(np.floor(values[present]), None, own_weights)
        if column.kind == DATE:
            waves = np.column_stack([CalendarPart(place, name).values(values) for name in CYCLES])
            cycles[place] = summarise(waves, weights, n_jobs)
    weight = len(table) if weights is None else float(weights.sum())
    statistics = summarise(table.values, weights, n_jobs)
    return Census(table.columns, len(table), weight, statistics, tallies, cycles)


def merged_census(parts: Sequence[Census]) -> Census:
    """Each part may have labels of its own."""
    columns = tuple(map(united, zip(*(part.columns for part in parts), strict=True)))
    statistics, tallies = merged_statistics([part.statistics for part in parts]), {}
    for place in parts[0].tallies:
        own = [part.tallies[place] for part in parts]
        values = [
            recoded(one.values, part.columns[place], columns[place])
            for one, part in zip(own, parts, strict=True)
        ]
        counts, weights = np.concatenate([[one.counts, one.weights] for one in own], axis=1)
        tallies[place] = tally = Tally.of(np.concatenate(values), counts, weights)
        if columns[place].kind == LABEL and len(tally.values):  # its codes have changed
            statistics.low[place], statistics.high[place] = tally.values[[0, -1]]
    cycles = {
        place: merged_statistics([part.cycles[place] for part in parts])
        for place in parts[0].cycles
    }
    n_rows, weight = sum(part.n_rows for part in parts), sum(part.weight for part in parts)
    return Census(columns, n_rows, weight, statistics, tallies, cycles)
