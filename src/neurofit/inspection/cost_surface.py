"""A neuron's cost over a plane of two of its parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.network import Network
from neurofit.errors import NeurofitError
from neurofit.settings import Settings

from .replay import replay

_POINTS = 41


@dataclass(frozen=True)
class Surface:
    names: tuple[str, str]
    across: np.ndarray
    up: np.ndarray
    costs: np.ndarray  # up × across
    path: np.ndarray  # steps × 2


def surface_of_fit(settings: Settings, data: Dataset) -> Surface:
    if settings.kind != "neuron" or settings.loss_name != "squared_error":
        raise NeurofitError("The cost surface is drawn for one neuron with the squared loss.")
    stills = replay(data, settings, spacing=1.02, unseen=0)
    model = stills[-1]
    path = [[view[0] for view in _plane(one.networks[0])] for one in stills]
    X = model.encoder.encode(data.table, float)
    y = model.target.scaled(data.y)
    if logs := model.members[0].view.transform:
        y = logs.apply(y)
    return surface_of_network(model.networks[0], X, y, path)


def surface_of_network(network: Network, X: Any, y: Any, path: Any) -> Surface:
    if len(network.sizes) > 2:
        raise NeurofitError("The cost surface is drawn for one neuron, with no hidden layer.")
    network = network.copy()
    first, second = _plane(network)
    steps = np.array([[first[0], second[0]]] if path is None else path, float).reshape(-1, 2)
    steps = steps[np.isfinite(steps).all(axis=1)]
    reach = 0.75 * np.ptp(steps, axis=0).max() or 2
    middles = (steps.min(axis=0) + steps.max(axis=0) + 2 * steps[-1]) / 4
    across, up = (
        np.linspace(middle - 1.2 * reach, middle + 1.2 * reach, _POINTS) for middle in middles
    )
    costs = np.empty((_POINTS, _POINTS))
    for i, j in np.ndindex(costs.shape):
        first[0], second[0] = across[j], up[i]
        costs[i, j] = network.cost(X, y)
    names = ("weight", "bias") if network.sizes[0] == 1 else ("first weight", "second weight")
    return Surface(names, across, up, costs, steps)


def _plane(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Views that start at the two parameters."""
    weights = network.weights[0][0]
    return weights, network.biases[0] if len(weights) == 1 else weights[1:]
