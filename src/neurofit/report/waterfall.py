"""The picture of one prediction's explanation."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from neurofit.errors import NeurofitError
from neurofit.inspection.explanation import Contributions, explain
from neurofit.model.amounts import amount, cell_texts
from neurofit.tables.names import Names
from neurofit.tables.table import Table
from neurofit.wording import count, figure

from .canvas import BLUE, GREY, ORANGE, Target, axes, label_axes, model_of, name_rows, plain


def explanation(
    model: Any,
    X: Any = None,
    *,
    row: int = 0,
    most: int = 8,
    target: Target = None,
    ax: Axes | None = None,
) -> Axes:
    """A waterfall from the base to the prediction for the row of X at position `row`. In place of a
    model and X, it takes what `explain` returned."""
    parts = _one_row(model, X, row)
    names = [column.name for column in parts.targets]
    k = names.index(Names(names).find(target)) if isinstance(target, str) else target or 0
    column = parts.targets[k]
    values = parts.values[0, :, k]
    ax = axes(ax, (6, 3.8))
    order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
    shown, others = np.split(order, [most if len(order) > most + 1 else len(order)])
    cells = cell_texts(parts.table, 0)
    labels = [
        f"{plain(parts.table.names[j], 20)} = {plain(cells[j] or 'blank', 16)}" for j in shown
    ]
    steps = values[shown]
    if len(others):
        labels = [*labels, count(len(others), "other column")]
        steps = np.r_[steps, values[others].sum()]
    levels = parts.base[k] + np.r_[0, steps.cumsum()]
    rows = 1 + np.arange(len(steps))
    ax.barh(rows, steps, 0.65, levels[:-1], color=[BLUE if step > 0 else ORANGE for step in steps])
    ax.vlines(levels, np.r_[0, rows], np.r_[0, rows] + 1, color=GREY, linewidth=0.8)
    ax.plot(levels[[0, -1]], [0, len(steps) + 1], "o", color="black", markersize=5)
    texts = [
        amount(levels[0], column),
        *(f"{'+' if step > 0 else '−'}{figure(abs(step), 3)}" for step in steps),
        amount(levels[-1], column),
    ]
    ends = [levels[0], *np.maximum(levels[:-1], levels[1:]), levels[-1]]
    for height, (text, end) in enumerate(zip(texts, ends, strict=True)):
        ax.annotate(
            plain(text), (end, height), (6, 0), textcoords="offset points", va="center", fontsize=9
        )
    name_rows(ax, ["on average", *labels, "prediction"])
    span = np.ptp(levels) or abs(levels[0]) or 1
    ax.set_xlim(levels.min() - 0.05 * span, levels.max() + 0.3 * span)
    label_axes(ax, plain(column.name), None)
    return ax


def _one_row(model: Any, X: Any, row: int) -> Contributions:
    if isinstance(parts := getattr(model, "parts", model), Contributions):
        return replace(
            parts, table=parts.table.take(_place(parts.table, row)), values=parts.values[[row]]
        )
    if X is None:
        raise NeurofitError("This picture needs a fitted neurofit estimator, then X.")
    table = model_of(model).table_of(X)
    return explain(model_of(model), table.take(_place(table, row)))


def _place(table: Table, row: int) -> np.ndarray:
    if not -len(table) <= row < len(table):
        raise NeurofitError(f"There is no row at position {row}: X has {count(len(table), 'row')}.")
    return np.array([row % len(table)])
