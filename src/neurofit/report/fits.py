"""Pictures of the data, and of the fit that runs through it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from neurofit.data.sources.arrays import dataset_of
from neurofit.errors import NeurofitError
from neurofit.inspection.evidence import MOST_ROWS
from neurofit.model.confidence import confidence_band, why_no_band
from neurofit.tables.column import CATEGORICAL, DATE, Column
from neurofit.tables.encoding.calendar import as_moments

from .accuracy import dots
from .canvas import BLUE, ORANGE, Target, axes, evidence_of, label_axes, plain
from .drivers import shorten_dates

_MOST_PANELS, _MOST_LABELS = 12, 8


def fit(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    level: float | None = 0.9,
    target: Target = None,
    ax: Axes | None = None,
) -> Axes:
    """The data with the fitted curve and its bands, or for two features the fitted surface."""
    evidence = evidence_of(model, X, y, target)
    table, places = evidence.data.table, evidence.drawable_inputs
    if not places:
        raise NeurofitError(
            "A fit can be drawn for one or two numeric features. For more, use plot.effect."
        )
    ranges = [(np.nanmin(table.values[:, j]), np.nanmax(table.values[:, j])) for j in places]
    grids = np.meshgrid(*(np.linspace(*ends, 200 if len(places) == 1 else 25) for ends in ranges))
    values = np.zeros((grids[0].size, len(table.columns)))
    values[:, places] = np.column_stack([grid.ravel() for grid in grids])
    bounds = evidence.model.predict_with_interval(replace(table, values=values), level or 0.9)
    predicted, lower, upper = bounds[:, evidence.target].T
    names = [plain(table.names[j]) for j in places]

    if len(places) == 2:
        space = axes(ax, (5.5, 4.5), projection="3d")
        if space.name != "3d":
            raise NeurofitError("Two features need 3D axes: add_subplot(projection='3d').")
        space.scatter(
            *table.values[:, places].T, evidence.truth, s=8, color=BLUE, alpha=0.5, linewidths=0
        )
        space.plot_surface(
            *grids, predicted.reshape(grids[0].shape), color=ORANGE, alpha=0.45, linewidth=0
        )
        label_axes(space, *names)
        space.locator_params(axis="z", nbins=4)
        space.tick_params(axis="z", pad=8)
        space.set_zlabel(plain(evidence.name), labelpad=18)
        space.set_box_aspect(None, zoom=0.85)
        return space

    ax, column = axes(ax), table.columns[places[0]]
    along = _shown(column, grids[0])
    dots(ax, _shown(column, table.values[:, places[0]]), evidence.truth)
    ax.plot(along, predicted, color=ORANGE, linewidth=2, label="prediction")
    bands: dict[str, tuple[Any, ...]] = {}
    if level and not evidence.model.objective.is_probability and np.isfinite(upper).all():
        bands[f"{level:.0%} interval"] = lower, upper, 0.15
    if level and not why_no_band(evidence.model):
        ends = confidence_band(evidence.model, replace(table, values=values), level)[
            :, evidence.target
        ]
        bands[f"{level:.0%} confidence band"] = *ends.T, 0.35
    for label, (low, high, alpha) in bands.items():
        ax.fill_between(along, low, high, color=ORANGE, alpha=alpha, linewidth=0, label=label)
    if bands:
        ax.legend(frameon=False)
    label_axes(ax, names[0], plain(evidence.name))
    shorten_dates(ax, along)
    return ax


def features(X: Any, y: Any, *, ax: Sequence[Axes] | None = None) -> list[Axes]:
    """Each feature against the target: the first 12, or one for each `ax`."""
    data = dataset_of(X, y).sample(MOST_ROWS)
    if ax is None:
        from matplotlib import pyplot

        n_panels = min(len(data.table.columns), _MOST_PANELS)
        across, down = min(n_panels, 3), -(-n_panels // 3)
        figure = pyplot.figure(figsize=(3.4 * across, 2.7 * down), layout="constrained")
        ax = [figure.add_subplot(down, across, number + 1) for number in range(n_panels)]
    panels = [axes(panel) for panel in np.ravel(np.array(ax, object))][: len(data.table.columns)]
    for panel, column, x in zip(panels, data.table.columns, data.table.values.T, strict=False):
        label_axes(panel, None, plain(data.target_names[0], 24))
        if column.kind == CATEGORICAL:
            counts = np.bincount(x[x >= 0].astype(int))
            commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LABELS])
            rows = np.isin(x, commonest)
            jitter = np.random.default_rng(0).uniform(-0.2, 0.2, rows.sum())
            dots(panel, np.searchsorted(commonest, x[rows]) + jitter, data.y[rows, 0])
            labels = [plain(column.levels[code], 12) for code in commonest]
            panel.set_xticks(range(len(labels)), labels, rotation=40 if len(labels) > 3 else 0)
            panel.set_xlabel(plain(column.name))
        else:
            dots(panel, _shown(column, x), data.y[:, 0])
            label_axes(panel, plain(column.name), None)
            shorten_dates(panel, _shown(column, x))
    return panels


def _shown(column: Column, x: np.ndarray) -> np.ndarray:
    return as_moments(x) if column.kind == DATE else x
