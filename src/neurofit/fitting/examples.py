"""A dataset's rows as the engine takes them: encoded, scaled, and in blocks if they are many."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import HoldoutFilter
from neurofit.engine.nn.passes import Examples
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.blocks import IN_NO_FOLD, Block, Blocks, mixed
from neurofit.model.target import Target
from neurofit.tables.encoding.encoder import Encoder

from .problem import Problem


@dataclass(frozen=True)
class _Encoding:
    encoder: Encoder
    target: Target
    dtype: Any
    n_jobs: int | None

    def __call__(self, part: Dataset, weights: np.ndarray) -> Examples:
        X = self.encoder.encode(part.table.values, self.dtype, self.n_jobs)
        y = self.target.scaled(part.y).astype(self.dtype, copy=False)
        return Examples(X, y, weights.astype(self.dtype))


def examples_at_hand(problem: Problem, dtype: Any) -> Examples:
    """The training rows, and after them any validation rows."""
    encoding = _Encoding(problem.encoder, problem.target, dtype, problem.settings.n_jobs)
    parts = [part for part in (problem.data, problem.validation) if part is not None]
    weights = [np.zeros(0)] * len(parts)
    if any(part.weights is not None for part in parts):
        weights = [
            np.ones(len(part)) if part.weights is None else part.weights / part.weights.mean()
            for part in parts
        ]
    encoded = list(map(encoding, parts, weights))
    return (
        encoded[0]
        if len(parts) == 1
        else Examples(*map(np.concatenate, zip(*encoded, strict=True)))
    )


def examples_in_blocks(
    problem: Problem, dtype: Any, folds: list[np.ndarray], seed: int, on_progress: OnProgress
) -> Blocks | None:
    """All the rows, if only a sample is at hand. Each of the `folds` holds out rows of that."""
    data, partitioned = problem.data, problem.data.partitioned
    if partitioned is None:
        return None
    encoding = _Encoding(problem.encoder, problem.target, dtype, partitioned.parts.jobs_each)
    kin = [HoldoutFilter.of(data.take(rows)) for rows in folds]
    as_block = partial(_as_block, encoding, partitioned.profile.weight / data.n_rows, kin)
    parts = partitioned.parts.mapped(as_block)
    if not problem.settings.shuffle and problem.method.solver not in ("bgd", "lbfgs"):
        return Blocks(parts, data.n_rows, are_mixed=False)
    return mixed(parts, partitioned.sizes, as_block(data.sample(1)).data, seed, on_progress)


def _as_block(
    encoding: _Encoding, mean_weight: float, kin: list[HoldoutFilter], part: Dataset
) -> Block:
    folds = np.full(len(part), IN_NO_FOLD)
    if kin:
        fingerprints = part.fingerprints()
        for fold, held_out in enumerate(kin):
            folds[held_out.among(part, fingerprints)] = fold
    return Block(
        encoding(part, np.zeros(0) if part.weights is None else part.weights / mean_weight), folds
    )
