"""Huber's loss: squared up to an error of delta, and straight beyond it."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.blank_targets import weighted_quantile
from neurofit.engine.nn.objective import Loss, Objective

_DEFAULT_DELTA = 0.25  # of the target's spread


@inline
def huber(predicted: float, y: float, _parameter: float, delta: float) -> tuple[float, float]:
    error = predicted - y
    slope = min(max(error, -delta), delta)
    return slope * (error - 0.5 * slope), slope


@dataclass(frozen=True)
class Huber(Objective):
    formula = staticmethod(huber)
    metric = "Huber loss"
    is_robust = True

    huber_delta: float | None = None

    @property
    def baseline(self) -> str:
        return "median"

    def best_constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The default delta is small enough for the median to be close."""
        return weighted_quantile(y, 0.5, weights)

    def loss(self, unit: np.ndarray, spread: np.ndarray) -> Loss:
        delta = self.huber_delta or _DEFAULT_DELTA * np.where(spread > 0, spread, 1)
        return super().loss(unit, spread)._replace(bends=delta / unit)
