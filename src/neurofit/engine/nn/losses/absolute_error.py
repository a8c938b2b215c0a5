"""The absolute error, which predicts the median."""

import numpy as np

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.blank_targets import weighted_quantile
from neurofit.engine.nn.objective import Objective

from .huber import huber


@inline
def absolute_error(
    predicted: float, y: float, _parameter: float, rounding: float
) -> tuple[float, float]:
    value, slope = huber(predicted, y, 0.0, rounding)  # |error|, with its kink rounded off
    return value / rounding, slope / rounding


class AbsoluteError(Objective):
    formula = staticmethod(absolute_error)
    metric = "MAE"
    is_robust = has_kink = True

    @property
    def degree(self) -> float:
        return 1

    @property
    def baseline(self) -> str:
        return "median"

    def best_constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return weighted_quantile(y, 0.5, weights)
