"""Pictures of forecasts over time."""

import numpy as np
from matplotlib.axes import Axes

from neurofit.inspection.forecast_curves import ForecastCurves
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.series.periods import Periods

from .canvas import BLUE, GREY, ORANGE, axes, label_axes, plain
from .drivers import shorten_dates


def over_time(curves: ForecastCurves, periods: Periods, target: str, *, ax: Axes) -> None:
    ax = axes(ax)
    times = as_moments(curves.times) if periods.has_calendar else curves.times
    lines = [
        (curves.actual, GREY, "actual"),
        *((one, BLUE, "forecast") for one in curves.forecasts),
    ]
    for number, (values, colour, label) in enumerate(lines):
        known = ~np.isnan(values)
        ax.plot(
            times[known],
            values[known],
            color=colour,
            linewidth=1.1,
            label=label if number < 2 else None,
        )
        if number:
            ax.plot(times[known][:1], values[known][:1], "o", color=colour, markersize=4)
    label_axes(ax, None, plain(target, 24))
    shorten_dates(ax, times)
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))


def by_distance(
    distances: np.ndarray, errors: dict[str, np.ndarray], periods: Periods, *, ax: Axes
) -> None:
    ax = axes(ax)
    for (name, own), colour in zip(errors.items(), (BLUE, ORANGE, GREY), strict=False):
        ax.plot(distances, own, color=colour, marker="o", markersize=3, label=name)
    ax.set_ylim(bottom=0)
    label_axes(ax, f"{periods.name}s ahead", "typical error")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), labelspacing=0.2)
