"""Error figures on held-out rows, with their uncertainty."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.nn.examples import Examples, row_losses
from neurofit.errors import NeurofitError
from neurofit.model.metrics import error_figures, figures_from_means
from neurofit.model.model import Model
from neurofit.wording import quote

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
    all_weights, scores = np.ones(len(test)) if test.weights is None else test.weights, []
    for k, is_known in enumerate(~np.isnan(test.y).T):
        if not is_known.any():
            raise NeurofitError(
                f"The target {quote(test.target_names[k])} is blank in every row that is tested."
            )
        y, own, weights = (
            test.y[is_known, k : k + 1],
            predicted[is_known, k : k + 1],
            all_weights[is_known],
        )
        errors = np.abs(own - y).ravel()
        mae, mse = _ranges_of_means([errors, errors**2], weights, clusters[is_known])
        ranges = {"mae": tuple(mae.tolist()), "rmse": tuple(np.sqrt(mse).tolist())}
        scores.append(
            Score(
                error_figures(y, own, weights),
                ranges,
                float(np.average(metric_by_row(model, k, y, own), weights=weights)),
            )
        )
    return scores


def _ranges_of_means(
    figures: list[np.ndarray], weights: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    bucket = np.unique(clusters, return_inverse=True)[1] % _MOST_CLUSTERS
    draws = np.random.default_rng(0).integers(bucket.max() + 1, size=(_RESAMPLES, bucket.max() + 1))
    sums = np.array([np.bincount(bucket, weights * values) for values in figures])
    means = np.sort(sums[:, draws].sum(axis=2) / np.bincount(bucket, weights)[draws].sum(axis=1))
    return means[:, [_RESAMPLES // 40, -1 - _RESAMPLES // 40]]


def metric_by_row(model: Model, target: int, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The objective's metric for one target, in the user's units."""
    loss = model.objective.loss(np.ones(1), model.target.spread[[target]])
    y, predicted = (np.ascontiguousarray(one.reshape(-1, 1), float) for one in (y, predicted))
    data = Examples(np.zeros((0, 0)), y, np.zeros(0))
    return model.objective.metric_factor * row_losses(loss, data, np.arange(len(y)), predicted)


def evaluate(model: Model, data: Dataset, level: float) -> tuple[list[Score], np.ndarray]:
    """Each target's score, and the share of its rows within their intervals or else NaN."""
    if data.partitioned is None:
        predicted, is_covered = _predicted_and_covered(model, level, data)
        return score_targets(model, data, predicted, data.row_groups()), weighted_mean(
            is_covered, data.weights
        )
    figures = partial(_row_figures, model.for_workers(data.partitioned.parts.jobs_each), level)
    squared, absolute, is_judged, covered = np.split(data.means_of(figures), 4)
    means = np.array([squared, absolute, data.partitioned.targets.variance]).T
    scores = [Score(figures_from_means(*own[:, np.newaxis]), {}) for own in means]
    return scores, np.where(is_judged, covered, np.nan)


def _predicted_and_covered(
    model: Model, level: float, part: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    predicted, lower, upper = np.moveaxis(model.predict_with_interval(part.table, level), -1, 0)
    return predicted, np.where(
        np.isfinite(upper + part.y), (lower <= part.y) & (part.y <= upper), np.nan
    )


def _row_figures(model: Model, level: float, part: Dataset) -> np.ndarray:
    predicted, is_covered = _predicted_and_covered(model, level, part)
    errors = predicted - part.y
    return np.hstack([errors**2, np.abs(errors), ~np.isnan(is_covered), is_covered])
