"""Half the Poisson deviance, which predicts a count's mean."""

import math

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.objective import Objective


@inline
def poisson(rate: float, count: float, _parameter: float, _bend: float) -> tuple[float, float]:
    log_ratio = count * math.log(count / rate) if count > 0 else 0.0
    return log_ratio + rate - count, 1 - count / rate


class Poisson(Objective):
    formula = staticmethod(poisson)
    metric, metric_factor = "Poisson deviance", 2
    is_judged_by_mae = False
    link = "exp"
    domain, purpose = (0, math.inf), "counts"
