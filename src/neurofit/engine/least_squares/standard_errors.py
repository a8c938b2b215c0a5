"""Least squares, step four: standard errors and leave-one-out residuals."""

import operator
from collections.abc import Sequence
from functools import partial

import numpy as np

from neurofit.engine.parallel.partitions import Partitions, added

from .qr import Design, QRFactor, term_order
from .solve import Solution

_FULL_LEVERAGE = 1 - 1e-8  # such a row is fitted exactly, whatever its target is


def residual_squares(factor: QRFactor, solution: Solution) -> np.ndarray:
    """Each target's weighted sum of squared residuals."""
    step = _centred_coefficients(factor, solution)
    return ((factor.r[:, factor.n_terms :] - factor.r[:, : factor.n_terms] @ step) ** 2).sum(axis=0)


def errors_of(factor: QRFactor, roots: Sequence[np.ndarray]) -> np.ndarray:
    """Standard errors, terms × targets, from roots of the centred terms' covariances."""
    return np.column_stack([np.linalg.norm(_uncentred(factor, root), axis=1) for root in roots])


def hc3_errors(
    designs: Partitions[Design], factor: QRFactor, solution: Solution
) -> np.ndarray | None:
    """Standard errors that allow unequal noise (MacKinnon and White, 1985), where they exist."""
    to_terms = _uncentred(factor, solution.root)
    scatter = designs.fold(partial(_scatter_of_scores, _BlockMap(factor, solution)), added)
    variances = ((to_terms @ scatter) * to_terms).sum(axis=2).T
    return np.sqrt(variances) if np.isfinite(variances).all() else None


def _scatter_of_scores(block_map: _BlockMap, design: Design) -> np.ndarray:
    def of_span(span: slice) -> np.ndarray:
        whitened, residuals = block_map(design.block(span))
        scores = (whitened * residual for residual in residuals)
        return np.array([score @ score.T for score in scores])

    return design.fold(of_span, operator.add)


def left_out_residuals(design: Design, factor: QRFactor, solution: Solution) -> np.ndarray:
    """What each of the design's rows would be missed by, had it been left out of the factor."""
    residuals = _BlockMap(factor, solution)(design.block(slice(0, len(design.y))))[1].T
    return residuals if design.weights is None else residuals / np.sqrt(design.weights[:, None])


class _BlockMap:
    """From a block to its whitened terms and its leave-one-out residuals, each with the rows
    along the last axis, where NumPy is quickest."""

    def __init__(self, factor: QRFactor, solution: Solution) -> None:
        step = _centred_coefficients(factor, solution)
        in_block = np.argsort(term_order(factor, factor.n_terms))
        self.rank = solution.root.shape[1]
        targets = np.eye(step.shape[1])
        to_whitened = np.pad(solution.root[in_block], [(0, len(targets)), (0, 0)])
        self.matrix = np.vstack([to_whitened.T, np.hstack([-step[in_block].T, targets])])

    def __call__(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mapped = self.matrix @ block.T
        whitened, residuals = mapped[: self.rank], mapped[self.rank :]
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        return whitened, residuals / np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan)


def _centred_coefficients(factor: QRFactor, solution: Solution) -> np.ndarray:
    if not factor.has_intercept:
        return solution.coefficients
    at_centre = solution.intercepts - factor.y_centres + factor.centres @ solution.coefficients
    return np.vstack([at_centre, solution.coefficients])


def _uncentred(factor: QRFactor, root: np.ndarray) -> np.ndarray:
    root = root.copy()
    if factor.has_intercept:
        root[0] -= factor.centres @ root[1:]
    return root
