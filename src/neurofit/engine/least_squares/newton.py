"""Newton's method for a neuron with a link. Each step is weighted least squares (IRLS).

Near the weighted sums η, a row's loss is a parabola with its lowest point at η − slope / curvature.
Least squares on those points, with the curvatures as weights, minimises the parabolas' sum.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neurofit.engine.nn.examples import Examples, summed_loss
from neurofit.engine.nn.objective import Derivatives, Objective
from neurofit.engine.parallel.threads import spans

from .qr import Design, QRFactor, factorise, merged_factors, term_order
from .solve import Solution

_BLOCK_ROWS = 4096


class Parabolas(NamedTuple):
    factor: QRFactor
    loss: float
    pearson: float  # Σ (y − mean)² / variance


def merged_parabolas(parts: list[Parabolas]) -> Parabolas:
    factors, losses, pearsons = zip(*parts, strict=True)
    return Parabolas(merged_factors(list(factors)), sum(losses), sum(pearsons))


@dataclass(frozen=True)
class Point:
    """One target's coefficients, and the loss that is looked at there."""

    objective: Objective
    coefficients: np.ndarray
    intercept: float

    def parabolas(self, design: Design, is_expected: bool = False) -> Parabolas:
        """If it `is_expected`, with Fisher's information in place of the curvature."""
        totals, loss = {}, self.objective.loss(np.ones(1), np.ones(1))

        def reweigh(block: np.ndarray, span: slice, active: np.ndarray | None) -> np.ndarray:
            y, weights = block[:, -1].copy(), _weights(design, span)
            sums, at = self._derivatives(design, block, active)
            rows = Examples(np.zeros((0, 0)), y[:, np.newaxis], weights)
            summed = summed_loss(loss, rows, np.arange(len(y)), at.mean[:, np.newaxis])
            totals[span.start] = summed, weights @ (at.slope**2 / at.information)
            curvature = np.maximum(at.information if is_expected else at.curvature, 1e-200)
            block[:, -1] = sums - at.slope / curvature
            return weights * curvature

        factor = factorise(replace(design, reweigh=reweigh))
        return Parabolas(factor, *np.sum([totals[start] for start in sorted(totals)], axis=0))

    def scatter(self, design: Design) -> np.ndarray:
        """Σ g·gᵀ over the rows' gradients g, in the factor's order of terms."""

        def reweigh(block: np.ndarray, span: slice, active: np.ndarray | None) -> np.ndarray:
            return (_weights(design, span) * self._derivatives(design, block, active)[1].slope) ** 2

        order = term_order(design, design.n_terms)
        return replace(design, reweigh=reweigh).gram()[np.ix_(order, order)]

    def gradients_by_group(self, design: Design, groups: np.ndarray, n_groups: int) -> np.ndarray:
        sums = np.zeros((n_groups, design.n_terms))
        for span in spans(len(groups), _BLOCK_ROWS):
            block = design.block(span, weighted=False)
            slopes = _weights(design, span) * self._derivatives(design, block)[1].slope
            np.add.at(sums, groups[span], block[:, :-1] * slopes[:, np.newaxis])
        return sums[:, term_order(design, design.n_terms)]

    def left_out_means(self, design: Design, solution: Solution) -> np.ndarray:
        """Each row's prediction after one Newton step away from it, as if it had been left out."""
        block = design.block(span := slice(0, len(design.y)), weighted=False)
        (sums, at) = self._derivatives(design, block)
        weights = _weights(design, span)
        whitened = block[:, term_order(design, design.n_terms)] @ solution.root
        reach = weights * np.einsum("ij,ij->i", whitened, whitened)
        shifts = at.slope * reach / np.maximum(1 - reach * at.curvature, 0.01)
        return self.objective.derivatives(block[:, -1], sums + shifts.clip(-3, 3)).mean

    def _derivatives(
        self, design: Design, block: np.ndarray, active: np.ndarray | None = None
    ) -> tuple[np.ndarray, Derivatives]:
        """The rows' weighted sums, and the loss's derivatives there."""
        in_block = np.ones(len(self.coefficients), bool)
        sums = self.intercept
        if design.indicators and active is not None:
            in_block = ~design.indicators.is_indicator
            sums += np.append(self.coefficients[~in_block], 0)[active] @ np.ones(active.shape[1])
        own = self.coefficients[in_block]
        sums = sums + block[:, : len(own)] @ own + design.centres[in_block] @ own
        return sums, self.objective.derivatives(block[:, -1], sums)


def _weights(design: Design, span: slice) -> np.ndarray:
    return (
        np.ones(span.stop - span.start) if design.weights is None else design.weights[span].copy()
    )
