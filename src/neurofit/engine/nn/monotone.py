"""Bounds on a network's weights that make its outputs monotone in some inputs, for every row.

Each neuron has a direction: it only rises with those inputs (+1), only falls (−1), or does not
depend on them (0). A weight between two neurons with directions has the sign of their product, and
a neuron without one reads only others without. Any rising activation then keeps the directions.
Falling neurons are needed because rising ReLUs alone could only bend upwards.
"""

from collections.abc import Sequence

import numpy as np

from neurofit.engine.jit.compile import routine
from neurofit.engine.jit.simd import lanes, load, store

from .layout import EMBEDDING_WIDTH, embedding_views, weight_views
from .network import Network

_HIDDEN_DIRECTIONS = (1, -1, 0, 0)  # repeated along a layer
_FREE = np.nan


def weight_bounds(network: Network, directions: Sequence[int]) -> np.ndarray:
    """The lowest and the highest value of each parameter, given the direction of each column.
    Empty if there is none."""
    net, columns = network.net, np.array(directions)
    if not columns.any():
        return np.zeros((2, 0), net.parameters.dtype)
    signs, inputs = np.full(len(net.parameters), _FREE), columns
    if embedding := network.embedding:
        gains, *tables = embedding_views(net, signs)
        looked_up = columns[[lookup.column for lookup in embedding.lookups]]
        inputs = np.r_[columns[: embedding.n_direct], looked_up.repeat(EMBEDDING_WIDTH)]
        gains[inputs[: len(gains)] != 0] = 1
        for table, direction in zip(tables, looked_up, strict=True):
            if direction:  # its increments lead away from the middle knot
                table[: len(table) // 2], table[len(table) // 2 :] = -1, 1
    pattern = _HIDDEN_DIRECTIONS if not inputs.all() else _HIDDEN_DIRECTIONS[:2]
    *hidden, n_outputs = network.sizes[1:]
    layers = [*(np.resize(pattern, size) for size in hidden), np.ones(n_outputs)]
    for weights, neurons in zip(weight_views(net, signs), layers, strict=True):
        weights[:] = np.where(inputs != 0, np.outer(neurons, inputs), _FREE)
        inputs = neurons
    bounds = [np.where(signs >= 0, 0, -np.inf), np.where(signs <= 0, 0, np.inf)]
    return np.array(bounds, net.parameters.dtype)


@routine
def clip(parameters: np.ndarray, bounds: np.ndarray, groups: np.ndarray) -> None:
    """After a step, put the parameters back within their bounds (projected gradient descent)."""
    for group in groups:
        for i in range(group.start, group.stop, lanes(parameters)):
            lowest, highest = load(bounds[0], i), load(bounds[1], i)
            store(parameters, i, np.minimum(np.maximum(load(parameters, i), lowest), highest))
