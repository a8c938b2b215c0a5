"""Rolling through the latest periods to test a forecaster, and then fitting the one to keep."""

import time
from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.series import find_series
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import NeurofitError
from neurofit.evaluation.shifts import quick_settings
from neurofit.findings import Finding, ranked
from neurofit.fitting.fit import finished_fit
from neurofit.fitting.forecasting import fit_forecaster
from neurofit.fronts import option_name, spelled
from neurofit.model.forecaster import LAST_VALUE, MODEL, NO_FORECAST
from neurofit.model.model import Model
from neurofit.settings import Settings
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.series.past import Forecasts, SeriesPast
from neurofit.wording import count, figure, quoted

from .backtest import Backtest
from .choice import decided

_ORIGINS, _MOST_TEST_ROWS = (3, 12), 30_000
_MOST_RIVAL_ROWS = 50_000
_SHARE_OF_TIME_LIMIT = 0.15  # for each of the forecaster's two fits


def run_backtest(
    data: Dataset, settings: Settings, callbacks: Callbacks, share: float | None = None
) -> Backtest | None:
    """None if the table has no series. `share` is that of the periods to test on."""
    if settings.objective().is_one_sided:  # forecasts aim at the middle
        if settings.stated("series"):
            raise NeurofitError(
                f"{option_name('series')} cannot be used with the loss '{settings.loss_name}'."
            )
        return None
    if (past := find_series(data, settings)) is None:
        return None
    horizon, candidates = _schedule(past, share)
    first, n_origins = candidates[0], len(candidates)
    of_origin = {
        n: _within(past.until(n).forecasts(data.table), horizon, n_origins) for n in candidates
    }
    if not (of_origin := {n: own for n, own in of_origin.items() if len(own.rows)}):
        return None

    forecaster, corrector = fit_forecaster(
        data, past.until(first), horizon, settings, _limited(callbacks.between(0, 0.7), settings)
    )
    forecasts = Forecasts(*map(np.concatenate, zip(*of_origin.values(), strict=True)))
    rolling, by_method = replace(forecaster, past=past), {}
    for method in (MODEL, LAST_VALUE, *past.seasons):
        by_method[method], scales = replace(rolling, method=method).predict(
            data.table, forecasts, corrector.predict if corrector else None
        )
    columns = past.columns_of(data.table)
    earlier = data.take(np.flatnonzero((columns >= 0) & (columns < first)))
    of_table = finished_fit(earlier.sample(_MOST_RIVAL_ROWS), quick_settings(settings))
    by_method[NO_FORECAST] = of_table.predict(data.table.take(forecasts.rows))[:, 0]
    tested = replace(of_table, forecaster=forecaster, corrector=corrector)
    test = Backtest(
        data, past, horizon, tested, list(of_origin), list(of_origin.values()), by_method
    )
    return decided(test, scales, is_surely_series=settings.stated("series") or len(past.values) > 1)


def _schedule(past: SeriesPast, share: float | None) -> tuple[int, list[int]]:
    """How far ahead to test, and for each origin the number of periods that are known at it."""
    n_series, n_periods = past.values.shape
    n_tested = min(n_periods // 3, 3 * past.horizon)
    n_tested = int(np.clip(share * n_periods, 1, n_periods - 2)) if share else n_tested
    horizon = max(1, min(past.horizon, 3 * n_tested // 4))
    n_origins = int(np.clip(_MOST_TEST_ROWS / (n_series * horizon), *_ORIGINS))
    origins = np.linspace(n_periods - n_tested, n_periods - horizon, n_origins)
    return horizon, np.unique(origins.round().astype(int)).tolist()


def _within(forecasts: Forecasts, horizon: int, n_origins: int) -> Forecasts:
    """Up to the horizon, and if they are many, for only some of the series."""
    is_near = forecasts.ahead <= horizon
    is_kept = is_near & (
        forecasts.series % (1 + is_near.sum() * n_origins // (2 * _MOST_TEST_ROWS)) == 0
    )
    return Forecasts(*(one[is_kept] for one in forecasts))


def _limited(callbacks: Callbacks, settings: Settings) -> Callbacks:
    seconds = _SHARE_OF_TIME_LIMIT * (settings.time_limit or np.inf)
    return replace(callbacks, deadline=time.monotonic() + seconds)


def with_forecaster(model: Model, test: Backtest, callbacks: Callbacks) -> Model:
    """With the method that won, fitted to all the periods."""
    forecaster, corrector, past = test.forecaster, None, test.past
    if forecaster.method == MODEL and forecaster.table_share < 1:
        final, corrector = fit_forecaster(
            test.data, past, past.horizon, model.settings, _limited(callbacks, model.settings)
        )
        forecaster = replace(final, bands=forecaster.bands, table_share=forecaster.table_share)
    past = past.summary()
    if not test.is_used:  # which series still run is all that making future rows needs
        past = replace(past, values=past.values * 0, shared=past.shared * 0, usual=past.usual * 0)
        return replace(model, forecaster=replace(forecaster, past=past, bands=None))
    findings = [
        one
        for one in model.findings
        if one.kind not in ("time_order", "related_rows", "repeated_id", "coded_labels")
    ]
    return replace(
        model,
        forecaster=replace(forecaster, past=past),
        corrector=corrector,
        tested_errors=np.array([test.errors[forecaster.method]]),
        findings=ranked([*findings, *_findings(test, model.settings)]),
    )


def _findings(test: Backtest, settings: Settings) -> list[Finding]:
    past, names, errors, findings = test.past, test.data.table.names, test.errors, []
    times, keys = (
        tuple(names[place] for place in one) for one in (past.time_places, past.key_places)
    )
    if not (settings.stated("series") and settings.stated("time")):
        what = (
            f"{len(past.values):,} series, one for each {quoted(keys)}," if keys else "one series,"
        )
        message = (
            f"The rows are taken as {what} by {past.periods.name} in {quoted(times)}. Later rows "
            "are forecast from their series' past. If that is wrong, add "
            f"{spelled('series', None)}."
        )
        findings.append(Finding("time_order", message, times[:1]))
    columns = past.columns_of(test.data.table)
    has_time = np.isfinite(past.times(test.data.table))
    if len(
        strays := np.flatnonzero(has_time & ((columns < 0) | (columns >= past.values.shape[1])))
    ):
        first = past.times(test.data.table)[strays[0]]
        shown = str(as_moments(first))[:10] if past.periods.has_calendar else figure(first)
        message = (
            f"The time of {count(len(strays), 'row')} is far from all others ({shown} in "
            f"{quoted(times)}), so no series has that. Correct what is a mistake."
        )
        findings.append(Finding("outliers", message, times))
    if (method := test.forecaster.method) != MODEL:
        message = (
            f"Repeating {test.name_of(method)} did best in the test, so that is the forecast. Its "
            f"typical error was {figure(errors[method], 3)}, and the {settings.kind}'s "
            f"{figure(errors[MODEL], 3)}."
        )
        findings.append(Finding("baseline_used", message))
    return findings
