"""Least squares, step four: standard errors and leave-one-out residuals."""

import operator

import numpy as np

from .exact import Solution
from .factor import Design, Factor, term_order

_FULL_LEVERAGE = 1 - 1e-8  # such a row is fitted exactly, whatever its target is


def residual_squares(factor: Factor, solution: Solution) -> np.ndarray:
    """Each target's weighted sum of squared residuals."""
    step = _centred_coefficients(factor, solution)
    return ((factor.r[:, factor.n_terms :] - factor.r[:, : factor.n_terms] @ step) ** 2).sum(axis=0)


def classical_errors(factor: Factor, solution: Solution, squares: np.ndarray) -> np.ndarray:
    """Standard errors, terms × targets, if the noise is the same for every row."""
    variance = squares / (factor.n_rows - len(solution.kept))
    return np.sqrt(np.outer((_uncentred_root(factor, solution) ** 2).sum(axis=1), variance))


def hc3_errors(design: Design, factor: Factor, solution: Solution) -> np.ndarray | None:
    """Standard errors that allow unequal noise (MacKinnon and White, 1985), where they exist."""
    to_terms = _uncentred_root(factor, solution)
    block_map = _BlockMap(factor, solution)

    def of_span(span: slice) -> np.ndarray:
        whitened, residuals = block_map(design.block(span))
        scores = (whitened * residual[:, np.newaxis] for residual in residuals.T)
        return np.array([score.T @ score for score in scores])

    variances = ((to_terms @ design.fold(of_span, operator.add)) * to_terms).sum(axis=2).T
    return np.sqrt(variances) if np.isfinite(variances).all() else None


def left_out_residuals(design: Design, factor: Factor, solution: Solution) -> np.ndarray:
    """What each of the design's rows would be missed by, had it been left out of the factor."""
    residuals = _BlockMap(factor, solution)(design.block(slice(0, len(design.y))))[1]
    return residuals if design.weights is None else residuals / np.sqrt(design.weights[:, None])


class _BlockMap:
    """From a block to its whitened terms and its leave-one-out residuals."""

    def __init__(self, factor: Factor, solution: Solution) -> None:
        step = _centred_coefficients(factor, solution)
        in_block = np.argsort(term_order(factor, factor.n_terms))
        self.root, self.step = solution.root[in_block], step[in_block]

    def __call__(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms, targets = block[:, : len(self.root)], block[:, len(self.root) :]
        whitened = terms @ self.root
        leverage = np.einsum("ij,ij->i", whitened, whitened)
        freedom = np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan)
        return whitened, (targets - terms @ self.step) / freedom[:, np.newaxis]


def _centred_coefficients(factor: Factor, solution: Solution) -> np.ndarray:
    if not factor.has_intercept:
        return solution.coefficients
    at_centre = solution.intercepts - factor.y_centres + factor.centres @ solution.coefficients
    return np.vstack([at_centre, solution.coefficients])


def _uncentred_root(factor: Factor, solution: Solution) -> np.ndarray:
    root = solution.root.copy()
    if factor.has_intercept:
        root[0] -= factor.centres @ root[1:]
    return root
