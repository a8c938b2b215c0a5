"""How far predictions are from the truth."""

import numpy as np


def error_figures(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """`mse`, `rmse`, `mae` and `r2` of rows × targets. Targets count alike, as in scikit-learn."""
    errors = predicted - truth
    squared = np.average(errors**2, axis=0, weights=weights)
    offsets = truth - truth[0]
    offsets = offsets - np.average(offsets, axis=0, weights=weights)
    variance = np.average(offsets**2, axis=0, weights=weights)
    r2 = np.where(variance > 0, 1 - squared / np.where(variance > 0, variance, 1), squared == 0)
    return {
        "mse": float(squared.mean()),
        "rmse": float(np.sqrt(squared).mean()),
        "mae": float(np.average(np.abs(errors), axis=0, weights=weights).mean()),
        "r2": float(r2.mean()) if len(truth) > 1 else float("nan"),
    }
