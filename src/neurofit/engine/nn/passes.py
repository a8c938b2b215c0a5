"""How a network learns: forward pass, cost, backward pass and update.

Every fit, prediction and lesson runs this code. For a layer with weights W, biases b and
activation f, and with a row for each example:

    a   the layer's inputs: the rows of X, or the outputs of the layer before
    z   its weighted sums, a·Wᵀ + b
    δ   the cost's slope (derivative) in z; it overwrites z, so `layer_sums` gives either
    ŷ   the last layer's outputs f(z), which are the predictions
    C   the cost: the mean of the rows' losses L(ŷ, y), each times its row's weight w

Rows go through in chunks that fit the cache, and results are written into a `Workspace`.
`kernel`, `inline` and `pasted` compile a function with Numba, and do not change what it means.
On a first reading, skip the embedding: an optional learned stage before the first layer.
docs/lessons/7-backpropagation.md has the same steps in plain NumPy.
"""

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, pasted
from neurofit.engine.jit.simd import Vector

from .dense import (
    affine,
    apply_activation,
    bias_gradient,
    clear,
    input_deltas,
    input_gradient,
    layer_inputs,
    layer_outputs,
    layer_sums,
    multiply_by_slopes,
    prepare_weights,
    read_inputs,
    weight_gradient,
)
from .embedding import embed_backward, fold_gradient, has_embedding
from .examples import Examples, row_weight
from .layout import Net, Workspace
from .losses import loss_and_slope
from .objective import Loss


@pasted
def forward(net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray) -> None:
    """Pass the rows through the layers, first to last."""
    n = len(rows)
    read_inputs(net, work, X, rows)  # a = x
    for depth in range(len(net.layers)):
        layer = net.layers[depth]
        a, z = layer_inputs(work, layer, n), layer_sums(work, layer, n)
        affine(net, work, depth, a, z)  # z = a·Wᵀ + b
        apply_activation(work, layer, n)  # the next a = f(z); f′(z) is kept for later


@pasted
def cost(
    net: Net,
    work: Workspace,
    loss: Loss,
    data: Examples,
    rows: np.ndarray,
    scale: float,
    total: float,
) -> float:
    """Return `total` plus the rows' losses, and leave ∂C/∂ŷ in the last layer's δ."""
    predicted = layer_outputs(work, net.layers[-1], len(rows))
    delta = layer_sums(work, net.layers[-1], len(rows))
    for k in range(predicted.shape[1]):  # each target
        for r in range(len(rows)):
            row = np.uint64(rows[r])  # unsigned, so Numba skips its test for a negative index
            value, slope = loss_and_slope(loss, k, predicted[r, k], data.y[row, k])
            weight = row_weight(data, row)
            total += weight * value  # Σ w·L(ŷ, y)
            delta[r, k] = scale * weight * slope  # ∂C/∂ŷ = w·L′(ŷ, y) / n
    return total


@pasted
def backward(
    net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray, gradient: np.ndarray
) -> None:
    """Carry δ through the layers, last to first, by the chain rule. Adds to `gradient`."""
    n = len(rows)
    for depth in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[depth]
        a, delta = layer_inputs(work, layer, n), layer_sums(work, layer, n)
        multiply_by_slopes(work, layer, n)  # δ = ∂C/∂f(z) ⊙ f′(z)
        weight_gradient(net, work, depth, delta, a, gradient)  # ∂C/∂W = δᵀ·a
        bias_gradient(layer, delta, gradient)  # ∂C/∂b = Σ δ
        if depth > 0 or has_embedding(net):
            input_gradient(net, work, depth, delta)  # ∂C/∂a = δ·W, for the layer before
    if has_embedding(net):
        embed_backward(net, X, rows, input_deltas(work, net.layers[0], n), gradient)


@inline
def sgd_step(weights: Vector, gradient: Vector, rate: float, alpha: float) -> Vector:
    """The update: a step against the gradient of the cost and of its penalty, α/2 · ΣW².

    `optimizers.descend` applies it to every parameter. η is the learning rate.
    """
    return weights - rate * (gradient + alpha * weights)  # W ← W − η·(∂C/∂W + α·W)


@kernel
def loss_and_gradient(
    net: Net,
    work: Workspace,
    loss: Loss,
    data: Examples,
    rows: np.ndarray,
    scale: float,
    gradient: np.ndarray,
) -> float:
    """Return the rows' summed loss, and set `gradient` to `scale` times that sum's gradient.

    The cost C is the mean loss of a batch, so for n rows the scale is 1 / n.
    """
    prepare_weights(net, work)
    clear(gradient)
    total = 0.0
    for start in range(0, len(rows), work.capacity):
        chunk = rows[start : start + work.capacity]
        forward(net, work, data.X, chunk)
        total = cost(net, work, loss, data, chunk, scale, total)
        backward(net, work, data.X, chunk, gradient)
    if has_embedding(net):
        fold_gradient(net, gradient)  # from the embedding's knots to its learned increments
    return total


@kernel
def predict(net: Net, work: Workspace, X: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """The forward pass alone: `out` gets ŷ for each of the rows."""
    prepare_weights(net, work)
    for start in range(0, len(rows), work.capacity):
        chunk = rows[start : start + work.capacity]
        forward(net, work, X, chunk)
        predicted = layer_outputs(work, net.layers[-1], len(chunk))
        for r in range(len(predicted)):
            for k in range(predicted.shape[1]):
                out[start + r, k] = predicted[r, k]
