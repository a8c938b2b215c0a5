"""Splitting rows, for tests and for validation within a fit.

Identical rows, and the rows of a group, stay on one side of every split.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from neurofit.tables.splits import other_rows, random_folds

from .dataset import Dataset

type Split = tuple[np.ndarray, np.ndarray]  # training rows, held-out rows


class Splitter:
    def __init__(self, data: Dataset, seed: Sequence[int], n_jobs: int | None = None) -> None:
        self.group, self.times = data.row_groups(n_jobs), data.times
        self.random = np.random.default_rng(seed)

    @property
    def n_groups(self) -> int:
        return int(self.group.max()) + 1

    def split(self, n_folds: int, share: float, rows: np.ndarray | None = None) -> list[Split]:
        """Up to `n_folds` splits of these rows, each holding out about `share` of them. In time
        order, those are the latest, and only earlier rows train."""
        if rows is None:
            rows, group = np.arange(len(self.group)), self.group
        else:
            group = np.unique(self.group[rows], return_inverse=True)[1]
        if self.times is None:
            folds = random_folds(group, n_folds, share, self.random)
            return [(rows[other_rows(len(rows), fold)], rows[fold]) for fold in folds]
        splits = []
        for is_earlier, is_held_out in _latest_periods(self.times[rows], n_folds, share):
            is_training = is_earlier & ~np.isin(group, group[is_held_out])
            if is_training.any():
                splits.append((rows[is_training], rows[is_held_out]))
        return splits

    def cross_validation(self, n_folds: int) -> list[Split]:
        """Deal whole groups to the folds, the largest first, so that every row is held out once."""
        sizes = np.bincount(self.group)
        shuffled = self.random.permutation(len(sizes))
        order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        fold_of = (np.argsort(order) % n_folds)[self.group]
        folds = (fold_of == fold for fold in range(min(n_folds, len(sizes))))
        return [
            (np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)) for is_held_out in folds
        ]

    def random_folds(self, n_folds: int, share: float, may_overlap: bool) -> list[np.ndarray]:
        """Rows to validate on, drawn without regard to time."""
        return random_folds(self.group, n_folds, share, self.random, may_overlap)

    def period_folds(self, n_folds: int, share: float) -> list[np.ndarray]:
        """Rows to validate on: the latest period, then the one before it, and so on."""
        assert self.times is not None
        periods = _latest_periods(self.times, n_folds, share)
        return [np.flatnonzero(is_in) for is_earlier, is_in in periods if is_earlier.any()][::-1]


def _latest_periods(
    times: np.ndarray, n_periods: int, share: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of the last periods, in order: which rows come before it, and which are in it.

    Each has about `share` of the rows. Rows of one moment stay together, and the first moment
    and rows with no time are in no period.
    """
    times, last = np.nan_to_num(times, nan=-np.inf), len(times) - 1
    moments = np.sort(times)
    firsts = np.round(len(times) * (1 - share * np.arange(n_periods, 0, -1))).astype(int)
    second_moment = moments[min(np.searchsorted(moments, moments[0], "right"), last)]
    starts = np.unique(np.maximum(moments[firsts.clip(0, last)], second_moment))
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        yield times < start, (times >= start) & (times < stop)
