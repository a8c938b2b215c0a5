"""A step for each row of one layer, where the set-up of `run_epochs` would outweigh the maths."""

import numpy as np

from neurofit.engine.jit.barrier import read_atomically
from neurofit.engine.jit.compile import kernel, routine
from neurofit.engine.jit.matmul import matrix
from neurofit.engine.jit.simd import (
    first_lane,
    lanes,
    load,
    load_padded,
    prefetch,
    splat,
    store,
    total,
)
from neurofit.engine.nn import activations
from neurofit.engine.nn.examples import Examples, row_weight
from neurofit.engine.nn.layout import Net
from neurofit.engine.nn.losses import loss_and_slope
from neurofit.engine.nn.objective import Loss
from neurofit.engine.nn.optimizers import BIASES, WEIGHTS, penalty
from neurofit.engine.nn.passes import sgd_step

from .epochs import Training, begin_epoch, end_epoch

_ROWS_BETWEEN_CHECKS = 1 << 14
_ROWS_AHEAD = 12  # shuffled rows are fetched from memory this long before their turn


@kernel
def run_rows(net: Net, loss: Loss, data: Examples, training: Training, costs: np.ndarray) -> None:
    state, order = training.state[0], training.order
    for epoch in range(len(costs)):
        begin_epoch(training)
        summed = 0.0
        for start in range(0, len(order), _ROWS_BETWEEN_CHECKS):
            if read_atomically(training.stop, 0):
                return
            rows = order[start : start + _ROWS_BETWEEN_CHECKS]
            for neuron in range(net.layers[0].neurons):
                summed += _step_through(net, loss, data, training, neuron, rows)
        end_epoch(state)
        costs[epoch] = summed / len(order) + penalty(net.parameters, training.groups)
        if not costs[epoch] < state.ceiling:
            return


@routine
def _step_through(
    net: Net, loss: Loss, data: Examples, training: Training, neuron: int, rows: np.ndarray
) -> float:
    """Step one neuron through the rows, and return their summed loss.

    Each row's sum needs the step before it, and waiting for that takes longer than the maths. So
    the step is applied a row late, and meanwhile accounted for by linearity:
    (new w)·x = (1 − rate·alpha) w·x − rate·delta (last x)·x.
    """
    layer, rate, groups = net.layers[0], training.state[0].rate, training.groups
    alpha = groups[WEIGHTS].alpha
    bias_rate = rate * groups[BIASES].rate
    activation = layer.activation
    w = matrix(net.parameters, layer.weights, layer.neurons, layer.input_width)[neuron]
    bias = net.parameters[layer.biases + neuron]
    last_x, delta, due_rate, summed = data.X[rows[0]], 0.0, 0.0, 0.0
    for r in range(len(rows)):
        row = np.uint64(rows[r])
        later = np.uint64(rows[min(r + _ROWS_AHEAD, len(rows) - 1)])
        x, later_x = data.X[row], data.X[later]
        prefetch(data.y[later], neuron)
        prefetch(later_x, len(x) - 1)
        with_w = with_last = splat(w, 0)
        j = 0
        while j < len(x):
            prefetch(later_x, j)
            weights, last, inputs = load(w, j), load_padded(last_x, j), load_padded(x, j)
            with_w, with_last = with_w + weights * inputs, with_last + last * inputs
            store(w, j, sgd_step(weights, delta * last, due_rate, alpha))
            j += lanes(w)
        output = (1 - due_rate * alpha) * total(with_w) + bias
        output -= (due_rate * total(with_last) + bias_rate) * delta
        bias -= bias_rate * delta

        slope = weight = row_weight(data, rows[r])
        if activation != activations.LINEAR:
            outputs, slopes = activations.value_and_slope(activation, splat(w, output))
            output = first_lane(outputs)
            slope = weight * first_lane(slopes)
        value, error = loss_and_slope(loss, neuron, output, data.y[row][np.uint64(neuron)])
        last_x = x
        delta = slope * error
        due_rate = rate
        summed = summed + weight * value

    for j in range(0, len(last_x), lanes(w)):
        store(w, j, sgd_step(load(w, j), delta * load_padded(last_x, j), rate, alpha))
    net.parameters[layer.biases + neuron] = bias - bias_rate * delta
    return summed
