"""Error figures on held-out rows, with their uncertainty, and the choice between two models."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.passes import Examples, row_losses
from neurofit.model.metrics import error_figures, figures_from_means
from neurofit.model.model import Model

_RESAMPLES = 1000
_MOST_CLUSTERS = 200
_CLEAR_GAIN, _LEAST_GAIN, _MOST_LOSS = 0.3, 0.02, 1.0  # shares of the neuron's loss


@dataclass(frozen=True)
class Score:
    """One target's figures, and a 95% range for each of `mae` and `rmse`."""

    figures: dict[str, float]
    ranges: dict[str, tuple[float, float]]


def score_targets(test: Dataset, predicted: np.ndarray, clusters: np.ndarray) -> list[Score]:
    """The ranges come from resampling clusters of rows."""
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
        scores.append(Score(figures, {name: tuple(ends.tolist()) for name, ends in ranges.items()}))
    return scores


def evaluate(model: Model, data: Dataset, level: float) -> tuple[list[Score], np.ndarray]:
    """Each target's score, and the share of its rows within their intervals or else NaN."""
    if data.partitioned is None:
        predicted, is_covered = _predicted_and_covered(model, level, data)
        return score_targets(data, predicted, data.row_groups()), is_covered.mean(axis=0)
    figures = partial(_row_figures, model.on_threads(data.partitioned.parts.jobs_each), level)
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


def losses_of(model: Model, test: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Each row's loss, in the scale and by the measure that `model` was trained on."""
    target = model.target
    weights = np.zeros(0) if test.weights is None else np.array(test.weights)
    data = Examples(np.zeros((0, 0)), target.scaled(test.y), weights)
    return row_losses(
        target.loss(model.settings), data, np.arange(len(test)), target.scaled(predicted)
    )


def network_wins(neuron_losses: np.ndarray, network_losses: np.ndarray) -> bool:
    """The neuron is simpler and extrapolates, so the network must be better beyond chance.

    A few wild rows can drown a difference in losses, so their roots get a say too.
    """
    if not network_losses.mean() < (1 + _MOST_LOSS) * neuron_losses.mean() > 1e-20:
        return False
    gain, evidence = _gain(neuron_losses, network_losses)
    typical_gain, typical_evidence = _gain(np.sqrt(neuron_losses), np.sqrt(network_losses))
    wins_overall = gain > _CLEAR_GAIN or (gain > _LEAST_GAIN and evidence > 1)
    return wins_overall or (typical_gain > _LEAST_GAIN and typical_evidence > 2 and evidence > -1)


def _gain(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The mean fall from `before` to `after`: as a share, and in standard errors."""
    falls = before - after
    error = max(falls.std() / np.sqrt(len(falls)), 1e-300)
    return float(falls.mean() / before.mean()), float(falls.mean() / error)
