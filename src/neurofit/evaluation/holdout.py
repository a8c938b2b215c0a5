"""Which rows a model is tested on."""

from dataclasses import dataclass

import numpy as np

from neurofit.data.job import Job
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.tables.splits import other_rows, random_folds
from neurofit.wording import count, quote

FEWEST_ROWS = 6  # different ones; fewer give no error figure worth showing
SMALL_TABLE_ROWS = 3000
_FOLDS = 5
_TIME_FOLDS, _TIME_SHARE = 4, 0.4
_TEST_SHARE, _MOST_TEST_ROWS = 0.2, 100_000
_TIME_BLOCKS = 20
_NOTABLE_REPEATS = 0.05

Split = tuple[np.ndarray, np.ndarray]  # training rows, test rows


@dataclass(frozen=True)
class Holdout:
    splits: list[Split]
    how: str  # in words that complete "measured ..."
    clusters: np.ndarray  # for each test row; errors within a cluster are not independent

    @property
    def test_rows(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.splits])


class Splitter:
    """Splits a job's rows in the way that its order and groups call for."""

    def __init__(self, job: Job, seed: int, n_jobs: int | None = None) -> None:
        self.job, self.family = job, job.data.row_groups(n_jobs)
        self.random = np.random.default_rng([seed, 2])

    def holdout(self, test_share: float | None) -> Holdout | None:
        """None where there are too few rows to test on."""
        job, rows = self.job, np.arange(len(self.family))
        n_families = self.family.max() + 1
        if test_share is not None and not 0 <= test_share < 1:
            raise NeurofitError(
                f"--test-size is a share from 0 to below 1, like 0.2, not {test_share:g}."
            )
        if (
            test_share == 0
            or len(rows) < FEWEST_ROWS
            or n_families < (2 if job.cast.group else FEWEST_ROWS)
        ):
            return None
        is_crossed = test_share is None and (len(rows) < SMALL_TABLE_ROWS or n_families < 25)
        if is_crossed:
            splits = (
                self.split(rows, _TIME_FOLDS, _TIME_SHARE / _TIME_FOLDS)
                if job.time_name
                else self._cross()
            )
        else:
            splits = self.split(
                rows, 1, test_share or min(_TEST_SHARE, _MOST_TEST_ROWS / len(rows))
            )
        if not splits:
            return None
        tested = np.concatenate([test for _, test in splits])
        of_sample = f" in a sample of {len(rows):,}" * (job.data.n_rows > len(rows))
        if job.data.times is not None:
            how = f"on the latest {count(len(tested), 'row')} by {quote(job.time_name or '')}"
            how += f"{of_sample}, each predicted from earlier rows only"
            ranks = np.argsort(np.argsort(job.data.times[tested], kind="stable"))
            return Holdout(splits, how, ranks * _TIME_BLOCKS // len(tested))
        how = (
            f"by {len(splits)}-fold cross-validation"
            if is_crossed
            else f"on {count(len(tested), 'held-out row')}"
        )
        how += of_sample
        how += f", keeping each {quote(job.cast.group)} together" if job.cast.group else ""
        return Holdout(splits, how, self.family[tested])

    def split(self, rows: np.ndarray, n_folds: int, share: float) -> list[Split]:
        """Up to `n_folds` splits of these rows, each testing on about `share` of them."""
        family = (
            np.unique(self.family[rows], return_inverse=True)[1]
            if len(rows) < len(self.family)
            else self.family
        )
        if self.job.data.times is None:
            folds = random_folds(family, n_folds, share, self.random)
            return [(rows[other_rows(len(rows), fold)], rows[fold]) for fold in folds]
        time = np.nan_to_num(self.job.data.times[rows], nan=-np.inf)  # undated rows only train
        moments = np.sort(time)
        firsts = np.round(len(rows) * (1 - share * np.arange(n_folds, 0, -1))).astype(int)
        second_moment = moments[min(np.searchsorted(moments, moments[0], "right"), len(rows) - 1)]
        cuts = np.unique(np.maximum(moments[firsts.clip(0, len(rows) - 1)], second_moment))
        splits = []
        for start, stop in zip(cuts, [*cuts[1:], np.inf], strict=True):
            is_test = (time >= start) & (time < stop)
            is_training = (time < start) & ~np.isin(family, family[is_test])
            if is_training.any():
                splits.append((rows[is_training], rows[is_test]))
        return splits

    def findings(self) -> list[Finding]:
        """Why the rows were not simply split at random."""
        job, findings = self.job, []
        if job.time_name and not job.cast.time:
            message = (
                f"The rows are in order of {quote(job.time_name)}, which is taken as time: the "
                "test is on the latest. If that is wrong, add --time none."
            )
            findings.append(Finding("time_order", message, (job.time_name,)))
        n_repeats = len(self.family) - self.family.max() - 1
        if not job.cast.group and n_repeats > _NOTABLE_REPEATS * len(self.family):
            message = (
                f"Exact copies make up {count(n_repeats, 'row')} of "
                f"{len(self.family):,}{' sampled' * (job.data.n_rows > len(self.family))}. "
                "They were kept together, so that none vouches for its twin."
            )
            findings.append(Finding("duplicate_rows", message))
        return findings

    def _cross(self) -> list[Split]:
        """Deal whole families to the folds, the largest first, so that every row is tested once."""
        sizes = np.bincount(self.family)
        shuffled = self.random.permutation(len(sizes))
        order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        fold_of = (np.argsort(order) % _FOLDS)[self.family]
        folds = (fold_of == fold for fold in range(min(_FOLDS, len(sizes))))
        return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in folds]
