"""A dataset's series, whether stated or found, laid out by period."""

from dataclasses import replace

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.fronts import option_name, spelled
from neurofit.options import as_names
from neurofit.settings import Settings
from neurofit.tables.checks.order import TimeColumns, as_days, find_time
from neurofit.tables.column import NUMBER
from neurofit.tables.names import Names
from neurofit.tables.series.keys import find_keys
from neurofit.tables.series.lags import History
from neurofit.tables.series.past import SeriesPast
from neurofit.tables.series.periods import Periods
from neurofit.tables.splits import fingerprints
from neurofit.tables.statistics import summarise
from neurofit.tables.table import Table, used_names
from neurofit.wording import quoted

from .dataset import Dataset
from .roles import find_all
from .stated_columns import stated_columns

_FEWEST_PERIODS, _FEWEST_STATED_PERIODS = 12, 6
_LEAST_FILLED, _LEAST_STATED_FILLED = 0.4, 0.02  # of the periods from a series' first to its last
_MOST_CELLS, _MOST_CELLS_PER_ROW = 1_000_000, 20  # the larger holds for series × periods
_MOST_KNOWN = 12
_STRAY_SHARE = 0.01
_LEAST_SCALE = 1e-3  # of the target's deviation


class _NoSeries(NeurofitError):
    """Says why. It reaches the user only if series were stated."""


def stated_series(settings: Settings, names: list[str]) -> list[str]:
    if not settings.stated("series"):
        return []
    return find_all(Names(names), as_names(settings.series))


def find_series(data: Dataset, settings: Settings) -> SeriesPast | None:
    """None unless the rows follow some things from period to period."""
    is_stated = settings.stated("series")
    is_plain = settings.stated("solver") or not data.table.named  # then nothing is guessed
    if settings.series is None or (is_plain and not is_stated):
        return None
    try:
        return _series(data, settings, is_stated)
    except _NoSeries as error:
        if is_stated:
            raise NeurofitError(f"{option_name('series')} cannot be used: {error}.") from None
        return None


def forgone_forecasts(data: Dataset, settings: Settings) -> list[Finding]:
    """A finding if the rows are series, and only a setting keeps them from being forecast."""
    if settings.stated("series") or not stated_columns(settings, data.table):
        return []
    past = find_series(data, replace(settings, monotonic_cst=None, terms=(), exposure=None))
    if past is None or not len(past.key_places):
        return []
    keys = tuple(data.table.names[place] for place in past.key_places)
    message = (
        f"The rows are series, one for each {quoted(keys)}. With a constraint, terms or an "
        "exposure, later rows are not forecast from their series' past, which may cost accuracy. "
        f"If that is meant, add {spelled('series', None)}."
    )
    return [Finding("not_forecast", message, keys)]


def _series(data: Dataset, settings: Settings, is_stated: bool) -> SeriesPast:
    table, used = data.table, used_names(data.table.columns)
    if stated_columns(settings, table) or settings.objective().is_probability:
        raise _NoSeries("forecasts take no constraints, terms or exposure, and give no probability")
    if len(data.targets) > 1:
        raise _NoSeries("forecasts are for one target at a time")
    if data.n_rows > len(data):
        raise _NoSeries(f"the table must be in memory, as with {spelled('stream', False)}")
    if data.groups is not None:
        raise _NoSeries("with groups, the error is for new ones, and those have no past")
    time = TimeColumns((data.time_name,)) if data.time_name in used else None
    time = time or (find_time(table) if settings.time == "auto" else None)
    if time is None:
        remedy = (
            "Make the index a column"
            if data.time_name
            else f"Name it with {spelled('time', 'NAME')}"
        )
        raise _NoSeries(f"no column holds the time. {remedy}")
    times = as_days(table.select(list(time.names)).values.astype(float), time.steps)
    if is_stated:
        names = tuple(name for name in stated_series(settings, table.names) if name in used)
    elif (found := find_keys(table, times, time.names)) is not None:
        names = found
    else:
        raise _NoSeries("its rows are events")
    if not np.isfinite(times).any():
        raise _NoSeries("the time is blank in every row")
    # A mistyped year would stretch every series over periods that it never had.
    rows = np.flatnonzero(_without_strays(times))
    return _laid_out(table.take(rows), data.y[rows, 0], times[rows], time, names, is_stated)


def _without_strays(times: np.ndarray) -> np.ndarray:
    """Leaves out a few rows at either end that a long gap parts from the rest."""
    ordered = np.sort(times[np.isfinite(times)])
    n_few = max(1, int(_STRAY_SHARE * len(ordered)))
    if len(ordered) < _FEWEST_PERIODS:
        return np.isfinite(times)
    cuts = np.flatnonzero(np.diff(ordered) > (ordered[-1 - n_few] - ordered[n_few]) / 2)
    first = cuts[cuts < n_few].max(initial=-1) + 1
    last = cuts[cuts >= len(ordered) - 1 - n_few].min(initial=len(ordered) - 1)
    return (times >= ordered[first]) & (times <= ordered[last])


def _laid_out(
    table: Table,
    y: np.ndarray,
    times: np.ndarray,
    time: TimeColumns,
    names: tuple[str, ...],
    is_stated: bool,
) -> SeriesPast:
    time_places, key_places = (
        np.array(list(map(table.names.index, one)), int) for one in (time.names, names)
    )
    keys = table.values[:, key_places].astype(float)
    _, firsts, series = np.unique(fingerprints(keys), return_index=True, return_inverse=True)
    order = np.lexsort([times, series])
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not (gaps > 0).any():
        raise _NoSeries("no series has rows at two times")
    periods = Periods.of(times, gaps[gaps > 0], time.has_calendar(table))
    numbers = periods.numbers(times)
    shape = len(firsts), 1 - int(numbers.min())
    if shape[1] < (fewest := _FEWEST_STATED_PERIODS if is_stated else _FEWEST_PERIODS):
        raise _NoSeries(f"the table has under {fewest} periods")
    if shape[0] * shape[1] > max(_MOST_CELLS, _MOST_CELLS_PER_ROW * len(y)):
        raise _NoSeries("the rows are spread too thinly over the periods")
    cells = series * shape[1] + numbers + shape[1] - 1

    def by_period(x: np.ndarray) -> np.ndarray:
        """Rows of one series and period are averaged."""
        sums, counts = (
            np.bincount(cells, one, np.prod(shape)) for one in (np.nan_to_num(x), ~np.isnan(x))
        )
        return (sums / np.where(counts, counts, np.nan)).reshape(shape)

    is_known = ~np.isnan(values := by_period(y))
    spans = shape[1] - is_known[:, ::-1].argmax(axis=1) - is_known.argmax(axis=1)
    week = round(periods.seasons.get("week", 1))
    open_share = len(np.unique(numbers % week)) / week  # closed hours and days do not count
    least_filled = _LEAST_STATED_FILLED if is_stated else _LEAST_FILLED
    if is_known.sum() < least_filled * open_share * spans.sum():
        raise _NoSeries("most periods have no row")
    known_places = np.array(
        [
            j
            for j, one in enumerate(table.columns)
            if one.kind == NUMBER and one.name not in (*names, *time.names)
        ][:_MOST_KNOWN],
        int,
    )
    early = numbers <= -(shape[1] // 3)  # units are taken from before any test's origin
    units = summarise(np.c_[y, table.values[:, known_places]][early], None).deviation
    past = SeriesPast(
        time_places=time_places,
        time_steps=tuple(map(float, time.steps)),
        periods=periods,
        seasons=tuple(name for name, length in periods.seasons.items() if length < shape[1] - 1),
        key_places=key_places,
        key_values=keys[firsts],
        values=values,
        shared=_shared_course(values),
        end=0.0,
        known_places=known_places,
        known_units=np.where(units[1:] > 0, units[1:], 1),
        usual=np.empty((*shape, len(known_places)), np.float32),
        least_scale=float(_LEAST_SCALE * (units[0] or np.abs(y).max() or 1)),
        is_amount=bool(y.min() >= 0),
    )
    for k, place in enumerate(known_places):
        past.usual[..., k] = History(by_period(table.values[:, place])).trailing(past.windows.level)
    return past


def _shared_course(values: np.ndarray) -> np.ndarray:
    """The series' mean, chained from their changes, so that one that starts or stops is no jump."""
    is_known = ~np.isnan(values)
    latest = np.maximum.accumulate(is_known * np.arange(values.shape[1]), axis=1)
    changes = np.diff(np.take_along_axis(values, latest, axis=1), axis=1)
    counts = (is_known[:, 1:] & ~np.isnan(changes)).sum(axis=0)
    steps = np.nansum(changes, axis=0) / np.maximum(counts, 1)
    return np.where(is_known.any(axis=0), np.cumsum([np.nanmean(values[:, 0]), *steps]), np.nan)
