"""Rows to learn from, and their losses."""

from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.compile import inline, kernel

from .losses import loss_and_slope
from .objective import Loss, Objective


class Examples(NamedTuple):
    """C-ordered, and in the network's precision."""

    X: np.ndarray
    y: np.ndarray  # rows × targets
    weights: np.ndarray  # one per row, or empty when all are 1

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        return self.weights[rows] if len(self.weights) else np.ones(len(rows))

    def best_constant(self, objective: Objective) -> np.ndarray:
        return objective.best_constant(self.y, self.weights if len(self.weights) else None)


@inline
def row_weight(data: Examples, row: Any) -> float:
    return np.float64(data.weights[row]) if len(data.weights) else 1.0


def row_losses(loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each row's loss times its weight."""
    out = np.zeros(len(rows))
    _add_losses(loss, data, rows, predicted, out)
    return out


def summed_loss(loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray) -> float:
    return float(row_losses(loss, data, rows, predicted).sum())


@kernel
def _add_losses(
    loss: Loss, data: Examples, rows: np.ndarray, predicted: np.ndarray, out: np.ndarray
) -> None:
    for r in range(len(rows)):
        for k in range(predicted.shape[1]):
            value, _ = loss_and_slope(loss, k, predicted[r, k], data.y[rows[r], k])
            out[r] += row_weight(data, rows[r]) * value
