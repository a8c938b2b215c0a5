"""Least squares, step three: recover the digits that an ill-conditioned problem loses.

The residuals, and their products with the inputs, are taken in double-double arithmetic: each
number is a float and the rounding error that it leaves (Dekker, 1971).
"""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from neurofit.engine.parallel.partitions import Partitions

from .qr import Design, QRFactor
from .solve import Solution

# How far rounding errors may grow: to leave 13 digits, or 8 where a further pass costs seconds.
_TOLERATED_GROWTH, _TOLERATED_IF_LARGE, _LARGE_CELLS = 200, 1e8, 100_000
_MOST_STEPS = 8
_SPLITTER = 2.0**27 + 1

type Pair = tuple[np.ndarray, np.ndarray]


def needs_refinement(factor: QRFactor, solution: Solution) -> bool:
    if not len(solution.kept):
        return False
    lengths = np.linalg.norm(factor.r[:, : factor.n_terms], axis=0)
    # The largest variance inflation factor is about the square of the condition number.
    growth = ((lengths[:, np.newaxis] * solution.root) ** 2).sum(axis=1).max()
    is_large = factor.n_rows * factor.n_terms > _LARGE_CELLS
    tolerated = _TOLERATED_IF_LARGE if is_large else _TOLERATED_GROWTH
    if factor.has_intercept:  # the intercept is a difference, and may be a small one
        parts = np.abs(factor.y_centres) + np.abs(factor.centres) @ np.abs(solution.coefficients)
        return bool((growth * parts > tolerated * np.abs(solution.intercepts)).any())
    return bool(growth > tolerated)


def refine(
    raw: Partitions[Design], factor: QRFactor, solution: Solution
) -> tuple[Solution, np.ndarray]:
    """Correct the solution until it stops moving; `raw` has nothing subtracted from its inputs.

    Also gives the residual sum of squares of each target.
    """
    previous = np.inf
    for _ in range(_MOST_STEPS):
        fits = [_pull(raw, factor, solution, target) for target in range(len(factor.y_centres))]
        pulls, squares = (np.array(part) for part in zip(*fits, strict=True))
        whitened = solution.root.T @ pulls.T
        size = float(np.linalg.norm(whitened))
        if not 1e-30 * np.linalg.norm(factor.r[:, factor.n_terms :]) < size < previous / 2:
            break
        solution = solution.with_step(factor, solution.root @ whitened)
        previous = size
        if not needs_refinement(factor, replace(solution, root=solution.root * 1e-3)):
            break  # so well conditioned that one step is enough
    return solution, squares


def _pull(
    raw: Partitions[Design], factor: QRFactor, solution: Solution, target: int
) -> tuple[np.ndarray, float]:
    """Σ weight · residual · centred term, for each term; and Σ weight · residual²."""
    high, low = raw.fold(partial(_raw_pull, solution, target), partial(reduce, _add))
    shifts = _times((high[:1], low[:1]), -factor.centres)
    centred = _add((high[1:-1], low[1:-1]), shifts)[0]
    return np.r_[high[: factor.has_intercept], centred], high[-1]


def _raw_pull(solution: Solution, target: int, raw: Design) -> Pair:
    """Σ weight · residual · [1, inputs, residual]."""
    slopes = solution.coefficients[:, target, np.newaxis]

    def of_span(span: slice) -> Pair:
        x = np.ascontiguousarray(raw.block(span, weighted=False)[:, : len(slopes)].T)
        ends = _two_sum(raw.y[span, target], -solution.intercepts[target])
        residual = _add(ends, _total(_two_product(x, -slopes)))
        weighted = residual if raw.weights is None else _times(residual, raw.weights[span])
        ones = np.ones((1, x.shape[1]))
        high, low = _times(weighted, np.vstack([ones, x, residual[0]]))
        return _total((high.T, low.T))

    return raw.fold(of_span, _add)


def _two_sum(a: Any, b: Any) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _halves(a: np.ndarray) -> Pair:
    """Two floats of 26 bits each, whose products are exact."""
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


def _two_product(a: np.ndarray, b: np.ndarray) -> Pair:
    (a_high, a_low) = _halves(a)
    (b_high, b_low) = _halves(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _add(a: Pair, b: Pair) -> Pair:
    total, error = _two_sum(a[0], b[0])
    return _two_sum(total, error + a[1] + b[1])


def _times(a: Pair, b: np.ndarray) -> Pair:
    product, error = _two_product(a[0], b)
    return product, error + a[1] * b


def _total(terms: Pair) -> Pair:
    """The sum along the first axis, by adding halves."""
    high, low = terms
    while len(high) > 1:
        half = len(high) // 2
        first, second = slice(half), slice(half, 2 * half)
        summed = _add((high[first], low[first]), (high[second], low[second]))
        high, low = (
            np.concatenate([s, part[2 * half :]])
            for s, part in zip(summed, (high, low), strict=True)
        )
    return high[0], low[0]
