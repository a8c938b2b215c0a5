"""Columns that can stand in for each other, and so are shuffled and changed together."""

import numpy as np

from neurofit.tables.column import CATEGORICAL, TEXT, UNUSED
from neurofit.tables.table import Table

from .evidence import Evidence

_CLOSE_CORRELATION = 0.87
_CLOSE_PARTIAL, _HIGH_INFLATION = 0.9, 20


def related_columns(evidence: Evidence) -> list[list[int]]:
    """Columns that can stand in for each other, as near copies or as parts of a sum. In each
    group, the one that is closest to the target comes first."""
    table = evidence.data.table
    used = np.flatnonzero([column.kind != UNUSED for column in evidence.model.encoder.columns])
    z = _standardised(table, evidence.truth)[:, used]
    correlation = z.T @ z
    linked = np.abs(correlation) > _CLOSE_CORRELATION
    if len(table) > 3 * len(used):
        inverse = np.linalg.inv(correlation + 1e-6 * np.eye(len(used)))
        inflation = np.diag(inverse)
        partial = np.abs(inverse) / np.sqrt(np.outer(inflation, inflation))
        linked |= (partial > _CLOSE_PARTIAL) & (
            np.minimum.outer(inflation, inflation) > _HIGH_INFLATION
        )
    group = np.arange(len(used))
    for one, other in np.argwhere(np.triu(linked, 1)):
        if group[one] != group[other]:
            group[group == group[other]] = group[one]
    by_closeness = np.argsort(-np.abs((evidence.truth - evidence.truth.mean()) @ z), kind="stable")
    return [
        used[by_closeness[group[by_closeness] == number]].tolist() for number in np.unique(group)
    ]


def _standardised(table: Table, y: np.ndarray) -> np.ndarray:
    """Columns of length 1. A label with few levels stands for its rows' mean target."""
    z = np.zeros(table.values.shape)
    for place, (column, x) in enumerate(zip(table.columns, table.values.T, strict=True)):
        if column.kind in (CATEGORICAL, TEXT):
            codes = np.unique(x, return_inverse=True)[1]
            x = (np.bincount(codes, y) / np.bincount(codes))[codes] * (codes.max() < len(y) / 10)
        if (present := ~np.isnan(x)).any() and np.ptp(x[present]):
            z[present, place] = x[present] - x[present].mean()
            z[:, place] /= np.linalg.norm(z[:, place])
    return z
