"""Finding held-out rows, their duplicates and their groups in every part of a table."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from neurofit.engine.parallel.partitions import added
from neurofit.tables.splits import is_among

from .dataset import Dataset
from .scan import ReadPart, scan_table


@dataclass(frozen=True)
class HoldoutFilter:
    """Made from some rows in memory. It matches them, their duplicates and their groups, and
    every row whose time is in the `period`, if it has one."""

    fingerprints: np.ndarray
    groups: np.ndarray | None
    period: tuple[float, float] | None = None

    @classmethod
    def of(cls, rows: Dataset, period: tuple[float, float] | None = None) -> Self:
        groups = None if rows.groups is None else np.unique(rows.groups)
        return cls(np.unique(rows.fingerprints()), groups, period)

    def matches(self, part: Dataset, fingerprints: np.ndarray) -> np.ndarray:
        found = is_among(fingerprints, self.fingerprints)
        if self.groups is not None and part.groups is not None:
            found |= is_among(part.groups, self.groups)
        if self.period and part.times is not None:
            found |= (self.period[0] <= part.times) & (part.times <= self.period[1])
        return found


def without_rows(data: Dataset, rows: np.ndarray) -> Dataset:
    """A table in parts, less these rows of its sample, their duplicates and groups, and all rows
    that are later."""
    held_out = data.take(rows)
    period = None if held_out.times is None else (held_out.times.min(), np.inf)
    parts = data.parts(None).mapped(partial(_rest, HoldoutFilter.of(held_out, period)))
    rest = scan_table(parts, (data.n_rows, len(data.table.columns) + len(data.targets))).data
    assert rest is not None  # the sample has rows to train on
    return rest


def rows_met_in(training: Dataset, test: Dataset) -> np.ndarray:
    """Which test rows have a duplicate, or a row of their group, anywhere in the training rows."""
    test = test.as_sample()
    return training.parts(None).fold(partial(_met_in, test, test.fingerprints()), added) > 0


def _rest(held_out: HoldoutFilter, part: Dataset) -> ReadPart:
    kept = np.flatnonzero(~held_out.matches(part, part.fingerprints()))
    return ReadPart(part.take(kept), len(part))


def _met_in(test: Dataset, fingerprints: np.ndarray, part: Dataset) -> np.ndarray:
    return HoldoutFilter.of(part).matches(test, fingerprints).astype(int)
