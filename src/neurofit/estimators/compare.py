"""`compare`: what `neurofit compare` does, from Python."""

from collections.abc import Sequence
from typing import Any

from neurofit.data.screen import screen
from neurofit.data.sources.arrays import dataset_of
from neurofit.evaluation.comparison import Comparison, compare_runs, variations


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
    runs = variations(solvers, learning_rates, layouts, settings | {"random_state": random_state})
    data, _ = screen(dataset_of(X, y), next(iter(runs.values())))
    return compare_runs(data, test_size, runs)
