"""Activation functions. Each gives its value and its slope at the weighted sum z."""

import math

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, pasted
from neurofit.engine.jit.simd import Vector, by_precision, lanes, load, store

from .names import ACTIVATIONS

LINEAR, RELU, SIGMOID, TANH, SILU, EXP, RISING_SILU, STEP = range(len(ACTIVATIONS))
NONZERO_AT_ZERO = (SIGMOID, EXP, STEP)

# ln 2 in two parts, the first so short that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4
SILU_LOWEST_AT = -1.278464542761074
_TAYLOR = np.array([1 / math.factorial(n) for n in range(14)])


@inline
def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """(s, p) with eˣ = s·(1 + p) to rounding. A library call per lane is ten times slower."""
    limit = by_precision(x, 40.0, 700.0)
    x = np.minimum(np.maximum(x, -limit), limit)
    doublings = np.rint(x * (1 / math.log(2)))
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    degree = by_precision(x, 6, 13)
    series = rest * _TAYLOR[degree]
    for n in range(degree - 1, 0, -1):
        series = (series + _TAYLOR[n]) * rest
    return np.exp2(doublings), series


@inline
def exp(z: Vector) -> tuple[Vector, Vector]:
    scale, series = _exp_parts(z)
    y = scale * series + scale
    return y, y


@inline
def relu(z: Vector) -> tuple[Vector, Vector]:
    return np.maximum(z, 0), z > 0


@inline
def sigmoid(z: Vector) -> tuple[Vector, Vector]:
    y = 1 / (1 + exp(-z)[0])
    return y, y * (1 - y)


@inline
def tanh(z: Vector) -> tuple[Vector, Vector]:
    scale, series = _exp_parts(2 * z)
    rise = scale * series + (scale - 1)  # e²ᶻ − 1, with no cancellation near 0
    y = rise / (rise + 2)
    return y, 1 - y * y


@inline
def silu(z: Vector) -> tuple[Vector, Vector]:
    gate, gate_slope = sigmoid(z)
    z = np.maximum(z, -by_precision(z, 40.0, 700.0))  # where the gate stops closing
    return z * gate, gate + z * gate_slope


@inline
def rising_silu(z: Vector) -> tuple[Vector, Vector]:
    """SiLU, but flat to the left of its dip, for networks that must be monotone."""
    return silu(np.maximum(z, SILU_LOWEST_AT))


@inline
def value_and_slope(activation: int, z: Vector) -> tuple[Vector, Vector]:
    if activation == LINEAR:
        return z, np.maximum(z > 0, 1)
    if activation == RELU:
        return relu(z)
    if activation == SIGMOID:
        # Just short of 1, since a slope of 0 would stop a sure and wrong output from learning.
        y = np.minimum(sigmoid(z)[0], 1 - by_precision(z, 2.0**-24, 2.0**-53))
        return y, y * (1 - y)
    if activation == TANH:
        return tanh(z)
    if activation == SILU:
        return silu(z)
    if activation == EXP:
        return exp(z)
    if activation == RISING_SILU:
        return rising_silu(z)
    return z >= 0, z * 0  # STEP, which is never trained


@kernel
def activate(activation: int, sums: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> None:
    """Apply an activation to a buffer that is whole vectors long."""
    if activation == RELU:  # so cheap that asking which activation it is would take as long
        _apply(RELU, sums, values, slopes)
    else:
        _apply(activation, sums, values, slopes)


@pasted
def _apply(activation: int, sums: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(0, len(sums), lanes(sums)):
        value, slope = value_and_slope(activation, load(sums, i))
        store(values, i, value)
        store(slopes, i, slope)
