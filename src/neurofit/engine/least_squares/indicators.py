"""Sums of squares and products for a design whose inputs are mostly indicators of labels.

A row has at most one indicator of each label, so their products are a few additions, where a dense
matrix would multiply all the zeros too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from neurofit.engine.jit.compile import kernel
from neurofit.engine.jit.simd import lanes, load, load_padded, padded, store

if TYPE_CHECKING:
    from .qr import Design


@dataclass(frozen=True)
class Indicators:
    others: Design  # of the inputs that are no indicators, with an intercept
    is_indicator: np.ndarray  # for each input
    read_codes: Callable[[slice], np.ndarray]  # rows × labels, with NaN for a blank
    starts: np.ndarray  # where each label's codes begin in `places`, and then their end
    # For each code, and last for a blank: its number among the indicators, or else their count.
    places: np.ndarray

    def active(self, span: slice) -> np.ndarray:
        """Rows × labels: the indicators that are 1."""
        codes = np.ascontiguousarray(self.read_codes(span), float)
        _look_up(codes, self.starts, self.places, out := np.empty(codes.shape, np.uint32))
        return out

    def gram(self, dense: np.ndarray, active: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of [a block of the others, the indicators as 0 or 1]."""
        size = int(self.is_indicator.sum())
        weighted = dense * weights[:, np.newaxis]
        with_dense = np.zeros((size + 1, padded(dense.shape[1], float)))
        with_own = np.zeros((size + 1, size + 1))
        _add_products(weighted, active, weights, with_dense, with_own)
        crossed = with_dense[:-1, : dense.shape[1]]
        with_own += np.tril(with_own, -1).T
        return np.block([[weighted.T @ dense, crossed.T], [crossed, with_own[:-1, :-1]]])

    def as_of_blocks(self, gram: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """In the order of the whole design's blocks, and with the indicators centred."""
        n_inputs, n_others = len(centres), len(self.others.centres)
        ends = np.arange(n_inputs, len(gram))  # the intercept and the targets
        order = np.argsort(
            np.r_[np.flatnonzero(~self.is_indicator), ends, np.flatnonzero(self.is_indicator)]
        )
        shifts = np.pad(centres * self.is_indicator, (0, len(ends)))
        totals = gram[n_others, order]
        gram = gram[np.ix_(order, order)]
        return (
            gram - np.outer(shifts, totals) - np.outer(totals - shifts * totals[n_inputs], shifts)
        )


@kernel
def _look_up(codes: np.ndarray, starts: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for r in range(len(codes)):
        for j in range(codes.shape[1]):
            out[r, j] = places[
                starts[j] + int(codes[r, j]) if codes[r, j] >= 0 else starts[j + 1] - 1
            ]


@kernel
def _add_products(
    weighted: np.ndarray,
    active: np.ndarray,
    weights: np.ndarray,
    with_dense: np.ndarray,
    with_own: np.ndarray,
) -> None:
    """`with_own` gets its lower triangle, since a later label's indicators come later."""
    for r in range(len(weighted)):
        row, own = weighted[r], active[r]
        for j in range(len(own)):
            sums = with_dense[own[j]]
            for k in range(0, len(row), lanes(row)):
                store(sums, k, load(sums, k) + load_padded(row, k))
            for k in range(j + 1):
                with_own[own[j], own[k]] += weights[r]
