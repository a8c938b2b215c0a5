"""Pictures of how close the predictions come."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from neurofit.inspection.lift import bands_by_prediction
from neurofit.model.amounts import outcome_name

from .canvas import BLUE, GREY, ORANGE, Target, axes, evidence_of, label_axes, plain

LEVELS = (0.5, 0.7, 0.8, 0.9, 0.95)


def dots(ax: Axes, x: Any, y: Any) -> None:
    few = len(y) < 150
    ax.plot(
        x,
        y,
        "o",
        color=BLUE,
        markersize=4.5 if few else 3,
        markeredgewidth=0,
        alpha=0.8 if few else 0.4,
    )


def predicted_vs_actual(
    model: Any, X: Any = None, y: Any = None, *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """Perfect predictions would lie on the diagonal."""
    evidence, ax = evidence_of(model, X, y, target), axes(ax)
    ends = [evidence.truth.min(), evidence.truth.max()]
    ax.plot(ends, ends, color=GREY, linewidth=1)
    dots(ax, evidence.truth, evidence.predicted)
    label_axes(ax, f"actual {plain(evidence.name)}", "predicted")
    return ax


def residuals(
    model: Any, X: Any = None, y: Any = None, *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """Each row's miss against its prediction. A pattern is something the model has not learned."""
    evidence, ax = evidence_of(model, X, y, target), axes(ax)
    ax.axhline(0, color=GREY, linewidth=1)
    dots(ax, evidence.predicted, evidence.truth - evidence.predicted)
    label_axes(ax, f"predicted {plain(evidence.name)}", "actual − predicted")
    return ax


def coverage(
    model: Any, X: Any = None, y: Any = None, *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """The share of rows that intervals hold, against the share that they promise."""
    evidence, ax = evidence_of(model, X, y, target), axes(ax)
    held = np.array([evidence.coverage(level) for level in LEVELS])
    ax.plot([0.45, 1], [0.45, 1], color=GREY, linewidth=1)
    ax.plot(LEVELS, held, "o-", color=BLUE)
    for level, share in zip(LEVELS[:-1], held, strict=False):  # the last would cover its neighbour
        ax.annotate(f"{share:.0%}", (level, share), (-4, 5), textcoords="offset points", ha="right")
    ax.set(xlabel="promised by the interval", ylabel="rows within it")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def lift(
    model: Any, X: Any = None, y: Any = None, *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """Actual and predicted means, from the tenth of the rows that is predicted lowest upwards."""
    evidence, ax = evidence_of(model, X, y, target), axes(ax)
    predicted, actual, errors = bands_by_prediction(evidence)
    bands = 1 + np.arange(len(actual))
    ax.errorbar(bands, actual, 2 * errors, fmt="o", color=BLUE, linewidth=1, label="actual")
    ax.plot(bands, predicted, color=ORANGE, linewidth=2, label="predicted")
    exposure = evidence.model.exposure
    per = f" per {plain(evidence.data.table.names[exposure.place], 14)}" if exposure else ""
    label_axes(
        ax, "band, from the lowest predictions to the highest", plain(evidence.name, 20) + per
    )
    ax.set_xticks(bands)
    ax.legend(frameon=False, loc="upper left")
    return ax


def calibration(
    model: Any, X: Any = None, y: Any = None, *, target: Target = None, ax: Axes | None = None
) -> Axes:
    """How often it happened, against the probability that was given. The diagonal is right."""
    evidence, ax = evidence_of(model, X, y, target), axes(ax)
    predicted, actual, errors = bands_by_prediction(evidence)
    top = min(1, 1.1 * max(predicted.max(), actual.max()))
    ax.plot([0, top], [0, top], color=GREY, linewidth=1)
    reach = np.minimum(2 * errors, [actual, 1 - actual]).clip(0)
    ax.errorbar(predicted, actual, reach, fmt="o", color=BLUE, linewidth=1)
    name = plain(outcome_name(evidence.model.target.columns[evidence.target]), 24)
    ax.set(xlabel=f"predicted probability of {name}", ylabel="how often it was so")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax
