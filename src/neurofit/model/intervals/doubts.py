"""Doubts: ways in which a row can be unlike the rows that the intervals were calibrated on.

Each adds an error of its own to the rows that it applies to, with a standard deviation for each
target in `sizes`.
"""

from dataclasses import dataclass

import numpy as np

from neurofit.tables.splits import fingerprints, is_among


@dataclass(frozen=True)
class ColumnDoubts:
    """Columns × targets, for a cell that is blank, an unseen label, or out of range."""

    blank: np.ndarray
    unseen: np.ndarray
    outside: np.ndarray  # for each width of the training range by which it lies outside


@dataclass(frozen=True)
class NewGroup:
    """No training row has these values in these columns. With no columns, that goes for all."""

    places: np.ndarray
    known: np.ndarray  # the training rows' fingerprints of those columns, sorted
    sizes: np.ndarray
    is_noted: bool  # whether it is large enough to tell of
    note = "no related row in training"

    def degrees(self, values: np.ndarray) -> np.ndarray:
        """How many times its size each row gets."""
        if not len(self.places):
            return np.ones(len(values))
        return 1.0 * ~is_among(fingerprints(values[:, self.places]), self.known)


@dataclass(frozen=True)
class LaterTime:
    """The row's time, a weighted sum of these columns, is past the last in training. With no
    columns, every row is taken to be later."""

    places: np.ndarray
    steps: np.ndarray
    last: float
    horizon: float  # how far ahead the size was measured; beyond that, it grows in proportion
    sizes: np.ndarray
    is_noted: bool
    note = "later than all training rows"

    def degrees(self, values: np.ndarray) -> np.ndarray:
        if not len(self.places):
            return np.ones(len(values))
        ahead = np.nan_to_num(values[:, self.places] @ self.steps - self.last)
        return np.where(ahead > 0, np.maximum(1, ahead / self.horizon), 0)


def small_sample_factor(n_draws: float) -> float:
    """The factor on a size that was measured on so few groups or periods: about Student's t
    over z, at the 90% level."""
    return 1 + 1.2 / max(n_draws, 1)
