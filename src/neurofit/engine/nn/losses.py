"""Losses. Each gives its value and its slope in the prediction."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from neurofit.engine.jit.compile import inline

from .names import LOSSES

SQUARED, ABSOLUTE, HUBER, QUANTILE, POISSON = range(len(LOSSES))


class Loss(NamedTuple):
    kind: int
    quantile: float
    bends: np.ndarray  # per target: Huber's delta, or the width over which a kink is rounded


@cache
def squared_loss(n_targets: int) -> Loss:
    return Loss(SQUARED, 0.5, np.zeros(n_targets))


@inline
def squared(error: float) -> tuple[float, float]:
    return 0.5 * error * error, error


@inline
def huber(error: float, delta: float) -> tuple[float, float]:
    slope = min(max(error, -delta), delta)
    return slope * (error - 0.5 * slope), slope


@inline
def absolute(error: float, rounding: float) -> tuple[float, float]:
    value, slope = huber(error, rounding)
    return value / rounding, slope / rounding


@inline
def pinball(error: float, quantile: float, rounding: float) -> tuple[float, float]:
    value, slope = absolute(error, rounding)
    share = 1 - quantile if error > 0 else quantile
    return share * value, share * slope


@inline
def poisson(rate: float, count: float) -> tuple[float, float]:
    """Half the Poisson deviance."""
    surprise = count * math.log(count / rate) if count > 0 else 0.0
    return surprise + rate - count, 1 - count / rate


@inline
def value_and_slope(loss: Loss, target: int, predicted: float, y: float) -> tuple[float, float]:
    error = np.float64(predicted) - y
    if loss.kind == SQUARED:
        return squared(error)
    if loss.kind == ABSOLUTE:
        return absolute(error, loss.bends[target])
    if loss.kind == HUBER:
        return huber(error, loss.bends[target])
    if loss.kind == QUANTILE:
        return pinball(error, loss.quantile, loss.bends[target])
    return poisson(np.float64(predicted), np.float64(y))
