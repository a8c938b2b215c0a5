"""`compare`: the Python twin of `neurofit compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.evaluation.comparison import Comparison, compare_runs, variations
from neurofit.tables.splits import other_rows, random_folds

from .inputs import dataset_of


def compare(
    X: Any,
    y: Any,
    *,
    solvers: Sequence[str] = (),
    learning_rates: Sequence[float] = (),
    layouts: Sequence[Sequence[int]] = (),
    test_size: float = 0.2,
    random_state: int = 0,
    **settings: Any,
) -> Comparison:
    """Train every combination on one split, and record the held-out MSE after each epoch.

    By default these are SGD, batch, mini-batch and Adam on one neuron, for 50 epochs. A layout
    is a tuple of hidden sizes. Other `settings` apply to every run. Print the result, or draw it
    with `neurofit.plot.comparison`.
    """
    if not 0 < test_size < 1:
        raise NeurofitError(f"test_size must be between 0 and 1, not {test_size!r}.")
    runs = variations(
        list(solvers),
        list(learning_rates),
        list(layouts),
        settings | {"random_state": random_state},
    )
    data = dataset_of(X, y)
    folds = random_folds(data.row_groups(), 1, test_size, np.random.default_rng(random_state))
    return compare_runs(data, [(other_rows(len(data), fold), fold) for fold in folds], runs)
