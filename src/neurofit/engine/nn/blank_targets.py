"""Means and quantiles of targets, of which some may be blank in a row."""

from collections.abc import Callable
from typing import Any

import numpy as np


def weighted_mean(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Of each column, over the cells that are not blank."""
    return _by_target(
        lambda own, own_weights: np.average(own, axis=0, weights=own_weights), y, weights
    )


def weighted_quantile(y: np.ndarray, quantile: Any, weights: np.ndarray | None) -> np.ndarray:
    """Of each column, over the cells that are not blank."""

    def of_known(own: np.ndarray, own_weights: np.ndarray | None) -> np.ndarray:
        return np.quantile(own, quantile, axis=0, method="inverted_cdf", weights=own_weights)

    return _by_target(of_known, y, weights)


def _by_target(
    statistic: Callable[..., np.ndarray], y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """`statistic(y, weights)`, where each target may have blanks of its own."""
    is_known = ~np.isnan(y)
    if is_known.all():
        return statistic(y, weights)
    return np.concatenate(
        [
            statistic(y[rows, k : k + 1], None if weights is None else weights[rows])
            if rows.any()
            else np.nan * statistic(np.zeros((1, 1)), None)
            for k, rows in enumerate(is_known.T)
        ],
        axis=-1,
    )
