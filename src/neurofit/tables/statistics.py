"""Weighted means, spreads and ranges of columns that may have gaps."""

from dataclasses import dataclass

import numpy as np

from ..engine.compiled import kernel
from ..engine.threads import in_parallel, spans

LARGEST_VALUE = 1e100  # sums of squares must stay finite
_BLOCK_ROWS = 256
_CELLS_PER_TASK = 1 << 20


@dataclass(frozen=True)
class Statistics:
    """One entry per column, over the cells that are not missing."""

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray
    n_missing: np.ndarray

    @property
    def deviation(self) -> np.ndarray:
        span = np.maximum(self.high - self.low, 0)
        return np.where((self.variance > 0) & (span > 0), np.sqrt(self.variance), span)


def summarise(values: np.ndarray, weights: np.ndarray | None, n_jobs: int | None = 1) -> Statistics:
    values = read_only(values)
    row_weights = read_only(np.empty(0) if weights is None else weights)

    def of_span(span: slice) -> np.ndarray:
        blocks = np.empty((-(-(span.stop - span.start) // _BLOCK_ROWS), 6, values.shape[1]))
        _summarise_blocks(values, row_weights, span.start, span.stop, blocks)
        return _merge(blocks)

    parts = list(in_parallel(of_span, tasks(values), n_jobs))
    return Statistics(*(parts[0] if len(parts) == 1 else _merge(np.array(parts))))


def tasks(values: np.ndarray) -> list[slice]:
    """Spans of rows, each worth handing to a thread."""
    return spans(len(values), max(_BLOCK_ROWS, _CELLS_PER_TASK // max(1, values.shape[1])))


def read_only(array: np.ndarray) -> np.ndarray:
    """Kernels are compiled anew for a read-only array, so they are always given one."""
    view = array.view()
    view.flags.writeable = False
    return view


def _merge(parts: np.ndarray) -> np.ndarray:
    """Combine the statistics of sets of rows (Chan, Golub and LeVeque)."""
    if len(parts) == 1:
        return parts[0]
    weights, means, variances, lows, highs, n_missing = parts.transpose(1, 0, 2)
    weight = weights.sum(axis=0)
    with np.errstate(all="ignore"):  # infinite values are refused by the caller
        shares = weights / np.where(weight > 0, weight, 1)
        pivot = np.take_along_axis(means, shares.argmax(axis=0)[np.newaxis], axis=0)[0]
        mean = pivot + (shares * (means - pivot)).sum(axis=0)
        variance = (shares * (variances + (means - mean) ** 2)).sum(axis=0)
    return np.array([weight, mean, variance, lows.min(0), highs.max(0), n_missing.sum(0)])


@kernel
def _summarise_blocks(
    values: np.ndarray, weights: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    for block in range(len(out)):
        first = start + block * _BLOCK_ROWS
        rows = range(np.uint64(first), np.uint64(min(first + _BLOCK_ROWS, stop)))
        for j in range(np.uint64(values.shape[1])):
            # Sums are taken from the block's first value, so a large offset costs no digits.
            pivot = 0.0
            for i in rows:
                if not np.isnan(values[i, j]):
                    pivot = np.float64(values[i, j])
                    break
            weight = summed = squares = n_missing = 0.0
            low, high = np.inf, -np.inf
            for i in rows:
                value, share = np.float64(values[i, j]), weights[i] if len(weights) else 1.0
                if np.isnan(value):
                    n_missing += 1
                    continue
                weight += share
                summed += share * (value - pivot)
                squares += share * (value - pivot) ** 2
                low, high = value if value < low else low, value if value > high else high
            shift = summed / weight if weight else 0.0
            variance = max(0.0, squares / weight - shift**2) if weight else 0.0
            out[block, 0, j], out[block, 1, j], out[block, 2, j] = weight, pivot + shift, variance
            out[block, 3, j], out[block, 4, j], out[block, 5, j] = low, high, n_missing
