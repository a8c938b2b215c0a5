"""Error figures on held-out rows, with their uncertainty."""

from dataclasses import dataclass

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.examples import Examples, row_losses
from neurofit.errors import NeurofitError
from neurofit.model.metrics import error_figures
from neurofit.model.model import Model
from neurofit.wording import quote

_RESAMPLES = 1000
MOST_CLUSTERS, FEWEST_CLUSTERS = 200, 5


@dataclass(frozen=True)
class Score:
    """One target's figures, and a 95% range for each of `mae` and `rmse`."""

    figures: dict[str, float]
    ranges: dict[str, tuple[float, float]]
    metric: float = np.nan  # the objective's own


def score_targets(
    model: Model, test: Dataset, predicted: np.ndarray, clusters: np.ndarray
) -> list[Score]:
    """The `model` gives the objective. The ranges come from resampling clusters of rows."""
    all_weights = np.ones(len(test)) if test.weights is None else test.weights
    scores = []
    for k, is_known in enumerate(~np.isnan(test.y).T):
        if not is_known.any():
            raise NeurofitError(
                f"The target {quote(test.target_names[k])} is blank in every row that is tested."
            )
        y = test.y[is_known, k : k + 1]
        own = predicted[is_known, k : k + 1]
        weights = all_weights[is_known]
        errors = np.abs(own - y).ravel()
        buckets = np.unique(clusters[is_known], return_inverse=True)[1] % MOST_CLUSTERS
        totals, absolute, squared = (np.bincount(buckets, weights * errors**n) for n in range(3))
        low, high = range_of_mean(squared, totals)
        ranges = {"mae": range_of_mean(absolute, totals), "rmse": (low**0.5, high**0.5)}
        scores.append(
            Score(
                error_figures(y, own, weights),
                ranges,
                float(np.average(metric_by_row(model, k, y, own), weights=weights)),
            )
        )
    return scores


def range_of_mean(sums: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The 95% range of Σ sums / Σ weights, by resampling the clusters that these are for."""
    sums, weights = sums[weights > 0], weights[weights > 0]
    if len(sums) < FEWEST_CLUSTERS:
        return np.nan, np.nan
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    means = np.sort(sums[draws].sum(axis=1) / weights[draws].sum(axis=1))
    return float(means[_RESAMPLES // 40]), float(means[-1 - _RESAMPLES // 40])


def metric_by_row(model: Model, target: int, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The objective's metric for one target, in the user's units."""
    loss = model.objective.loss(np.ones(1), model.target.spread[[target]])
    y, predicted = (np.ascontiguousarray(one.reshape(-1, 1), float) for one in (y, predicted))
    data = Examples(np.zeros((0, 0)), y, np.zeros(0))
    return model.objective.metric_factor * row_losses(loss, data, np.arange(len(y)), predicted)


def error_by_row(model: Model, target: int, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The error that users are shown: the absolute one, or else the loss's own metric."""
    if model.objective.is_judged_by_mae:
        return np.abs(np.nan_to_num(predicted - y))
    return metric_by_row(model, target, y, predicted)
