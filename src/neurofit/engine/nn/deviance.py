"""Half the Tweedie deviance, for amounts whose variance grows as a power of their mean.

A power of 1 is Poisson's deviance, and 2 is the gamma's. Three files in `losses/` name them.
"""

import math

import numpy as np

from neurofit.engine.jit.compile import routine

from .objective import LARGEST_SUM, Derivatives, Loss, Objective


@routine
def tweedie(mean: float, y: float, power: float, _bend: float) -> tuple[float, float]:
    mean = max(mean, 1e-300)
    if power == 1:
        return (y * math.log(y / mean) if y > 0 else 0.0) + mean - y, 1 - y / mean
    if power == 2:
        return math.log(mean / y) + y / mean - 1, (1 - y / mean) / mean
    steepness = mean ** (1 - power)
    at_best = y ** (2 - power) / ((1 - power) * (2 - power)) if y > 0 else 0.0
    value = at_best + steepness * (mean / (2 - power) - y / (1 - power))
    return value, steepness * (1 - y / mean)


class Deviance(Objective):
    formula = staticmethod(tweedie)
    metric_factor = 2
    is_judged_by_mae = False
    link = "exp"
    power: float

    @property
    def domain(self) -> tuple[float, float, str]:
        if self.power == 2:
            return math.ulp(0), math.inf, "amounts above 0"
        return 0, math.inf, "counts" if self.power == 1 else "amounts from 0 up"

    @property
    def degree(self) -> float:
        return 2 - self.power

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean**self.power

    def derivatives(self, y: np.ndarray, sums: np.ndarray) -> Derivatives:
        sums = sums.clip(-LARGEST_SUM, LARGEST_SUM)
        mean = np.exp(sums)
        information = mean if self.power == 1 else np.exp(self.degree * sums)
        slope = information * (1 - y / mean)
        return Derivatives(mean, slope, information - (self.power - 1) * slope, information)

    def loss(self, unit: np.ndarray, spread: np.ndarray) -> Loss:
        return super().loss(unit, spread)._replace(parameter=float(self.power))
