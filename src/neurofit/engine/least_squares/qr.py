"""Least squares, step one: reduce any number of rows into one small triangular factor."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, Self

import numpy as np

from neurofit.engine.parallel.threads import in_parallel, spans

from .indicators import Indicators

_GRAM_CONDITION = 1e3  # the Gram matrix squares this; beyond it, too few digits are left
_CELLS_PER_BLOCK = 1 << 18
_MOST_TASKS = 32


@dataclass(frozen=True)
class Design:
    """A regression's rows, made a block at a time so that no full copy is ever held."""

    write_inputs: Callable[[np.ndarray, int], object]  # fills a block's first columns from a row on
    centres: np.ndarray  # what `write_inputs` has subtracted from each input
    y: np.ndarray
    y_centres: np.ndarray
    weights: np.ndarray | None
    has_intercept: bool
    n_jobs: int | None = 1
    order: Literal["C", "F"] = "C"  # of a block, as `write_inputs` likes it
    indicators: Indicators | None = None  # a quicker way to the Gram matrix
    # In place of the weights. It gets a block, its span and its rows' `active` indicators if those
    # are not in the block. It may change the targets.
    reweigh: Callable[[np.ndarray, slice, np.ndarray | None], np.ndarray] | None = None

    @property
    def n_terms(self) -> int:
        return len(self.centres) + self.has_intercept

    def block(self, span: slice, weighted: bool = True) -> np.ndarray:
        """[inputs, 1, targets], each row times the root of its weight."""
        block = np.empty((span.stop - span.start, self.n_terms + self.y.shape[1]), order=self.order)
        self.write_inputs(block, span.start)
        block[:, len(self.centres) : self.n_terms] = 1
        np.subtract(self.y[span], self.y_centres, out=block[:, self.n_terms :])
        if weighted and (weights := self._weights(block, span, None)) is not None:
            block *= np.sqrt(weights[:, np.newaxis])
        return block

    def gram(self) -> np.ndarray:
        """The sum of blockᵀ · block over all blocks."""

        def of_dense(span: slice) -> np.ndarray:
            block = self.block(span)
            return block.T @ block

        if (indicators := self.indicators) is None:
            return self.fold(of_dense, operator.add)

        def of_indicators(span: slice) -> np.ndarray:
            dense = indicators.others.block(span, weighted=False)
            active = indicators.active(span)
            weights = self._weights(dense, span, active)
            return indicators.gram(
                dense, active, np.ones(len(dense)) if weights is None else weights.copy()
            )

        return indicators.as_of_blocks(
            indicators.others.fold(of_indicators, operator.add), self.centres
        )

    def _weights(
        self, block: np.ndarray, span: slice, active: np.ndarray | None
    ) -> np.ndarray | None:
        if self.reweigh:
            return self.reweigh(block, span, active)
        return None if self.weights is None else self.weights[span]

    def fold[Result](
        self, of_span: Callable[[slice], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Merge the results of all blocks, in an order that the threads do not affect."""
        blocks = spans(len(self.y), max(self.n_terms, _CELLS_PER_BLOCK // self.n_terms))
        tasks = [blocks[span] for span in spans(len(blocks), 1 + len(blocks) // _MOST_TASKS)]

        def of_task(task: Iterable[slice]) -> Result:
            return reduce(merge, map(of_span, task))

        return reduce(merge, in_parallel(of_task, tasks, self.n_jobs))


@dataclass(frozen=True)
class QRFactor:
    """R with RᵀR = AᵀA, for A = [1, inputs − centres, targets − y_centres], weighted.

    It holds all that least squares needs of the rows. The factors of sets of rows merge.
    """

    r: np.ndarray
    centres: np.ndarray
    y_centres: np.ndarray
    has_intercept: bool
    n_rows: int
    weight: float

    @property
    def n_terms(self) -> int:
        return len(self.centres) + self.has_intercept

    def about(self, centres: np.ndarray, y_centres: np.ndarray) -> Self:
        """With other centres, which needs an intercept to take up the difference."""
        shifts = np.r_[self.centres - centres, self.y_centres - y_centres]
        if not shifts.any():
            return self
        r = self.r.copy()
        r[0, 1:] += r[0, 0] * shifts
        return replace(self, r=r, centres=centres, y_centres=y_centres)

    def of_target(self, place: int) -> Self:
        """As if the other targets had never been there."""
        r = triangular(self.r[:, np.r_[: self.n_terms, self.n_terms + place]])
        return replace(self, r=r, y_centres=self.y_centres[[place]])

    def of_inputs(self, places: list[int]) -> Self:
        """As if the other inputs had never been there."""
        first = int(self.has_intercept)
        columns = np.r_[:first, first + np.array(places, int), self.n_terms : self.r.shape[1]]
        return replace(self, r=triangular(self.r[:, columns]), centres=self.centres[places])


def merged_factors(factors: list[QRFactor]) -> QRFactor:
    first = factors[0]
    stacked = np.vstack([factor.about(first.centres, first.y_centres).r for factor in factors])
    n_rows, weight = sum(one.n_rows for one in factors), sum(one.weight for one in factors)
    return replace(first, r=triangular(stacked), n_rows=n_rows, weight=weight)


def term_order(design: Design | QRFactor, n_columns: int) -> np.ndarray:
    """The columns of a block in the factor's order, which has the intercept first."""
    n_inputs = len(design.centres)
    return np.r_[n_inputs : design.n_terms, :n_inputs, design.n_terms : n_columns]


def factorise(design: Design) -> QRFactor:
    n_rows, n_targets = design.y.shape
    order = term_order(design, design.n_terms + n_targets)

    def triangle(span: slice) -> np.ndarray:
        return triangular(design.block(span)[:, order])

    r = None
    if n_rows > max(2000, 2 * len(order)):  # the Gram matrix is several times quicker than QR
        r = _cholesky_if_safe(design.gram()[np.ix_(order, order)])
    if r is None:
        r = design.fold(triangle, _stack)
    weight = n_rows if design.weights is None else design.weights.sum()
    return QRFactor(
        r, design.centres, design.y_centres, design.has_intercept, n_rows, float(weight)
    )


def triangular(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _stack(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return triangular(np.vstack([upper, lower]))


def _cholesky_if_safe(gram: np.ndarray) -> np.ndarray | None:
    try:
        r = np.linalg.cholesky(gram, upper=True)
    except np.linalg.LinAlgError:
        return None
    inflation = np.diag(gram) * (triangular_inverse(r) ** 2).sum(axis=1)
    return r if inflation.max() < _GRAM_CONDITION**2 else None


def triangular_inverse(r: np.ndarray) -> np.ndarray:
    """By halves, which takes an eighth of the work of a general inverse."""
    if (half := len(r) // 2) < 32:
        return np.linalg.inv(r)
    top = triangular_inverse(r[:half, :half])
    bottom = triangular_inverse(r[half:, half:])
    return np.block(
        [[top, -top @ r[:half, half:] @ bottom], [np.zeros((len(bottom), half)), bottom]]
    )
