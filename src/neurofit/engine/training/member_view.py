"""A member's own view of the examples that the whole ensemble shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurofit.engine.nn.examples import Examples

_TINY = 1e-12


@dataclass(frozen=True)
class LogTransform:
    """A member's own target is (log(y + shift) − centre) / unit, for the shared, scaled y."""

    shift: np.ndarray
    centre: np.ndarray
    unit: np.ndarray

    @classmethod
    def fitted(cls, y: np.ndarray, shift: np.ndarray) -> Self:
        logs = np.log(np.maximum(y + shift, _TINY))
        return cls(shift, np.nanmean(logs, axis=0), np.maximum(np.nanstd(logs, axis=0), _TINY))

    def apply(self, y: np.ndarray) -> np.ndarray:
        return (np.log(np.maximum(y + self.shift, _TINY)) - self.centre) / self.unit

    def invert(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(outputs * self.unit + self.centre) - self.shift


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
        return self.transform.invert(own) if self.transform else own
