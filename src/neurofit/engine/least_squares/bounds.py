"""Least squares in which some coefficients must have a given sign."""

from dataclasses import replace

import numpy as np

from .qr import QRFactor
from .solve import Solution


def pulls_to_bounds(covariance: np.ndarray, free: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Lagrange multipliers, which are 0 for a coefficient that is not held at its bound.

    `free` has the bounded coefficients as they are without bounds, and `covariance` their block of
    the inverse Gram matrix C. The best solution within the bounds lies C · pulls from the free one.
    """
    if (signs * free >= 0).all():
        return np.zeros(len(free))
    from scipy.optimize import nnls  # slow to import

    sizes = signs * np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), 1))
    variances, directions = np.linalg.eigh(covariance / np.outer(sizes, sizes))
    roots = np.sqrt(variances[is_kept := variances > 1e-14])
    directions = directions[:, is_kept]
    return nnls((directions * roots).T, -(free / sizes) @ directions / roots)[0] / sizes


def within_bounds(
    factor: QRFactor, free: Solution, signs: np.ndarray
) -> tuple[Solution, list[int]]:
    """For one target. Also gives the inputs whose coefficients are held at 0."""
    bounded = np.flatnonzero(signs)
    own = free.root[bounded + factor.has_intercept]
    pulls = pulls_to_bounds(own @ own.T, free.coefficients[bounded, 0], signs[bounded])
    if not pulls.any():
        return free, []
    solution = free.with_step(factor, free.root @ (pulls @ own)[:, np.newaxis])
    solution.coefficients[bounded[pulls != 0]] = 0
    solution.coefficients[signs * solution.coefficients[:, 0] < 0] = 0  # by rounding
    held = np.linalg.qr(own[pulls != 0].T)[0]
    return replace(solution, root=free.root - free.root @ held @ held.T), bounded[
        pulls != 0
    ].tolist()
