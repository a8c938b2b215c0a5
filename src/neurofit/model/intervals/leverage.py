"""Leverage: how much less sure a neuron is of a row that lies far from its training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_CORRELATED = 64  # with more features, each counts by itself, for speed
_RIDGE = 1e-6


@dataclass(frozen=True)
class Leverage:
    """h = 1/n + |(x − centre) @ root|², where a `root` of one row stands for a diagonal."""

    centre: np.ndarray
    root: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, X: np.ndarray, n_rows: int) -> Self:
        """X is a sample of the features of the `n_rows` training rows."""
        centre = X.mean(axis=0)
        offsets = X - centre
        deviations = np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / len(X))
        varies = deviations > 1e-12 * np.abs(centre)
        root = np.where(varies, 1 / np.where(varies, deviations, 1), 0)[np.newaxis]
        if 1 < X.shape[1] <= min(_MOST_CORRELATED, len(X) - 2):
            offsets *= root
            variances, directions = np.linalg.eigh(offsets.T @ offsets / len(X))
            # The neuron has no weight in a direction in which the rows never differ.
            root = (
                root.T
                * directions
                * np.where(variances > 1e-10, np.abs(variances + _RIDGE**2) ** -0.5, 0)
            )
        return cls(centre, root / np.sqrt(n_rows), n_rows)

    def inflation(self, X: np.ndarray, are_left_out: bool = False) -> np.ndarray:
        """The factor on each row's error. Training rows `are_left_out` of the fit in turn."""
        offsets = X - self.centre
        whitened = offsets * self.root if len(self.root) == 1 else offsets @ self.root
        leverage = 1 / self.n_rows + np.einsum("ij,ij->i", whitened, whitened)
        if are_left_out and len(self.root) == len(self.centre):
            return 1 / np.sqrt(1 - np.minimum(leverage, 0.99))
        return np.sqrt(1 + leverage)
