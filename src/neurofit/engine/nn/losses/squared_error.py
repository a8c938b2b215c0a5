"""Half the squared error, which predicts the mean."""

from functools import cache

import numpy as np

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.objective import Derivatives, Loss, Objective


@inline
def squared_error(
    predicted: float, y: float, _parameter: float, _bend: float
) -> tuple[float, float]:
    error = predicted - y
    return 0.5 * error * error, error


class SquaredError(Objective):
    formula = staticmethod(squared_error)
    metric, metric_factor = "MSE", 2

    @property
    def degree(self) -> float:
        return 2

    def derivatives(self, y: np.ndarray, sums: np.ndarray) -> Derivatives:
        return Derivatives(sums, sums - y, np.ones_like(y), np.ones_like(y))


@cache
def squared_loss(n_targets: int) -> Loss:
    return SquaredError().loss(np.ones(n_targets), np.ones(n_targets))
