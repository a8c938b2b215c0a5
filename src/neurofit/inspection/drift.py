"""Drift: the columns in which new rows differ from the training rows, and what that does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurofit.findings import Finding
from neurofit.model.amounts import amount
from neurofit.model.model import Model
from neurofit.model.notes import Misfits
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import Table
from neurofit.wording import figure, quote

from .column_changes import DriftTests

MOST_ROWS, GLANCE_ROWS, _FEWEST_ROWS = 20_000, 1000, 5
_TRIAL_ROWS, _MOST_TRIED = 500, 50  # for how far the predictions move
_GROSS_SHIFT = 0.5  # of the rows
_SLIGHT_MOVE, _GROSS_MOVE = 0.01, 0.1  # of the target's spread


def find_drift(
    model: Model, table: Table, misfits: Mapping[str, str], only_gross: bool = False
) -> list[Finding]:
    """A finding for each column that moved; those that move the predictions most come first."""
    table = table.take(sample_rows(len(table), MOST_ROWS))
    changes = sorted(DriftTests(model, table, misfits).changes(), key=lambda one: -one.size)
    changes = [one for one in changes if one.size >= _GROSS_SHIFT or one.unit or not only_gross]
    if not changes:
        return []
    rows = sample_rows(len(table), _TRIAL_ROWS)
    predicted = model.predict(sample := table.take(rows))
    found = []
    for number, change in enumerate(changes):
        move, effect = 0.0, ""
        if number < _MOST_TRIED:
            values = sample.values.astype(float)
            values[:, change.place] = change.restored[rows]
            move, effect = _effect(model, predicted, model.predict(replace(sample, values=values)))
        if move >= _GROSS_MOVE or not only_gross:
            name = table.names[change.place]
            guess = f" It looks like {change.unit}." if change.unit else ""
            message = f"{quote(name)} {change.words}.{guess}{effect}"
            found.append((move, Finding("drift", message, (name,))))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def commonest_misfits(parts: Sequence[Misfits]) -> dict[str, str]:
    """By column, the reader's commonest note on cells that did not fit."""
    counts = Counter[tuple[str, str]]()
    for name, notes in (pair for part in parts for pair in part.items()):
        counts.update({(name, note): int(rows.sum()) for note, rows in notes.items() if rows.any()})
    return {name: note.format("it") for (name, note), _ in reversed(counts.most_common())}


def gross_drift(model: Model, table: Table) -> list[Finding]:
    """The few findings that are worth a word beside predictions."""
    is_possible = model.summary is not None and len(table) >= _FEWEST_ROWS
    return (
        find_drift(model, table.take(sample_rows(len(table), GLANCE_ROWS)), {}, True)[:3]
        if is_possible
        else []
    )


def _effect(model: Model, now: np.ndarray, without: np.ndarray) -> tuple[float, str]:
    """For the target that moves most: by how much of its spread, and that in words."""
    sizes = np.abs(now - without).mean(axis=0)
    moves = sizes / np.where(model.target.spread > 0, model.target.spread, np.inf)
    k = int(moves.argmax())
    column = model.target.columns[k]
    shift = (now - without)[:, k].mean()
    usual = without[:, k].mean()
    what = f"the predicted {column.name}"
    if moves[k] < _SLIGHT_MOVE:
        return float(moves[k]), f" That hardly moves {what}."
    is_one_way = abs(shift) > sizes[k] / 2
    size = abs(shift) if is_one_way else sizes[k]
    share = f" ({figure(100 * size / usual, 2)}%)" if model.target.lowest[k] >= 0 < usual else ""
    verb = ("raises" if shift > 0 else "lowers") if is_one_way else "moves"
    return float(moves[k]), f" That {verb} {what} by about {amount(size, column, 3)}{share}."
