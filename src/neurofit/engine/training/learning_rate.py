"""A learning rate for gradient descent, from the curvature of the cost."""

import numpy as np

from neurofit.engine.nn import passes
from neurofit.engine.nn.examples import Examples
from neurofit.engine.nn.layout import new_workspace
from neurofit.engine.nn.losses.squared_error import squared_loss
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.objective import Objective

_NOISE_SHARE = 0.01  # how far above its minimum the jitter of small batches may hold the cost
_STEEPEST_SLOPE = {"sigmoid": 0.25}
_NEURON_SAMPLE, _NETWORK_SAMPLE = 5000, 64


def stable_rate(
    network: Network, objective: Objective, data: Examples, batch_rows: int, alpha: float
) -> float:
    """Descent is stable below 2 / the cost's largest curvature. This is half of that, or less
    where batches are small enough for their noise to matter."""
    n_rows = len(data.X)
    is_neuron = len(network.sizes) == 2 and network.embedding is None
    sample = np.arange(0, n_rows, 1 + n_rows // (_NEURON_SAMPLE if is_neuron else _NETWORK_SAMPLE))
    slopes = (
        _neuron_slopes(network, data.X[sample])
        if is_neuron
        else _output_slopes(network, data, sample)
    )
    if len(data.weights):
        slopes = slopes * np.sqrt(data.weights[sample, np.newaxis])
    # Near a fit, the cost's Hessian is the mean of slopes · slopesᵀ.
    gram = slopes.T @ slopes if slopes.shape[1] < len(slopes) else slopes @ slopes.T
    largest = np.linalg.eigvalsh(gram)[-1] / len(slopes) + alpha
    row_curvatures = (slopes**2).sum(axis=1)
    noise = max(0.0, 1 / batch_rows - 1 / n_rows)
    limit = largest + noise * row_curvatures.max()
    if is_neuron:
        limit = max(limit, noise * row_curvatures.mean() / (2 * _NOISE_SHARE))
    else:  # curvature grows as hidden layers learn
        limit = max(2 * limit, 10 * noise * row_curvatures.mean())
    if objective.has_kink:  # its slope does not fade near the minimum
        limit *= 10
    return float(f"{1 / limit:.2g}") if limit > 0 else 1.0


def _neuron_slopes(network: Network, X: np.ndarray) -> np.ndarray:
    return _STEEPEST_SLOPE.get(network.output_activation, 1) * np.column_stack([X, np.ones(len(X))])


def _output_slopes(network: Network, data: Examples, sample: np.ndarray) -> np.ndarray:
    """Each row's slope of the outputs in the parameters: its gradient for an error of 1."""
    net, X = network.net, data.X[sample]
    unit_errors = Examples(X, (network.forward(X) - 1).astype(X.dtype), data.weights[:0])
    work = new_workspace(net, 1)
    loss = squared_loss(network.sizes[-1])
    slopes = np.empty((len(X), len(net.parameters)), X.dtype)
    for row, out in enumerate(slopes):
        passes.loss_and_gradient(net, work, loss, unit_errors, np.array([row]), 1.0, out)
    return slopes.astype(float)
