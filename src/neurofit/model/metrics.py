"""How far predictions are from the truth."""

import numpy as np


def error_figures(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """`mse`, `rmse`, `mae` and `r2` of rows × targets. Targets count alike, as in scikit-learn."""
    errors = predicted - truth
    offsets = truth - truth[0]
    offsets = offsets - np.average(offsets, axis=0, weights=weights)
    means = (
        np.average(part, axis=0, weights=weights) for part in (errors**2, abs(errors), offsets**2)
    )
    return figures_from_means(*means) | ({} if len(truth) > 1 else {"r2": float("nan")})


def figures_from_means(
    squared: np.ndarray, absolute: np.ndarray, variance: np.ndarray
) -> dict[str, float]:
    """From each target's mean squared error, mean absolute error and variance."""
    r2 = np.where(variance > 0, 1 - squared / np.where(variance > 0, variance, 1), squared == 0)
    return {
        "mse": float(squared.mean()),
        "rmse": float(np.sqrt(squared).mean()),
        "mae": float(absolute.mean()),
        "r2": float(r2.mean()),
    }
