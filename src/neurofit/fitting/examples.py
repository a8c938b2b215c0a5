"""A dataset's rows as the engine takes them: encoded, scaled, split, and in blocks if many."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import HoldoutFilter
from neurofit.engine.nn.examples import Examples
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.blocks import IN_NO_FOLD, Block, Blocks, mixed
from neurofit.engine.training.trainer import TrainValidationSplit
from neurofit.model.target import Target
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.splits import other_rows

from .descent_plan import DescentPlan
from .plan import FitPlan


@dataclass(frozen=True)
class _Encoding:
    encoder: Encoder
    target: Target
    dtype: Any
    n_jobs: int | None

    def __call__(self, part: Dataset, weights: np.ndarray) -> Examples:
        X = self.encoder.encode(part.table, self.dtype, self.n_jobs)
        y = self.target.scaled(part.y).astype(self.dtype, copy=False)
        return Examples(X, y, weights.astype(self.dtype))


def fold_splits(
    plan: FitPlan, descent: DescentPlan, on_progress: OnProgress
) -> list[TrainValidationSplit]:
    """One for each fold. `on_progress` follows the shuffling of a table in parts into blocks."""
    examples = _in_memory(plan, descent.dtype)
    n_rows = len(plan.data)
    blocks = _in_blocks(plan, descent, on_progress)
    different = [
        TrainValidationSplit(examples, other_rows(n_rows, rows), rows, blocks, fold)
        for fold, rows in enumerate(descent.held_out)
    ] or [
        TrainValidationSplit(
            examples, np.arange(n_rows), np.arange(n_rows, len(examples.X)), blocks
        )
    ]
    return [different[fold % len(different)] for fold in range(descent.n_folds)]


def _in_memory(plan: FitPlan, dtype: Any) -> Examples:
    """The training rows, and after them any validation rows."""
    encoding = _Encoding(plan.encoder, plan.target, dtype, plan.n_jobs)
    datasets = [data for data in (plan.data, plan.validation) if data is not None]
    weights = [np.zeros(0)] * len(datasets)
    if any(data.weights is not None for data in datasets):
        weights = [
            np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()
            for data in datasets
        ]
    encoded = list(map(encoding, datasets, weights, strict=True))
    if len(encoded) == 1:
        return encoded[0]
    return Examples(*map(np.concatenate, zip(*encoded, strict=True)))


def _in_blocks(plan: FitPlan, descent: DescentPlan, on_progress: OnProgress) -> Blocks | None:
    """All the rows as blocks, or None if they are all in memory."""
    data, partitioned = plan.data, plan.data.partitioned
    if partitioned is None:
        return None
    filters = []
    for rows in map(data.take, descent.held_out):
        times = rows.times if descent.holds_out_periods else None
        filters.append(
            HoldoutFilter.of(rows, None if times is None else (times.min(), times.max()))
        )
    encoding = _Encoding(plan.encoder, plan.target, descent.dtype, partitioned.parts.jobs_each)
    as_block = partial(_as_block, encoding, partitioned.profile.weight / data.n_rows, filters)
    parts = partitioned.parts.mapped(as_block)
    if not descent.shuffle and plan.solver not in ("bgd", "lbfgs"):
        return Blocks(parts, data.n_rows, are_mixed=False)
    return mixed(parts, partitioned.sizes, as_block(data.sample(1)).data, descent.seed, on_progress)


def _as_block(
    encoding: _Encoding, mean_weight: float, filters: list[HoldoutFilter], part: Dataset
) -> Block:
    folds = np.full(len(part), IN_NO_FOLD)
    if filters:
        hashes = part.fingerprints()
        for fold, held_out in enumerate(filters):
            folds[held_out.matches(part, hashes)] = fold
    weights = np.zeros(0) if part.weights is None else part.weights / mean_weight
    return Block(encoding(part, weights), folds)
