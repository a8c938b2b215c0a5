"""Error figures on held-out rows, with their uncertainty."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.examples import Examples, summed_loss
from neurofit.model.metrics import error_figures, figures_from_means
from neurofit.model.model import Model

_RESAMPLES = 1000
_MOST_CLUSTERS = 200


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
    weights = np.ones(len(test)) if test.weights is None else test.weights
    bucket = np.unique(clusters, return_inverse=True)[1] % _MOST_CLUSTERS
    n_buckets = bucket.max() + 1
    draws = np.random.default_rng(0).integers(n_buckets, size=(_RESAMPLES, n_buckets))

    def resampled_means(values: np.ndarray) -> np.ndarray:
        sums, totals = np.bincount(bucket, weights * values), np.bincount(bucket, weights)
        means = np.sort(sums[draws].sum(axis=1) / totals[draws].sum(axis=1))
        return means[[_RESAMPLES // 40, -1 - _RESAMPLES // 40]]

    scores = []
    for k, errors in enumerate((predicted - test.y).T):
        ranges = {
            "mae": resampled_means(np.abs(errors)),
            "rmse": np.sqrt(resampled_means(errors**2)),
        }
        figures = error_figures(test.y[:, [k]], predicted[:, [k]], test.weights)
        metric = _metric(model, k, test.y[:, [k]], predicted[:, [k]], weights)
        scores.append(
            Score(figures, {name: tuple(ends.tolist()) for name, ends in ranges.items()}, metric)
        )
    return scores


def _metric(
    model: Model, target: int, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> float:
    """The objective's metric, in the user's units."""
    loss = model.objective.loss(np.ones(1), model.target.spread[[target]])
    data = Examples(np.zeros((0, 0)), np.ascontiguousarray(y), np.array(weights))
    total = summed_loss(loss, data, np.arange(len(y)), np.ascontiguousarray(predicted))
    return model.objective.metric_factor * total / float(weights.sum())


def evaluate(model: Model, data: Dataset, level: float) -> tuple[list[Score], np.ndarray]:
    """Each target's score, and the share of its rows within their intervals or else NaN."""
    if data.partitioned is None:
        predicted, is_covered = _predicted_and_covered(model, level, data)
        return score_targets(model, data, predicted, data.row_groups()), is_covered.mean(axis=0)
    figures = partial(_row_figures, model.for_workers(data.partitioned.parts.jobs_each), level)
    squared, absolute, is_unknown, covered = np.split(data.means_of(figures), 4)
    means = np.array([squared, absolute, data.partitioned.targets.variance]).T
    scores = [Score(figures_from_means(*own[:, np.newaxis]), {}) for own in means]
    return scores, np.where(is_unknown, np.nan, covered)


def _predicted_and_covered(
    model: Model, level: float, part: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    predicted, lower, upper = np.moveaxis(model.predict_with_interval(part.table, level), -1, 0)
    return predicted, np.where(np.isfinite(upper), (lower <= part.y) & (part.y <= upper), np.nan)


def _row_figures(model: Model, level: float, part: Dataset) -> np.ndarray:
    predicted, is_covered = _predicted_and_covered(model, level, part)
    errors = predicted - part.y
    return np.hstack([errors**2, np.abs(errors), np.isnan(is_covered), is_covered])
