"""How far predictions are from the truth."""

import numpy as np

from neurofit.engine.nn.blank_targets import weighted_mean


def error_figures(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """`mse`, `rmse`, `mae` and `r2` of rows × targets. Targets count alike, as in scikit-learn."""
    errors = predicted - truth
    offsets = truth - np.nan_to_num(truth[0])
    offsets = offsets - weighted_mean(offsets, weights)
    means = (weighted_mean(values, weights) for values in (errors**2, abs(errors), offsets**2))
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
