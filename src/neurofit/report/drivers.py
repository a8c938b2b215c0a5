"""Pictures of what drives the predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from neurofit.inspection.importance import Importance, importances
from neurofit.inspection.partial_dependence import Effect

from .canvas import BLUE, ORANGE, Target, axes, evidence_of, label_axes, name_rows, plain

_LABELS_AT_EACH_END = 7


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    most: int = 12,
    target: Target = None,
    ax: Axes | None = None,
) -> Axes:
    """The columns that matter most. In place of a model, it takes what `importance` returned."""
    found: list[Importance] = (
        model if isinstance(model, list) else importances(evidence_of(model, X, y, target))
    )
    shown, ax = found[:most], axes(ax)
    names = [
        plain(one.columns[0], 22)
        + (f" + {len(one.columns) - 1} related" if len(one.columns) > 1 else "")
        for one in shown
    ]
    ax.barh(range(len(shown)), [one.rise for one in shown], height=0.65, color=BLUE)
    name_rows(ax, names)
    label_axes(ax, "extra error when shuffled", None)
    return ax


def effect(
    model: Any, X: Any = None, column: str = "", *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """The mean prediction as one column changes. In place of a model, it takes an `Effect`."""
    found: Effect = model if isinstance(model, Effect) else model.effect(X, column, target)
    ax, outcome = axes(ax), f"predicted {plain(found.target, 24)}"
    if found.is_of_words:
        order = np.argsort(-found.predictions, kind="stable")
        rises = found.predictions[order]
        ax.barh(range(len(rises)), rises, 0.65, color=[BLUE if x > 0 else ORANGE for x in rises])
        name_rows(ax, [plain(word, 20) for word in found.values[order]])
        label_axes(ax, f"change in {outcome}", None)
        ax.set_ylabel(f"words in {plain(found.column, 22)}")
    elif found.values.dtype.kind == "U":
        order = np.argsort(-found.predictions, kind="stable")
        name = plain(found.column, 28)
        if len(order) > 2 * _LABELS_AT_EACH_END:
            name += f"\n(highest and lowest of {len(order)})"
            order = np.r_[order[:_LABELS_AT_EACH_END], order[-_LABELS_AT_EACH_END:]]
        ax.plot(found.predictions[order], range(len(order)), "o", color=BLUE)
        name_rows(ax, [plain(label, 20) for label in found.values[order]])
        ax.grid(axis="y", alpha=0.3)
        label_axes(ax, outcome, None)
        ax.set_ylabel(name)
    else:
        ax.plot(
            found.values,
            found.predictions,
            color=BLUE,
            marker="o" if len(found.values) < 15 else "",
        )
        label_axes(ax, plain(found.column), outcome)
        shorten_dates(ax, found.values)
    return ax


def shorten_dates(ax: Axes, x: np.ndarray) -> None:
    if x.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
