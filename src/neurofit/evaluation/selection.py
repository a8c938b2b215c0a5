"""The choice between the neuron and the network."""

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.examples import Examples, row_losses
from neurofit.model.model import Model

_CLEAR_GAIN, _LEAST_GAIN, _MOST_LOSS = 0.3, 0.02, 1.0  # shares of the neuron's loss
_SURE = 2.5  # standard errors
_PERFECT = 1e-20


def losses_of(model: Model, test: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Each row's loss, in the scale and by the measure that `model` was trained on."""
    target = model.target
    weights = np.zeros(0) if test.weights is None else np.array(test.weights)
    data = Examples(np.zeros((0, 0)), target.scaled(test.y), weights)
    return row_losses(
        model.objective.loss(target.unit, target.spread),
        data,
        np.arange(len(test)),
        target.scaled(predicted),
    )


def network_wins(neuron_losses: np.ndarray, network_losses: np.ndarray) -> bool:
    """The neuron is simpler and extrapolates, so the network must be better beyond chance.

    A few outliers can hide a difference in losses, so their square roots are compared too.
    """
    most_tolerated = (1 + _MOST_LOSS) * neuron_losses.mean()
    if not network_losses.mean() < most_tolerated or most_tolerated <= _PERFECT:
        return False
    gain, evidence = _gain(neuron_losses, network_losses)
    typical_gain, typical_evidence = _gain(np.sqrt(neuron_losses), np.sqrt(network_losses))
    wins_overall = (
        gain > _CLEAR_GAIN
        or (gain > _LEAST_GAIN / 4 and evidence > _SURE)
        or (gain > _LEAST_GAIN and evidence > 1)
    )
    return wins_overall or (typical_gain > _LEAST_GAIN and typical_evidence > 2 and evidence > -1)


def is_better(before: np.ndarray, after: np.ndarray, is_squared: bool) -> bool:
    """Whether the rows' losses fall notably, or slightly but surely, as those of noisy counts do.
    Squared errors are compared by their roots too, since a few outliers can hide a gain."""
    gain, evidence = _gain(before, after)
    is_typically_better = is_squared and _gain(np.sqrt(before), np.sqrt(after))[0] > _LEAST_GAIN
    return gain > _LEAST_GAIN or evidence > _SURE or is_typically_better


def _gain(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The mean fall from `before` to `after`: as a share, and in standard errors."""
    falls = before - after
    error = max(falls.std() / np.sqrt(len(falls)), 1e-300)
    return float(falls.mean() / before.mean()), float(falls.mean() / error)
