"""Ridge regression on a sparse matrix, by conjugate gradients, for many systems at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

_MOST_STEPS = 1000


def conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray],
    right: np.ndarray,
    diagonal: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The x with `times(x)` = `right`, where each column is a positive definite system of its own.

    SciPy's solver takes one column at a time, and so would read the matrix once for each.
    """

    def dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", one, other) + 1e-30

    x, residual = np.zeros_like(right), right.copy()
    direction = residual / diagonal
    size = first_size = dots(residual, direction)
    for _ in range(_MOST_STEPS):
        if (size <= tolerance**2 * first_size + 2e-30).all():
            break
        image = times(direction)
        step = size / dots(direction, image)
        x += step * direction
        residual -= step * image
        scaled = residual / diagonal
        size, earlier = dots(residual, scaled), size
        direction *= size / earlier
        direction += scaled
    return x


def sparse_ridge(
    A: Any, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each column of `weights`, the w with the least Σ weight·(A·w − y)² + penalty·w²."""
    y, weights, penalties = (one.astype(A.dtype) for one in (y, weights, penalties))
    return conjugate_gradients(
        lambda w: A.T @ (weights * (A @ w)) + penalties * w,
        A.T @ (weights * y),
        A.power(2).T @ weights + penalties,
        tolerance,
    )
