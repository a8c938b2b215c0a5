"""A backtest over time: the actual values beside the forecasts, and the error by distance."""

from dataclasses import dataclass

import numpy as np

from neurofit.evaluation.forecasts.backtest import Backtest
from neurofit.model.forecaster import MODEL

_LARGEST_SERIES, _DISTANCE_STEPS = 3, 13
_PAST_PER_TESTED = 1.5  # how much time is shown before the first origin


@dataclass(frozen=True)
class ForecastCurves:
    series: int | None  # None for the total
    times: np.ndarray
    actual: np.ndarray
    forecasts: list[np.ndarray]  # from each of some origins; NaN at the times that it has none for


def forecast_curves(test: Backtest) -> list[ForecastCurves]:
    """Of the total of the tested series, and of the largest of them."""
    past, n_periods = test.past, test.past.values.shape[1]
    first = max(0, test.origins[0] - int(_PAST_PER_TESTED * (n_periods - test.origins[0])))
    if past.periods.days < 1:  # more hours than these would blur into a band
        first = max(first, test.origins[-1] - test.horizon // 2)
    times = past.periods.times(np.arange(first, n_periods) - n_periods + 1)
    tested = np.unique(np.concatenate([one.series for one in test.forecasts]))
    grids, free_from = [], first
    predicted = np.split(
        test.by_method[test.forecaster.method], np.cumsum([len(one.rows) for one in test.forecasts])
    )
    for origin, forecasts, own in zip(test.origins, test.forecasts, predicted, strict=False):
        if origin >= free_from:  # so that they do not overlap
            grid = np.full(past.values.shape, np.nan)
            free_from = origin + test.horizon
            grid[forecasts.series, forecasts.origins + forecasts.ahead] = own
            grids.append(grid)

    def of_series(series: int | None) -> ForecastCurves:
        rows = tested if series is None else [series]

        def total(grid: np.ndarray) -> np.ndarray:
            own = grid[rows, first:]
            return np.where(np.isnan(own).all(axis=0), np.nan, np.nansum(own, axis=0))

        return ForecastCurves(series, times, total(past.values), list(map(total, grids)))

    sizes = np.nansum(np.abs(past.values[tested, first:]), axis=1)
    largest = tested[np.argsort(-sizes, kind="stable")[: _LARGEST_SERIES * (len(tested) > 1)]]
    return [of_series(None), *map(of_series, largest)]


def errors_by_distance(test: Backtest) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Distances ahead, and the typical error at each: of the model, and of the plain rivals."""
    ahead, y = test.ahead, test.data.y[test.rows, 0]
    steps = np.unique((ahead - 1) * _DISTANCE_STEPS // test.horizon, return_inverse=True)[1]
    weights = test.data.row_weights[test.rows]

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(steps, weights * values) / np.bincount(steps, weights)

    return means(ahead), {
        "the model" if one == MODEL else test.name_of(one): means(np.abs(test.by_method[one] - y))
        for one in (MODEL, *test.rivals)
    }
