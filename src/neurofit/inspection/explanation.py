"""Why this number? Each prediction as a base plus one contribution for each column.

Contributions are Shapley values. Start from a background row, and give it the explained row's
cells one at a time: a column contributes the change that its cell makes, averaged over the
background rows and over orders of the columns.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.parallel.threads import spans
from neurofit.model.model import Model
from neurofit.model.target import Target
from neurofit.tables.column import UNUSED, Column
from neurofit.tables.encoding.encoder import EFFECT
from neurofit.tables.names import distinct
from neurofit.tables.table import Table

_STEPS_AT_ONCE, _CELLS_AT_ONCE = 200_000, 4_000_000
_FEW_COLUMNS = 16


@dataclass(frozen=True)
class Contributions:
    table: Table
    targets: tuple[Column, ...]
    base: np.ndarray  # for each target, the mean prediction for rows like those of training
    values: np.ndarray  # rows × columns × targets

    def about(self, target: int) -> Self:
        own = slice(target, target + 1)
        return replace(
            self, targets=self.targets[own], base=self.base[own], values=self.values[..., own]
        )

    def as_columns(self, target: Target) -> dict[str, np.ndarray]:
        names = target.result_names(["base", *(f"from_{name}" for name in self.table.names)])
        bases = np.broadcast_to(self.base, (len(self.table), 1, len(self.base)))
        columns = np.concatenate([bases, self.values], axis=1).T.reshape(len(names), -1)
        return dict(zip(distinct(names), columns, strict=True))


def explain(model: Model, table: Table, on_progress: OnProgress = None) -> Contributions:
    parts = (
        _of_equation(model, table)
        if _is_a_sum(model)
        else _shapley_values(model, table, on_progress)
    )
    return Contributions(table, model.target.columns, *parts)


def _is_a_sum(model: Model) -> bool:
    is_linear = model.networks[0].output_activation == "linear"
    has_products = any(len({f.source for f in one.factors}) > 1 for one in model.encoder.products)
    is_plain = not (
        model.members[0].view.transform or model.does_forecast or model.exposure or has_products
    )
    return model.equation is not None and is_linear and is_plain


def _of_equation(model: Model, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each coefficient times its feature's distance from the mean in training."""
    assert model.equation is not None
    features, coefficients = model.encoder.plan.features, model.equation.coefficients
    means = features["fill"].copy()
    if (is_effect := features["operation"] == EFFECT).any():
        background = replace(table, values=model.training_summary().background)
        means[is_effect] = model.encoder.encode(background, float).mean(axis=0)[is_effect]
    model.predict(table)  # which refuses rows that overflow
    offsets = model.encoder.in_own_units(means).encode(table, float)
    offsets[:, is_effect] -= means[is_effect]
    values = np.zeros((len(table), len(table.columns), coefficients.shape[1]))
    for feature, place in enumerate(model.encoder.origins[features["source"]]):
        values[:, place] += np.outer(offsets[:, feature], coefficients[feature])
    return model.equation.intercepts + means @ coefficients, values


def _shapley_values(
    model: Model, table: Table, on_progress: OnProgress
) -> tuple[np.ndarray, np.ndarray]:
    background = model.training_summary().background
    turns = _turns(*background.shape)
    # An ensemble is the mean of its folds, so a path and its reverse need only one of those.
    pairs = np.arange(len(turns)) % (len(turns) // 2)
    folds = model.by_fold()
    fold_of_path = (pairs + pairs // len(background)) % len(folds)
    paths = []
    for number in np.unique(fold_of_path):
        own = np.flatnonzero(fold_of_path == number)
        starts = background[own % len(background)]
        paths.append(
            (
                folds[number],
                turns[own],
                starts,
                folds[number].predict(replace(table, values=starts)),
            )
        )
    base = np.vstack([at_start for *_, at_start in paths]).mean(axis=0)
    values = np.zeros((len(table), background.shape[1], len(base)))
    for span in spans(len(table), max(1, _STEPS_AT_ONCE // turns.size)):
        rows = replace(table, values=table.values[span])
        values[span] = np.sum([_summed_changes(rows, *one) for one in paths], axis=0) / len(turns)
        if on_progress:
            on_progress(span.stop / len(table))
    # Folds differ a little in their number of paths, and in where they reach the floor.
    left = model.predict(table) - base - values.sum(axis=1)
    sizes = np.abs(values)
    return base, values + sizes * (left / np.maximum(sizes.sum(axis=1), 1e-300))[:, np.newaxis]


def _summed_changes(
    table: Table, model: Model, turns: np.ndarray, background: np.ndarray, at_start: np.ndarray
) -> np.ndarray:
    """Along the paths, each from its row of the background, to each row of the table."""
    X, (n_paths, n_steps) = table.values, turns.shape
    is_same = (X[:, np.newaxis] == background) | (np.isnan(X)[:, np.newaxis] & np.isnan(background))
    is_same |= [column.kind == UNUSED for column in model.encoder.columns]
    # Only a step that changes a cell needs a prediction, and the last gives the row's own.
    moves = ~np.take_along_axis(is_same, turns.argsort(axis=1)[np.newaxis], axis=2)
    is_last = moves & (moves[..., ::-1].cumsum(axis=2)[..., ::-1] == 1)
    predicted = np.empty((len(X), n_paths, 1 + n_steps, at_start.shape[1]))
    predicted[:] = model.predict(table)[:, np.newaxis, np.newaxis]
    predicted[:, :, 0] = at_start
    steps = np.argwhere(moves & ~is_last)
    for span in spans(len(steps), max(1, _CELLS_AT_ONCE // n_steps)):
        row, path, step = steps[span].T
        mixed = np.where(turns[path] <= step[:, np.newaxis], X[row], background[path])
        predicted[row, path, 1 + step] = model.predict(replace(table, values=mixed))
    latest = np.maximum.accumulate(moves * np.arange(1, 1 + n_steps), axis=2)
    reached = np.take_along_axis(predicted, latest[..., np.newaxis], axis=2)
    changes = np.diff(reached, axis=2, prepend=predicted[:, :, :1])
    return np.take_along_axis(changes, turns[np.newaxis, ..., np.newaxis], axis=2).sum(axis=1)


@cache
def _turns(n_starts: int, n_columns: int) -> np.ndarray:
    """Each column's turn on each path. They are fixed, so that a row's batch has no say.

    Each order also runs backwards, which gets the joint effects of any two columns exactly.
    """
    orders = np.tile(np.arange(n_columns), (n_starts, 1))
    turns = np.random.default_rng(0).permuted(orders, axis=1)
    if 3 < n_columns <= _FEW_COLUMNS:  # there is time for the other half to go first as well
        turns = np.vstack([turns, (turns + n_columns // 2) % n_columns])
    return np.vstack([turns, n_columns - 1 - turns])
