"""The pinball loss, which predicts a quantile."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.blank_targets import weighted_quantile
from neurofit.engine.nn.objective import Loss, Objective

from .absolute_error import absolute_error


@inline
def pinball(predicted: float, y: float, quantile: float, rounding: float) -> tuple[float, float]:
    value, slope = absolute_error(predicted, y, 0.0, rounding)
    tilt = 1 - quantile if predicted > y else quantile
    return tilt * value, tilt * slope


@dataclass(frozen=True)
class Quantile(Objective):
    formula = staticmethod(pinball)
    metric = "pinball loss"
    is_one_sided, is_judged_by_mae = True, False
    is_robust = has_kink = True

    quantile: float = 0.5

    @property
    def degree(self) -> float:
        return 1

    @property
    def baseline(self) -> str:
        return f"{self.quantile:g} quantile"

    def best_constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return weighted_quantile(y, self.quantile, weights)

    def loss(self, unit: np.ndarray, spread: np.ndarray) -> Loss:
        return super().loss(unit, spread)._replace(parameter=float(self.quantile))
