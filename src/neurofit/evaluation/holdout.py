"""Which rows a model is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from neurofit.arguments import seed_of
from neurofit.data.dataset import Dataset
from neurofit.data.splitter import Split, Splitter
from neurofit.settings import Settings
from neurofit.wording import count, quote, quoted

FEWEST_ROWS = 6  # distinct rows; fewer give no error figure worth showing
_SMALL_TABLE_ROWS, _FEW_GROUPS = 3000, 25  # below either, one split is too noisy
_FOLDS = 5
_TIME_FOLDS, _TIME_SHARE = 4, 0.4
_TEST_SHARE, _MOST_TEST_ROWS = 0.2, 100_000
TIME_CLUSTERS = 20


@dataclass(frozen=True)
class Holdout:
    splits: list[Split]
    how: str  # in words that complete "measured ..."
    clusters: np.ndarray  # for each test row; errors within a cluster are not independent

    @property
    def test_rows(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.splits])


def splitter_for_tests(data: Dataset, settings: Settings) -> Splitter:
    seed = settings.random_state
    return Splitter(
        data, [int(seed) if isinstance(seed, Integral) else seed_of(seed), 2], settings.n_jobs
    )


def choose_holdout(
    data: Dataset,
    splitter: Splitter,
    test_share: float | None = None,
    group_names: Sequence[str] = (),
) -> Holdout | None:
    """None where there are too few rows to test on."""
    fewest_groups = FEWEST_ROWS if data.groups is None else 2
    if test_share == 0 or len(data) < FEWEST_ROWS or splitter.n_groups < fewest_groups:
        return None
    is_small = len(data) < _SMALL_TABLE_ROWS or splitter.n_groups < _FEW_GROUPS
    is_cross_validated = is_small and test_share is None
    if not is_cross_validated:
        splits = splitter.split(1, test_share or min(_TEST_SHARE, _MOST_TEST_ROWS / len(data)))
    elif data.times is not None:
        splits = splitter.split(_TIME_FOLDS, _TIME_SHARE / _TIME_FOLDS)
    else:
        splits = splitter.cross_validation(_FOLDS)
    if not splits:
        return None

    tested = np.concatenate([test for _, test in splits])
    of_sample = f" in a sample of {len(data):,}" if data.n_rows > len(data) else ""
    if data.times is not None:
        how = f"on the latest {count(len(tested), 'row')} by {quote(data.time_name or '')}"
        how += f"{of_sample}, each predicted from earlier rows only"
        ranks = np.argsort(np.argsort(data.times[tested], kind="stable"))
        return Holdout(splits, how, ranks * TIME_CLUSTERS // len(tested))
    if is_cross_validated:
        how = f"by {len(splits)}-fold cross-validation{of_sample}"
    else:
        how = f"on {count(len(tested), 'held-out row')}{of_sample}"
    if group_names:
        each = "each" if len(group_names) == 1 else "rows with the same"
        how += f", keeping {each} {quoted(group_names, 4)} together"
    return Holdout(splits, how, splitter.group[tested])
