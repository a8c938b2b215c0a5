"""Choosing the scale in which the networks see the target."""

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.blank_targets import weighted_quantile
from neurofit.engine.nn.names import RECTIFIERS
from neurofit.engine.nn.objective import Objective
from neurofit.errors import NeurofitError
from neurofit.model.target import Target
from neurofit.tables.encoding.chooser import scaling
from neurofit.tables.encoding.features import check_finite
from neurofit.tables.statistics import Statistics
from neurofit.wording import quoted

_RANGES = {"sigmoid": (0.1, 0.9), "tanh": (-0.8, 0.8)}  # short of where the slope vanishes
_QUARTILE_RANGE = 1.349  # of a normal distribution, in deviations


def fit_target(
    data: Dataset, objective: Objective, scale: str | None, centred: bool, output_activation: str
) -> Target:
    statistics = checked_targets(data)
    if empty := [
        name
        for name, weight in zip(data.target_names, statistics.weight, strict=True)
        if not weight
    ]:
        raise NeurofitError(f"The target {quoted(empty)} is blank in every training row.")
    if objective.is_robust:
        statistics = _robust(statistics, data)
    if objective.is_probability or (output_activation == "exp" and not centred):
        centre, unit = scaling(statistics, None, centred)  # under exp, it would act as an intercept
    elif scale is None or (scale != "auto" and output_activation != "exp"):
        centre, unit = scaling(statistics, scale, centred)
    elif output_activation in _RANGES:
        low, high = _RANGES[output_activation]
        start, span = scaling(statistics, "minmax", centred)
        unit = span / (high - low if centred else high)
        centre = start - low * unit if centred else start
    elif output_activation == "exp":
        centre, unit = scaling(statistics, "standard", centred=False)
    else:
        centre, unit = scaling(statistics, "standard", centred)
        if output_activation in RECTIFIERS and centred:
            # Zero stays zero unless that would put targets out of reach or far away.
            centre = np.clip(0, statistics.low - 3 * unit, statistics.low)
    return Target(data.targets, data.is_vector, centre, unit, statistics.deviation, statistics.low)


def checked_targets(data: Dataset) -> Statistics:
    check_finite(statistics := data.target_statistics(), list(data.target_names))
    return statistics


def _robust(statistics: Statistics, data: Dataset) -> Statistics:
    """Median and quartiles in place of mean and variance, which one wild target can dominate."""
    lower, median, upper = weighted_quantile(data.y, [0.25, 0.5, 0.75], data.weights)
    variance = np.where(
        upper > lower, ((upper - lower) / _QUARTILE_RANGE) ** 2, statistics.variance
    )
    return Statistics(**{**vars(statistics), "mean": median, "variance": variance})
