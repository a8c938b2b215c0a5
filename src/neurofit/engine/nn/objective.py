"""An objective: a loss, with all that a fit and its evaluation need to know about it."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .blank_targets import weighted_mean
from .names import LOSSES

LARGEST_SUM = 300.0  # behind a link, so that the square of a mean is finite
NO_ROUNDING = 1e-12  # a width so small that a kink stays a kink


class Loss(NamedTuple):
    """An objective as kernels take it, in the units of the scaled target."""

    kind: int  # its place in LOSSES
    parameter: float  # the loss's own, such as the quantile
    bends: np.ndarray  # per target: Huber's delta, or the width over which a kink is rounded


def through_link(link: str | None, sums: np.ndarray) -> np.ndarray:
    if link is None:
        return sums
    grown = np.exp(sums.clip(-LARGEST_SUM, LARGEST_SUM))
    return grown if link == "exp" else grown / (1 + grown)


class Derivatives(NamedTuple):
    """Of each row's loss, in the neuron's weighted sum. Newton's method needs them."""

    mean: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray
    information: np.ndarray  # the curvature's mean over the targets that the row could have had


@dataclass(frozen=True)
class Objective:
    """Each file in `losses/` has one subclass. Its fields are the settings that it uses."""

    # A compiled (predicted, y, parameter, bend) → the loss, and its slope in `predicted`.
    formula: ClassVar[Any]
    metric: ClassVar[str]  # what users call `metric_factor` times the mean loss
    metric_factor: ClassVar[float] = 1
    link: ClassVar[str | None] = None  # the output activation that it needs
    is_probability: ClassVar[bool] = False  # whether that is what it predicts
    has_dispersion: ClassVar[bool] = True  # whether the mean leaves the noise's size open
    is_robust: ClassVar[bool] = False  # whether the target's scaling should ignore outliers
    has_kink: ClassVar[bool] = False  # whether its slope jumps at the minimum

    is_judged_by_mae: ClassVar[bool] = True  # whether a good fit also has a low typical error
    is_one_sided: ClassVar[bool] = False  # whether it aims off the middle of the targets

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def domain(self) -> tuple[float, float, str]:
        """The lowest and the highest target, and that in words."""
        return -np.inf, np.inf, "any number"

    @property
    def degree(self) -> float | None:
        """Scaling prediction and target by c scales the loss by c to this power, if by any."""
        return None

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """Of a target with this mean, but for a common factor."""
        return np.ones_like(mean)

    def derivatives(self, y: np.ndarray, sums: np.ndarray) -> Derivatives:
        """For the squared loss, and those with a `link`."""
        raise NotImplementedError

    @property
    def baseline(self) -> str:
        """`best_constant`, in words."""
        return "mean"

    def best_constant(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """For each target: where training starts, and what a model has to beat."""
        return weighted_mean(y, weights)

    def loss(self, unit: np.ndarray, spread: np.ndarray) -> Loss:
        """For targets that are counted in these units, and have this typical spread."""
        return Loss(LOSSES.index(self.name), 0.0, np.full(len(unit), NO_ROUNDING))
