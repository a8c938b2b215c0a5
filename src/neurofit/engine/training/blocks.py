"""Examples that do not fit in memory, shuffled into blocks that are each a random sample.

Files are often sorted. A network trained on them in order would forget the earlier rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from neurofit.engine.nn.examples import Examples
from neurofit.engine.parallel.partitions import OnProgress, Partitions
from neurofit.errors import NeurofitError

IN_NO_FOLD = -1
_BLOCK_BYTES = 50_000_000
_GAP = -2  # in place of a fold: there is no row here


class Block(NamedTuple):
    data: Examples
    folds: np.ndarray  # which fold validates on each row

    def training_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.folds != fold)

    def for_kernels(self) -> Examples:
        """Arrays from another process may be read-only, which would make Numba compile again."""
        return Examples(*(np.require(array, requirements=["C", "W"]) for array in self.data))


@dataclass(frozen=True)
class Blocks:
    parts: Partitions[Block]
    n_rows: int
    are_mixed: bool


def mixed(
    parts: Partitions[Block],
    sizes: Sequence[int],
    like: Examples,
    seed: int,
    on_progress: OnProgress,
) -> Blocks:
    """Give each block an equal, random share of each part. `like` has the columns of them all."""
    n_rows, dtype = sum(sizes), like.X.dtype
    widths = like.X.shape[1], like.y.shape[1], min(1, len(like.weights))
    n_columns = sum(widths) + 1
    n_blocks = -(-n_rows * n_columns * dtype.itemsize // _BLOCK_BYTES)
    shapes = [(n_blocks, -(-size // n_blocks), n_columns) for size in sizes]
    dealt = parts.mapped(_dealt, shapes, [(seed, number) for number in range(len(parts))])
    return Blocks(
        dealt.regrouped(shapes, dtype, partial(_gathered, widths), on_progress), n_rows, True
    )


def _dealt(part: Block, shape: tuple[int, int, int], seed: tuple[int, int]) -> np.ndarray:
    X, y, weights = part.data
    rows = np.zeros((shape[0] * shape[1], shape[2]), X.dtype)
    if len(X) > len(rows):
        raise NeurofitError(
            "The table grew while it was being read. Fit again once it is complete."
        )
    places = np.random.default_rng(seed).permutation(len(rows))[: len(X)]
    rows[:, -1] = _GAP
    rows[places, : X.shape[1]] = X
    beside = [y, weights, part.folds] if len(weights) else [y, part.folds]
    rows[places, X.shape[1] :] = np.column_stack(beside)
    return rows.reshape(shape)


def _gathered(widths: tuple[int, int, int], rows: np.ndarray) -> Block:
    present = np.flatnonzero(rows[:, -1] != _GAP)
    X, y, weights, folds = (part[present] for part in np.split(rows, np.cumsum(widths), axis=1))
    return Block(Examples(X, y, weights.ravel()), folds.ravel())
