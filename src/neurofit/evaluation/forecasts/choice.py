"""What a backtest decides: how forecasts are made, and how wide their intervals are.

Far forecasts of one series overlap, so they may be only a draw or two, and one method or one
stretch of time can do well by luck. Near forecasts and the earlier history have many more draws.
"""

from dataclasses import replace

import numpy as np

from neurofit.fitting.forecasting import past_forecasts
from neurofit.model.forecaster import MODEL, NO_FORECAST, Bands

from .backtest import Backtest

_CLEAR_GAIN = 0.95  # without it, a lone series may be dated events, and is treated so
_NEAR = 1 / 8  # of the horizon
_NEAR_SLACK = 1.15
_LEAST_MARGIN, _MARGIN_FOR_ONE_DRAW = 1.05, 0.8
_EARLIER_FORECASTS = 5000


def decided(test: Backtest, scales: np.ndarray, is_surely_series: bool) -> Backtest:
    """With the method that did best, and intervals from its errors."""
    y, own = test.data.y[test.rows, 0], test.by_method
    weights = test.data.row_weights[test.rows]
    is_near = test.ahead <= max(test.ahead.min(), _NEAR * test.horizon)

    def errors(predicted: np.ndarray) -> np.ndarray:
        """Of all the forecasts, and of the near ones."""
        sizes = np.abs(predicted - y)
        return np.array([np.average(sizes, weights=one) for one in (weights, weights * is_near)])

    def is_better(one: np.ndarray, other: np.ndarray) -> bool:
        ours, theirs = errors(one), errors(other)
        return bool(ours[0] < theirs[0] and ours[1] < _NEAR_SLACK * theirs[1])

    # The model of the table pools all the dates, which is less noisy where levels are steady.
    method, share, predicted = MODEL, 0.0, own[MODEL]
    for tried in (0.5, 1.0):
        if is_better(mixed := (1 - tried) * own[MODEL] + tried * own[NO_FORECAST], predicted):
            share, predicted = tried, mixed
    test = replace(test, by_method=own | {MODEL: predicted})
    for baseline in (one for one in own if one not in (MODEL, NO_FORECAST)):
        if is_better(own[baseline], predicted):
            method, predicted = baseline, own[baseline]
    if not is_surely_series and (errors(predicted) >= _CLEAR_GAIN * errors(own[NO_FORECAST])).all():
        method = NO_FORECAST
    misses = (y - predicted) / scales
    forecaster = replace(
        test.forecaster,
        method=method,
        table_share=share if method == MODEL else 0.0,
        bands=Bands.of(misses, test.ahead, _margin(test, misses, is_near)),
    )
    return replace(test, model=replace(test.model, forecaster=forecaster))


def _margin(test: Backtest, misses: np.ndarray, is_near: np.ndarray) -> float:
    """The factor on the intervals. It is large where each forecast misses alike all the way, as a
    random walk's does, and larger if the plain forecast did worse over the whole history."""
    past, (n_series, n_periods) = test.past, test.past.values.shape
    paths = np.concatenate([k * n_series + one.series for k, one in enumerate(test.forecasts)])
    alike = np.bincount(paths, misses) ** 2 / np.maximum(np.bincount(paths), 1)
    persistence = alike.sum() / (misses @ misses or 1)
    n_draws = np.sqrt(n_series) * (n_periods - test.origins[0]) / test.horizon

    rows, series, origins, ahead = past_forecasts(test.data, past, test.horizon, _EARLIER_FORECASTS)
    lags = past.lags(series, origins, ahead)
    plain = np.abs(test.data.y[rows, 0] - lags.start) / lags.scale
    was_near = ahead <= test.ahead[is_near].max()
    calm = 1.0
    if plain[was_near].any() and misses.any():
        expected = (
            np.abs(misses[is_near]).mean()
            * np.average(plain, weights=ahead ** (1 / 3))
            / plain[was_near].mean()
        )
        calm = max(1, expected / np.abs(misses).mean())
    doubt = _MARGIN_FOR_ONE_DRAW * persistence**2 / n_draws + (calm - 1) * min(
        1, 2 * persistence
    ) / np.sqrt(n_series)
    return float(_LEAST_MARGIN + doubt)
