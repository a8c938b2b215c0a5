"""The log loss (cross-entropy), which predicts a probability."""

import math

import numpy as np

from neurofit.engine.jit.compile import routine
from neurofit.engine.nn.objective import Derivatives, Objective, through_link


@routine
def log_loss(p: float, y: float, _parameter: float, _bend: float) -> tuple[float, float]:
    """The sigmoid's slope is p·(1 − p) and never 0, so the slope in its sum is simply p − y."""
    p = min(max(p, 1e-305), 1 - 2.0**-53)
    return -y * math.log(p) - (1 - y) * math.log1p(-p), (p - y) / (p * (1 - p))


class LogLoss(Objective):
    formula = staticmethod(log_loss)
    metric = "log loss"
    link = "sigmoid"
    is_probability = True
    is_judged_by_mae = has_dispersion = False

    @property
    def domain(self) -> tuple[float, float, str]:
        return 0, 1, "targets from 0 to 1"

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean * (1 - mean), 1e-6)

    def derivatives(self, y: np.ndarray, sums: np.ndarray) -> Derivatives:
        p = through_link(self.link, sums)
        q = through_link(self.link, -sums)
        return Derivatives(p, p * (1 - y) - q * y, p * q, p * q)
