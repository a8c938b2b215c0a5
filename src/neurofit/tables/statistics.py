"""Weighted means, spreads and ranges of columns that may have gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from neurofit.engine.jit.compile import kernel
from neurofit.engine.jit.matmul import matrix
from neurofit.engine.jit.simd import lanes, load_padded, padded, prefetch, splat, store
from neurofit.engine.parallel.threads import in_parallel, spans

LARGEST_VALUE = 1e100  # sums of squares must stay finite
_BLOCK_ROWS = 256
_LONG_COLUMN = 1 << 16
_CELLS_PER_TASK = 1 << 19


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

    def take(self, places: Sequence[int]) -> Statistics:
        return Statistics(*self.stacked()[:, places])

    def stacked(self) -> np.ndarray:
        return np.array(list(vars(self).values()))


def merged_statistics(parts: Sequence[Statistics]) -> Statistics:
    """Of the same columns in several sets of rows."""
    return Statistics(*_merge(np.array([part.stacked() for part in parts])))


def summarise(values: np.ndarray, weights: np.ndarray | None, n_jobs: int | None = 1) -> Statistics:
    if weights is None and values.strides[0] == values.itemsize and len(values) >= _LONG_COLUMN:
        return Statistics(*np.array(list(in_parallel(_of_column, list(values.T), n_jobs))).T)
    parts = in_parallel(partial(_of_rows, values, weights), tasks(values), n_jobs)
    return Statistics(*_merge(np.array(list(parts))))


def _of_rows(values: np.ndarray, weights: np.ndarray | None, span: slice) -> np.ndarray:
    rows = float_rows(values[span])
    blocks = np.empty((-(-len(rows) // _BLOCK_ROWS), 6, padded(values.shape[1], float)))
    _summarise_blocks(rows, read_only(np.empty(0) if weights is None else weights[span]), blocks)
    return _merge(blocks[:, :, : values.shape[1]])


def _of_column(column: np.ndarray) -> np.ndarray:
    """A column that lies together in memory is read where it is, as a matrix one vector wide."""
    width = padded(1, float)
    body, tail = np.split(column, [len(column) // width * width])
    matrices = [body.reshape(-1, width), tail[np.newaxis]]
    by_lane = np.hstack([_of_rows(matrix, None, slice(None)) for matrix in matrices if matrix.size])
    return _merge(by_lane.T[:, :, np.newaxis])[:, 0]


def ridge_residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What a lightly penalised line through standardised columns leaves of y."""
    return y - X @ np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ y)


def float_rows(values: np.ndarray) -> np.ndarray:
    """Rows in the one form that kernels take tables in, so that each is compiled only once."""
    return read_only(np.ascontiguousarray(values, float))


def tasks(values: np.ndarray) -> list[slice]:
    """Spans of rows, each large enough to be worth a thread."""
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
def _summarise_blocks(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    cells = matrix(values[0], 0, 1, values.size)[0]
    for block in range(len(out)):
        rows = range(block * _BLOCK_ROWS, min((block + 1) * _BLOCK_ROWS, len(values)))
        # A block is read down its columns, and meanwhile the next is fetched in memory's order.
        upcoming = (block + 1) * _BLOCK_ROWS * values.shape[1]
        for j in range(0, values.shape[1], lanes(values)):
            weight = summed = squares = n_missing = splat(values, 0)
            low, high = splat(values, np.inf), splat(values, -np.inf)
            for i in rows:
                x = load_padded(values[i], j)
                low, high = np.minimum(low, x), np.maximum(high, x)  # these skip NaN in x
            # Sums are taken from the lowest value, so that a large offset costs no digits.
            for i in rows:
                x = load_padded(values[i], j)
                prefetch(cells, min(upcoming, len(cells) - 1))
                upcoming += lanes(values)
                is_present = x >= -np.inf
                share = is_present * (weights[i] if len(weights) else 1.0)
                offset = np.nan_to_num(x - low)
                weight = weight + share
                n_missing = n_missing + (1 - is_present)
                summed = summed + share * offset
                squares = squares + share * offset * offset
            shift = np.nan_to_num(summed / weight)
            variance = np.maximum(np.nan_to_num(squares / weight) - shift * shift, 0)
            mean = np.nan_to_num(low + shift + 0 * low)  # 0 for a column with no values
            for place, result in enumerate((weight, mean, variance, low, high, n_missing)):
                store(out[block, place], j, result)
