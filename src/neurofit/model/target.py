"""The target's scale, and the loss in that scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn import losses
from neurofit.engine.nn.losses import Loss
from neurofit.engine.nn.names import LOSSES
from neurofit.errors import NeurofitError
from neurofit.settings import Settings
from neurofit.tables.encoding.features import check_finite, scaling
from neurofit.tables.statistics import Statistics
from neurofit.tables.table import Column
from neurofit.wording import figure

ROBUST_LOSSES = ("absolute_error", "huber", "quantile")
_RANGES = {"sigmoid": (0.1, 0.9), "tanh": (-0.8, 0.8)}  # short of where the slope vanishes
_HUBER_SHARE = 0.25  # of the target's spread


@dataclass(frozen=True)
class Target:
    """y = centre + unit · the network's output."""

    columns: tuple[Column, ...]
    is_vector: bool
    centre: np.ndarray
    unit: np.ndarray
    spread: np.ndarray  # a typical distance from the middle
    lowest: np.ndarray

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def result_names(self, parts: Sequence[str]) -> list[str]:
        """Column names for these parts of each target's result, such as lower and upper."""
        has_several = len(self.names) > 1
        return [f"{part}_{name}" if has_several else part for name in self.names for part in parts]

    def scaled(self, y: np.ndarray) -> np.ndarray:
        return (y - self.centre) / self.unit

    def unscaled(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.unit + self.centre

    def loss(self, settings: Settings) -> Loss:
        kind = LOSSES.index(settings.loss_name)
        delta = settings.given(
            "huber_delta", _HUBER_SHARE * np.where(self.spread > 0, self.spread, 1)
        )
        bends = delta / self.unit if kind == losses.HUBER else np.full(len(self.names), 1e-12)
        return Loss(kind, float(settings.quantile), bends)


def fit_target(data: Dataset, settings: Settings, output_activation: str) -> Target:
    statistics = checked_targets(data, settings)
    if settings.loss_name in ROBUST_LOSSES:
        statistics = _robust(statistics, data)
    centred = settings.fit_intercept
    if settings.scale is None or (settings.scale != "auto" and output_activation != "exp"):
        centre, unit = scaling(statistics, settings.scale, centred)
    elif output_activation in _RANGES:
        low, high = _RANGES[output_activation]
        start, span = scaling(statistics, "minmax", centred)
        unit = span / (high - low if centred else high)
        centre = start - low * unit if centred else start
    elif output_activation == "exp":
        centre, unit = scaling(statistics, "standard", centred=False)
    else:
        centre, unit = scaling(statistics, "standard", centred)
        if output_activation in ("relu", "silu") and centred:
            # Zero stays zero unless that would put targets out of reach or far away.
            centre = np.clip(0, statistics.low - 3 * unit, statistics.low)
    return Target(data.targets, data.is_vector, centre, unit, statistics.deviation, statistics.low)


def checked_targets(data: Dataset, settings: Settings) -> Statistics:
    statistics = data.target_statistics()
    check_finite(statistics, list(data.target_names))
    if settings.loss_name == "poisson" and (lowest := statistics.low.min()) < 0:
        raise NeurofitError(
            f"The Poisson loss is for counts, but the target goes down to {figure(lowest)}. "
            "Use another loss."
        )
    return statistics


def _robust(statistics: Statistics, data: Dataset) -> Statistics:
    """Median and quartiles in place of mean and variance, which one wild target can own."""
    lower, median, upper = np.quantile(
        data.y, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf", weights=data.weights
    )
    variance = np.where(upper > lower, ((upper - lower) / 1.349) ** 2, statistics.variance)
    return Statistics(**{**vars(statistics), "mean": median, "variance": variance})
