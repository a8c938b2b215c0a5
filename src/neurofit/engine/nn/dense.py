"""A dense layer's three products, and the tricks that make them fast.

Rows are padded with zeros to whole vectors, the forward pass reads a transposed copy of the
weights, and products skip the zeros that ReLU leaves. None of this changes the maths.
"""

from typing import Any

import numpy as np

from neurofit.engine.jit.compile import inline, pasted, view
from neurofit.engine.jit.matmul import (
    dot,
    gains_from_zeros,
    matrix,
    multiply,
    multiply_skipping,
    transpose,
)
from neurofit.engine.jit.simd import lanes, load, load_padded, prefetch, splat, store

from .activations import NONZERO_AT_ZERO, RELU, activate
from .embedding import embed, has_embedding, unfold_tables
from .layout import Net, Workspace

_ROWS_AHEAD = 4  # shuffled rows are fetched from memory this long before their turn


@view
def layer_inputs(work: Workspace, layer: Any, n_rows: int) -> np.ndarray:
    """a, as the layer before left it: rows × inputs."""
    return matrix(work.outputs, layer.source * work.capacity, n_rows, layer.input_width)


@view
def layer_sums(work: Workspace, layer: Any, n_rows: int) -> np.ndarray:
    """z going forward, and δ in its place going back: rows × neurons."""
    return matrix(work.sums, layer.cells * work.capacity, n_rows, layer.width)


@view
def layer_outputs(work: Workspace, layer: Any, n_rows: int) -> np.ndarray:
    """f(z): rows × neurons."""
    return matrix(work.outputs, layer.cells * work.capacity, n_rows, layer.width)


@view
def input_deltas(work: Workspace, layer: Any, n_rows: int) -> np.ndarray:
    """The cost's slope in the layer's inputs, which is where the layer before keeps its δ."""
    return matrix(work.sums, layer.source * work.capacity, n_rows, layer.input_width)


@view
def _weights(flat: np.ndarray, layer: Any) -> np.ndarray:
    return matrix(flat, layer.weights, layer.neurons, layer.input_width)


@view
def _flat(work: Workspace, buffer: np.ndarray, layer: Any, n_rows: int) -> np.ndarray:
    """A layer's cells as one run of numbers, for work that treats them all alike."""
    n_vectors = -(-n_rows * layer.width // lanes(buffer))
    return matrix(buffer, layer.cells * work.capacity, 1, n_vectors * lanes(buffer))[0]


@inline
def _is_hidden_relu(net: Net, depth: int) -> bool:
    return 0 <= depth < len(net.layers) - 1 and net.layers[depth].activation == RELU


@pasted
def prepare_weights(net: Net, work: Workspace) -> None:
    """Renew the workspace's copies of the parameters. Call it whenever those change."""
    for layer in net.layers[:-1]:
        weights_t = matrix(work.weights_t, layer.weights_t, layer.input_width, layer.width)
        transpose(weights_t, _weights(net.parameters, layer))
    if has_embedding(net):
        unfold_tables(net, work.tables)


@pasted
def read_inputs(net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray) -> None:
    """Gather rows of X as the first layer's inputs, through the embedding if there is one."""
    inputs = layer_inputs(work, net.layers[0], len(rows))
    if has_embedding(net):
        embed(net, work.tables, X, rows, inputs)
    else:
        for r in range(len(rows)):
            row, j = X[np.uint64(rows[r])], 0
            later = X[np.uint64(rows[min(r + _ROWS_AHEAD, len(rows) - 1)])]
            while j < len(row):
                prefetch(later, j)
                store(inputs[r], j, load_padded(row, j))
                j += lanes(row)


@pasted
def affine(net: Net, work: Workspace, depth: int, a: np.ndarray, z: np.ndarray) -> None:
    """z = a·Wᵀ + b"""
    layer = net.layers[depth]
    biases = matrix(net.parameters, layer.biases, 1, layer.width)
    if depth < len(net.layers) - 1:
        weights_t = matrix(work.weights_t, layer.weights_t, layer.inputs, layer.width)
        multiply_skipping(z, biases, a, weights_t, _is_hidden_relu(net, depth - 1))
    else:  # too few neurons to fill a vector, so the vectors run along the inputs
        weights = _weights(net.parameters, layer)
        for neuron in range(layer.neurons):
            for r in range(len(z)):
                z[r, neuron] = dot(a[r], weights[neuron]) + biases[0, neuron]


@pasted
def apply_activation(work: Workspace, layer: Any, n_rows: int) -> None:
    """The layer's outputs become f(z), and its slopes f′(z)."""
    activate(
        layer.activation,
        _flat(work, work.sums, layer, n_rows),
        _flat(work, work.outputs, layer, n_rows),
        _flat(work, work.slopes, layer, n_rows),
    )
    if layer.activation in NONZERO_AT_ZERO:  # or the padding would learn to act as a bias
        outputs = layer_outputs(work, layer, n_rows)
        for padding in range(layer.neurons, layer.width):
            for r in range(n_rows):
                outputs[r, padding] = 0


@pasted
def multiply_by_slopes(work: Workspace, layer: Any, n_rows: int) -> None:
    """δ ← δ ⊙ f′(z)"""
    deltas, slopes = _flat(work, work.sums, layer, n_rows), _flat(work, work.slopes, layer, n_rows)
    for i in range(0, len(deltas), lanes(deltas)):
        store(deltas, i, load(deltas, i) * load(slopes, i))


@pasted
def weight_gradient(
    net: Net, work: Workspace, depth: int, delta: np.ndarray, a: np.ndarray, gradient: np.ndarray
) -> None:
    """Add δᵀ·a to the gradient of the layer's weights."""
    layer = net.layers[depth]
    own = _weights(gradient, layer)
    if _is_hidden_relu(net, depth) and gains_from_zeros(a[0]):
        # The slopes have been used by now, so their buffer can hold δᵀ.
        delta_t = matrix(work.slopes, layer.cells * work.capacity, layer.width, work.capacity)
        transpose(delta_t, delta)
        multiply_skipping(own, own, delta_t, a, True)
    else:
        multiply(own, own, delta.T, a)


@inline
def bias_gradient(layer: Any, delta: np.ndarray, gradient: np.ndarray) -> None:
    """Add δ, summed over the rows, to the gradient of the layer's biases."""
    totals = gradient[layer.biases :]
    in_vectors = delta.shape[1] // lanes(delta) * lanes(delta)
    for column in range(0, in_vectors, lanes(delta)):
        running = load(totals, column)
        for r in range(len(delta)):
            running = running + load(delta[r], column)
        store(totals, column, running)
    for column in range(in_vectors, delta.shape[1]):
        running_total = totals[column]
        for r in range(len(delta)):
            running_total += delta[r, column]
        totals[column] = running_total


@pasted
def input_gradient(net: Net, work: Workspace, depth: int, delta: np.ndarray) -> None:
    """Set the layer's `input_deltas` to δ·W."""
    layer = net.layers[depth]
    earlier = input_deltas(work, layer, len(delta))
    weights = _weights(net.parameters, layer)
    multiply_skipping(earlier, work.zeros, delta, weights, _is_hidden_relu(net, depth))


@inline
def clear(values: np.ndarray) -> None:
    for i in range(0, len(values), lanes(values)):
        store(values, i, splat(values, 0))
