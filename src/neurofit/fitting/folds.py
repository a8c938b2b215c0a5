"""Which rows each member of a team trains on, and which it validates on."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.trainer import TrainValidationSplit
from neurofit.tables.splits import other_rows, random_folds

from . import presets
from .examples import examples_at_hand, examples_in_blocks
from .problem import Problem

_MOST_OF_A_SAMPLE = 0.2  # that one fold validates on, unless more is stated


@dataclass(frozen=True)
class Folds:
    splits: list[TrainValidationSplit]
    held_out_from: str | None  # a mark of the validation rows, if no network has met them


def assign_rows(
    problem: Problem, n_folds: int, seed: int, dtype: Any, on_progress: OnProgress
) -> Folds:
    """`on_progress` follows the mixing of a table in parts."""
    held_out, n_at_hand = _held_out(problem, n_folds, seed), len(problem.data)
    mark = _mark_if_unseen(problem, held_out[0]) if held_out else None
    examples = examples_at_hand(problem, dtype)
    blocks = examples_in_blocks(problem, dtype, held_out, seed, on_progress)
    if not held_out:
        stated = np.arange(n_at_hand, len(examples.X))
        return Folds(
            [TrainValidationSplit(examples, np.arange(n_at_hand), stated, blocks)] * n_folds, None
        )
    different = [
        TrainValidationSplit(examples, other_rows(n_at_hand, rows), rows, blocks, fold)
        for fold, rows in enumerate(held_out)
    ]
    return Folds([different[fold % len(different)] for fold in range(n_folds)], mark)


def _held_out(problem: Problem, n_folds: int, seed: int) -> list[np.ndarray]:
    """The rows at hand that each fold validates on."""
    data, settings = problem.data, problem.settings
    if problem.validation is not None or not problem.method.early_stopping:
        return []
    share = settings.given("validation_fraction", presets.validation_share(data.n_rows))
    if data.groups is None:  # a row of a sample stands for many, but a group takes all its own
        share = min(share * (data.n_rows / len(data)), max(share, _MOST_OF_A_SAMPLE))
    random, families = np.random.default_rng([seed, 1]), data.row_groups(settings.n_jobs)
    # A block marks each row with one fold, so there the folds cannot overlap.
    return random_folds(families, n_folds, share, random, may_overlap=data.partitioned is None)


def _mark_if_unseen(problem: Problem, rows: np.ndarray) -> str | None:
    """Held out now is not held out at all, if the networks met those rows before."""
    fingerprints = problem.data.fingerprints(problem.settings.n_jobs)
    mark = hashlib.sha256(fingerprints.tobytes() + rows.tobytes()).hexdigest()
    return mark if problem.previous is None or problem.previous.held_out_from == mark else None
