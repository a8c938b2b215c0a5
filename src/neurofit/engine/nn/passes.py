"""The forward pass and the backward pass. Every fit, prediction and lesson runs these."""

from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, pasted, view
from neurofit.engine.jit.matmul import (
    dot,
    gains_from_zeros,
    matrix,
    multiply,
    multiply_skipping,
    transpose,
)
from neurofit.engine.jit.simd import lanes, load, load_padded, splat, store

from . import losses
from .activations import NONZERO_AT_ZERO, RELU, activate
from .embedding import embed, embed_backward, fold_gradient, unfold_tables
from .layout import Net, Workspace
from .losses import Loss


class Examples(NamedTuple):
    """Rows to learn from: C-ordered, in the network's precision."""

    X: np.ndarray
    y: np.ndarray  # rows × targets
    weights: np.ndarray  # one per row, or empty when all are 1


@inline
def row_weight(data: Examples, row: Any) -> float:
    return np.float64(data.weights[row]) if len(data.weights) else 1.0


@view
def _weights(flat: np.ndarray, layer: Any) -> np.ndarray:
    return matrix(flat, layer.weights, layer.neurons, layer.input_width)


@view
def _inputs(work: Workspace, buffer: np.ndarray, layer: Any, n_rows: int) -> np.ndarray:
    return matrix(buffer, layer.source * work.capacity, n_rows, layer.input_width)


@view
def _cells(work: Workspace, buffer: np.ndarray, layer: Any, n_rows: int) -> np.ndarray:
    return matrix(buffer, layer.cells * work.capacity, n_rows, layer.width)


@view
def _span(work: Workspace, buffer: np.ndarray, layer: Any, n_rows: int) -> np.ndarray:
    """A layer's cells as one run of numbers, for work that treats them all alike."""
    n_vectors = -(-n_rows * layer.width // lanes(buffer))
    return matrix(buffer, layer.cells * work.capacity, 1, n_vectors * lanes(buffer))[0]


@inline
def _has_embedding(net: Net) -> bool:
    return net.gains < len(net.parameters)


@inline
def _clear(values: np.ndarray) -> None:
    for i in range(0, len(values), lanes(values)):
        store(values, i, splat(values, 0))


@pasted
def refresh(net: Net, work: Workspace) -> None:
    """Bring the workspace's weights_t up to date. Due whenever the parameters have changed."""
    for layer in net.layers[:-1]:
        weights_t = matrix(work.weights_t, layer.weights_t, layer.input_width, layer.width)
        transpose(weights_t, _weights(net.parameters, layer))
    if _has_embedding(net):
        unfold_tables(net, work.tables)


@pasted
def forward(net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray) -> None:
    """Pass a chunk of rows through the layers: sums = inputs · weightsᵀ + biases, activated."""
    n_rows = len(rows)
    inputs = _inputs(work, work.outputs, net.layers[0], n_rows)
    if _has_embedding(net):
        embed(net, work.tables, X, rows, inputs)
    else:
        for r in range(n_rows):
            row, j = X[np.uint64(rows[r])], 0
            while j < len(row):
                store(inputs[r], j, load_padded(row, j))
                j += lanes(row)

    for depth in range(len(net.layers)):
        layer = net.layers[depth]
        sums = _cells(work, work.sums, layer, n_rows)
        biases = matrix(net.parameters, layer.biases, 1, layer.width)
        if depth < len(net.layers) - 1:
            weights_t = matrix(work.weights_t, layer.weights_t, layer.inputs, layer.width)
            after_relu = depth > 0 and net.layers[depth - 1].activation == RELU
            multiply_skipping(sums, biases, inputs, weights_t, after_relu)
        else:  # too few neurons to fill a vector, so the vectors run along the inputs
            weights = _weights(net.parameters, layer)
            for neuron in range(layer.neurons):
                for r in range(n_rows):
                    sums[r, neuron] = dot(inputs[r], weights[neuron]) + biases[0, neuron]
        activate(
            layer.activation,
            _span(work, work.sums, layer, n_rows),
            _span(work, work.outputs, layer, n_rows),
            _span(work, work.slopes, layer, n_rows),
        )
        inputs = _cells(work, work.outputs, layer, n_rows)
        if layer.activation in NONZERO_AT_ZERO:  # or the padding would learn to act as a bias
            for padding in range(layer.neurons, layer.width):
                for r in range(n_rows):
                    inputs[r, padding] = 0


@pasted
def backward(
    net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray, gradient: np.ndarray
) -> None:
    """Carry the cost's slope from the outputs back through the layers, adding to `gradient`."""
    n_rows = len(rows)
    for depth in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[depth]
        # The chain rule through the activation: from slope in the outputs to slope in the sums.
        span = _span(work, work.sums, layer, n_rows)
        slopes = _span(work, work.slopes, layer, n_rows)
        for i in range(0, len(span), lanes(span)):
            store(span, i, load(span, i) * load(slopes, i))
        deltas = _cells(work, work.sums, layer, n_rows)

        weight_gradient = _weights(gradient, layer)
        inputs = _inputs(work, work.outputs, layer, n_rows)
        has_zeros = layer.activation == RELU and depth < len(net.layers) - 1
        if has_zeros and gains_from_zeros(inputs[0]):
            # The slopes have served, so their place is free.
            by_neuron = matrix(slopes, 0, layer.width, work.capacity)
            transpose(by_neuron, deltas)
            multiply_skipping(weight_gradient, weight_gradient, by_neuron, inputs, True)
        else:
            multiply(weight_gradient, weight_gradient, deltas.T, inputs)
        _add_column_sums(gradient[layer.biases :], deltas)

        if depth > 0 or _has_embedding(net):
            earlier_deltas = _inputs(work, work.sums, layer, n_rows)
            weights = _weights(net.parameters, layer)
            multiply_skipping(earlier_deltas, work.zeros, deltas, weights, has_zeros)
    if _has_embedding(net):
        embed_backward(net, X, rows, _inputs(work, work.sums, net.layers[0], n_rows), gradient)


@inline
def _add_column_sums(totals: np.ndarray, cells: np.ndarray) -> None:
    in_vectors = cells.shape[1] // lanes(cells) * lanes(cells)
    for column in range(0, in_vectors, lanes(cells)):
        running = load(totals, column)
        for r in range(len(cells)):
            running = running + load(cells[r], column)
        store(totals, column, running)
    for column in range(in_vectors, cells.shape[1]):
        running_total = totals[column]
        for r in range(len(cells)):
            running_total += cells[r, column]
        totals[column] = running_total


@kernel
def loss_and_gradient(
    net: Net,
    work: Workspace,
    loss: Loss,
    data: Examples,
    rows: np.ndarray,
    share: float,
    gradient: np.ndarray,
) -> float:
    """Return the rows' summed loss, and set `gradient` to `share` times that sum's gradient."""
    refresh(net, work)
    _clear(gradient)
    summed = 0.0
    for start in range(0, len(rows), work.capacity):
        chunk = rows[start : start + work.capacity]
        forward(net, work, data.X, chunk)
        predicted = _cells(work, work.outputs, net.layers[-1], len(chunk))
        deltas = _cells(work, work.sums, net.layers[-1], len(chunk))
        for k in range(predicted.shape[1]):
            for r in range(len(chunk)):
                row = np.uint64(chunk[r])
                value, slope = losses.value_and_slope(loss, k, predicted[r, k], data.y[row, k])
                weight = row_weight(data, row)
                summed += weight * value
                deltas[r, k] = share * weight * slope
        backward(net, work, data.X, chunk, gradient)
    if _has_embedding(net):
        fold_gradient(net, gradient)
    return summed


@kernel
def predict(net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    refresh(net, work)
    for start in range(0, len(rows), work.capacity):
        chunk = rows[start : start + work.capacity]
        forward(net, work, X, chunk)
        predicted = _cells(work, work.outputs, net.layers[-1], len(chunk))
        for r in range(len(predicted)):
            for k in range(predicted.shape[1]):
                out[start + r, k] = predicted[r, k]


def row_losses(loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each row's loss times its weight."""
    out = np.zeros(len(rows))
    _add_losses(loss, data, rows, predicted, out)
    return out


def summed_loss(loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray) -> float:
    return float(row_losses(loss, data, rows, predicted).sum())


@kernel
def _add_losses(
    loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray, out: np.ndarray
) -> None:
    for r in range(len(rows)):
        for k in range(predicted.shape[1]):
            value, _ = losses.value_and_slope(loss, k, predicted[r, k], data.y[rows[r], k])
            out[r] += row_weight(data, rows[r]) * value
