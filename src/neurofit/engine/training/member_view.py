"""A member's own view of the examples that the whole ensemble shares."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.nn.examples import Examples


@dataclass(frozen=True)
class LogTransform:
    """A member's own target is (log(y + shift) − centre) / unit, for the shared, scaled y.

    Undoing a logarithm gives a median. If it `keeps_means`, a `factor` raises that to the mean.
    """

    shift: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    floor: np.ndarray  # of y + shift, which rounding must not take to zero
    ceiling: np.ndarray  # of the logarithm, so that an odd row cannot swamp the other members
    factor: np.ndarray
    keeps_means: bool

    def apply(self, y: np.ndarray) -> np.ndarray:
        return (np.log(np.maximum(y + self.shift, self.floor)) - self.centre) / self.unit

    def invert(self, outputs: np.ndarray) -> np.ndarray:
        logs = np.minimum(outputs * self.unit + self.centre, self.ceiling)
        return self.factor * np.exp(logs) - self.shift

    def shortfall(
        self, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """The further factor with which these predictions would have the targets' total."""
        if not self.keeps_means:
            return np.ones_like(self.factor)
        # One row with a wild input must not use up the total.
        own = np.where(np.isnan(y), np.nan, np.minimum(predicted, np.fmax.reduce(y)) + self.shift)
        ratio = weighted_mean(y + self.shift, weights) / weighted_mean(own, weights)
        return np.where(np.isfinite(ratio) & (ratio > 0), ratio, 1)

    def raised(self, predicted: np.ndarray, factor: np.ndarray) -> np.ndarray:
        return factor * (predicted + self.shift) - self.shift


@dataclass(frozen=True)
class MemberView:
    """By default, a member reads every feature and learns the target as it is."""

    features: np.ndarray | None = None  # the places of those that it reads, ascending
    transform: LogTransform | None = None

    def inputs(self, X: np.ndarray) -> np.ndarray:
        return X if self.features is None else X.take(self.features, axis=1)

    def examples(self, data: Examples) -> Examples:
        y = self.transform.apply(data.y).astype(data.y.dtype) if self.transform else data.y
        return Examples(self.inputs(data.X), y, data.weights)

    def shared_outputs(self, own: np.ndarray) -> np.ndarray:
        """A member's outputs, on the scale on which members are averaged."""
        return self.transform.invert(own).astype(own.dtype) if self.transform else own
