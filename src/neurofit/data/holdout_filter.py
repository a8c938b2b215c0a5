"""Holding rows out of a table in parts, together with their twins and their groups."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from neurofit.tables.splits import is_among

from .dataset import Dataset
from .scan import ReadPart, scan_table


@dataclass(frozen=True)
class HoldoutFilter:
    """Recognises, in any part, some rows of the sample, their twins and their groups."""

    fingerprints: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, rows: Dataset) -> Self:
        groups = None if rows.groups is None else np.unique(rows.groups)
        return cls(np.unique(rows.fingerprints()), groups)

    def among(self, part: Dataset, fingerprints: np.ndarray) -> np.ndarray:
        is_kin = is_among(fingerprints, self.fingerprints)
        if self.groups is not None and part.groups is not None:
            is_kin |= is_among(part.groups, self.groups)
        return is_kin


def without(data: Dataset, rows: np.ndarray) -> Dataset:
    """The whole, less these rows of its sample, their twins and groups, and all that is later."""
    assert data.partitioned is not None
    held_out = data.take(rows)
    start = np.inf if held_out.times is None else held_out.times.min()
    chunks = data.partitioned.parts.mapped(partial(_rest, HoldoutFilter.of(held_out), start))
    rest = scan_table(chunks, (data.n_rows, len(data.table.columns) + len(data.targets))).data
    assert rest is not None  # the sample has rows to train on
    return replace(rest, is_screened=data.is_screened)


def _rest(kin: HoldoutFilter, start: float, part: Dataset) -> ReadPart:
    is_out = kin.among(part, part.fingerprints())
    if part.times is not None:
        is_out |= part.times >= start
    return ReadPart(part.take(np.flatnonzero(~is_out)), len(part))
