"""Optimizers: gradient descent and Adam, applied to all of a network's parameters."""

from functools import cache

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, routine
from neurofit.engine.jit.simd import Vector, by_precision, lanes, load, splat, store, total

from .layout import Net, record_type
from .passes import sgd_step

# A stretch of parameters that is treated alike. `rate` multiplies the learning rate; `alpha` is
# the L2 penalty in the cost; `decay` shrinks weights outside the cost, as AdamW does.
GROUP = record_type("start stop", "rate alpha decay")
WEIGHTS, BIASES, GAINS, TABLES = 0, 1, 2, slice(3, None)

FIRST_MOMENT_DECAY = 0.9
_EPSILON = 1e-8


@inline
def _flushed(x: Vector) -> Vector:
    """Zero in place of numbers so small that their squares are denormal, and 50 times slower."""
    rounder = by_precision(x, 1e-8, 1e-134)  # adding and subtracting it rounds tiny values to 0
    return (x + rounder) - rounder


@inline
def _sum_of(gradients: np.ndarray, at: int) -> Vector:
    gradient = load(gradients[0], at)
    for shard in range(1, len(gradients)):
        gradient = gradient + load(gradients[shard], at)
    return gradient


@kernel
def descend(parameters: np.ndarray, gradients: np.ndarray, groups: np.ndarray, rate: float) -> None:
    """A step of gradient descent. The rows of `gradients` add up to the gradient."""
    for group in groups:
        step, alpha = rate * group.rate, group.alpha
        for i in range(group.start, group.stop, lanes(parameters)):
            store(parameters, i, sgd_step(load(parameters, i), _sum_of(gradients, i), step, alpha))


@routine
def adam(
    parameters: np.ndarray,
    gradients: np.ndarray,
    moments: np.ndarray,
    groups: np.ndarray,
    rate: float,
    second_decay: float,
    n_steps: int,
) -> None:
    """A step of Adam (Kingma and Ba, 2015), the `n_steps`-th since the moments were zero."""
    firsts, seconds = moments[0], moments[1]
    second_bias = np.sqrt(1 - second_decay ** np.float64(n_steps))
    correction = second_bias / (1 - FIRST_MOMENT_DECAY ** np.float64(n_steps))
    for group in groups:
        step = rate * group.rate * correction
        kept = 1 - rate * group.decay
        alpha = group.alpha
        for i in range(group.start, group.stop, lanes(parameters)):
            weights = load(parameters, i)
            gradient = _flushed(_sum_of(gradients, i) + alpha * weights)
            first = FIRST_MOMENT_DECAY * load(firsts, i) + (1 - FIRST_MOMENT_DECAY) * gradient
            second = second_decay * load(seconds, i) + (1 - second_decay) * gradient * gradient
            store(firsts, i, _flushed(first))
            store(seconds, i, np.maximum(second, 1e-30))
            direction = first / (np.sqrt(second) + _EPSILON * second_bias)
            store(parameters, i, _flushed(kept * weights - step * direction))


@routine
def update_average(average: np.ndarray, parameters: np.ndarray, share: float) -> None:
    """Move a running average of the parameters `share` of the way to where they are now."""
    for i in range(0, len(average), lanes(average)):
        store(average, i, load(average, i) + share * (load(parameters, i) - load(average, i)))


@kernel
def penalty(parameters: np.ndarray, groups: np.ndarray) -> float:
    """alpha / 2 · Σw²"""
    summed = 0.0
    for group in groups:
        if group.alpha:
            squares = splat(parameters, 0)
            for i in range(group.start, group.stop, lanes(parameters)):
                squares = squares + load(parameters, i) * load(parameters, i)
            summed += 0.5 * group.alpha * total(squares)
    return summed


def parameter_groups(net: Net, alpha: float) -> np.ndarray:
    """The weights, the biases, the gains, and then each lookup's table."""
    edges = [0, net.layers[0]["biases"], net.gains, *net.lookups["start"], len(net.parameters)]
    groups = np.zeros(len(edges) - 1, GROUP)
    groups["start"], groups["stop"], groups["rate"] = edges[:-1], edges[1:], 1
    groups["alpha"][WEIGHTS] = groups["alpha"][TABLES] = alpha
    return groups


@cache
def one_group(n_parameters: int) -> np.ndarray:
    """All parameters alike, with no penalty."""
    return np.array([(0, n_parameters, 1, 0, 0)], GROUP)


def penalty_gradient(net: Net, groups: np.ndarray) -> np.ndarray:
    return np.repeat(groups["alpha"], groups["stop"] - groups["start"]) * net.parameters
