"""Row hashes, and dealing rows into folds so that those which belong together stay together."""

import hashlib

import numpy as np

from neurofit.engine.jit.compile import kernel
from neurofit.engine.parallel.threads import for_each
from neurofit.engine.training.epochs import mix

from .names import label_key
from .statistics import float_rows, tasks
from .table import Table


def fingerprints(*matrices: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
    """A 64-bit hash of each row, equal for identical rows."""
    hashes = np.zeros(len(matrices[0]), np.uint64)

    def of_span(span: slice) -> None:
        for matrix in matrices:
            _hash_rows(float_rows(matrix[span]), hashes[span])

    for_each(of_span, tasks(matrices[0]), n_jobs)
    return hashes


@kernel
def _hash_rows(values: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(values)):
        summed = mix(hashes[i])
        for j in range(values.shape[1]):
            value = values[i, j]
            same_bits = np.float64(np.inf if np.isnan(value) else value + 0.0)  # −0 is 0
            summed += mix(same_bits.view(np.uint64) ^ mix(np.uint64(j + 1)))
        hashes[i] = summed


def row_groups(*keys: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked by sharing a value of any key, in order of first
    appearance, so that the numbers do not depend on what the values are."""
    group, ordered = np.arange(len(keys[0])), np.sort(keys[0])
    if len(keys) == 1 and (ordered[1:] != ordered[:-1]).all():
        return group
    codes = [np.unique(key, return_inverse=True)[1] for key in keys]
    while True:
        before = group
        for code in codes:
            first = np.full(code.max() + 1, len(group))
            np.minimum.at(first, code, group)
            group = first[code]
        if len(keys) == 1 or np.array_equal(group, before):
            return np.cumsum(group == np.arange(len(group)))[group] - 1
        group = group[group]


def random_folds(
    group: np.ndarray,
    n_folds: int,
    share: float,
    random: np.random.Generator,
    may_overlap: bool = True,
) -> list[np.ndarray]:
    """Up to `n_folds` sets of whole groups, each about `share` of the rows, and none all of
    them. They are disjoint until the rows run out; if they `may_overlap`, dealing starts anew."""
    sizes = np.bincount(group)
    folds: list[np.ndarray] = []
    while len(folds) < n_folds and len(sizes) > 1 and (may_overlap or not folds):
        order = random.permutation(len(sizes))
        starts = np.empty(len(sizes))
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        stretch = (starts / (share * len(group) + 1e-9)).astype(int)
        fold_of = (np.cumsum(np.bincount(stretch) > 0) - 1)[stretch]  # a large group skips some
        if not fold_of.any():
            fold_of[order[-1]] = 1
        n_dealt = min(fold_of.max() + 1, max(1, int(1 / share + 1e-9)), n_folds - len(folds))
        folds += [np.flatnonzero(fold_of[group] == fold) for fold in range(n_dealt)]
    return folds


def is_among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin` for few, sorted candidates, without its sort of all the values."""
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def other_rows(n_rows: int, rows: np.ndarray) -> np.ndarray:
    return np.delete(np.arange(n_rows), rows)


def sample_rows(n_rows: int, most: int) -> np.ndarray:
    """All the rows, or a fixed sample of them."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def group_keys(group: Table, own_keys: np.ndarray) -> np.ndarray:
    """A number for each row's group, the same in every part of a table. A row with no group is
    alone, under its own key."""
    (column,), values = group.columns, group.values
    is_blank = np.isnan(values[:, 0])
    if column.levels:
        digests = (
            hashlib.blake2b(label_key(level).encode(), digest_size=6) for level in column.levels
        )
        hashes = np.array([int.from_bytes(digest.digest()) for digest in digests], float)
        values = hashes[np.nan_to_num(values).astype(int)]
    return np.where(is_blank, own_keys.astype(np.uint64), fingerprints(values))
