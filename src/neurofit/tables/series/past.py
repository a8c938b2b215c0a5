"""A table's series as a matrix, and the inputs that a forecast gets from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from neurofit.tables.checks.order import as_days, as_parts
from neurofit.tables.column import CATEGORICAL, NUMBER, UNUSED, Column
from neurofit.tables.splits import fingerprints
from neurofit.tables.table import BY_POSITION, Table

from .lags import History, LagMaker, Lags, Windows
from .periods import Periods

_PHASES_AS_LABELS = {"month": 12, "weekday": 7, "hour": 24, "day of the month": 31}
_SHARED = ("pattern", "mean of 3", "level 1 before")  # the guesses that the other series lend
_LARGEST_INPUT = 8.0
_PEAK = 4.0  # in units of a series' scale
_PERIODS_TO_STOP, _WEEKS_TO_LOOK_BACK = 3, 8


class Forecasts(NamedTuple):
    """Which rows of a table are forecast: for which series, from which column of the history, and
    how many periods after that."""

    rows: np.ndarray
    series: np.ndarray
    origins: np.ndarray
    ahead: np.ndarray


class Inputs(NamedTuple):
    lags: Lags
    of_lags: np.ndarray  # for the line that makes the first correction
    of_columns: np.ndarray  # for that line too
    table: Table  # for the model that makes the second


@dataclass(frozen=True)
class SeriesPast:
    time_places: np.ndarray
    time_steps: tuple[float, ...]
    periods: Periods
    seasons: tuple[str, ...]
    key_places: np.ndarray
    key_values: np.ndarray  # series × those columns, in the order of their fingerprints
    values: np.ndarray  # series × periods
    shared: np.ndarray  # by period: the course of all series together
    end: float  # the number of the last of those periods
    known_places: np.ndarray  # numbers that are known in advance, such as a price
    known_units: np.ndarray
    usual: np.ndarray  # series × periods × those: their recent means, or only the latest
    least_scale: float
    is_amount: bool

    @cached_property
    def windows(self) -> Windows:
        return Windows({name: self.periods.seasons[name] for name in self.seasons})

    @property
    def horizon(self) -> int:
        """How many periods ahead it can learn to forecast."""
        return min(self.periods.horizon, self.values.shape[1] // 4)

    @cached_property
    def lags(self) -> LagMaker:
        return LagMaker(History(self.values), self.windows, self.least_scale, self.is_amount)

    @cached_property
    def last_origins(self) -> np.ndarray:
        """Each series' last column with a value, or -1."""
        columns = np.arange(self.values.shape[1])
        return np.max(~np.isnan(self.values) * (columns + 1), axis=1, initial=0) - 1

    def until(self, n_periods: int) -> Self:
        """As it was after its first `n_periods`."""
        return replace(
            self,
            values=self.values[:, :n_periods],
            shared=self.shared[:n_periods],
            usual=self.usual[:, :n_periods],
            end=self.end - self.values.shape[1] + n_periods,
        )

    def summary(self) -> Self:
        """Only what forecasts from the last values need."""
        tail = slice(-self.windows.reach, None)
        usual = self.usual[np.arange(len(self.values)), self.last_origins, np.newaxis]
        return replace(
            self, values=self.values[:, tail].copy(), shared=self.shared[tail].copy(), usual=usual
        )

    def times(self, table: Table) -> np.ndarray:
        return as_days(table.values[:, self.time_places].astype(float), self.time_steps)

    def series_of(self, table: Table) -> np.ndarray:
        """Each row's series, or -1 for a new one."""
        own = fingerprints(table.values[:, self.key_places].astype(float))
        places = np.minimum(self._keys.searchsorted(own), len(self._keys) - 1)
        return np.where(self._keys[places] == own, places, -1)

    def columns_of(self, table: Table) -> np.ndarray:
        """Each row's period as a column of `values`, perhaps past its end; -1 for a blank time."""
        times = self.times(table)
        numbers = self.periods.numbers(np.nan_to_num(times))
        return np.where(np.isnan(times), -1, numbers + self.values.shape[1] - 1 - int(self.end))

    def forecasts(self, table: Table) -> Forecasts:
        """The rows that come after the last value of a known series."""
        series, columns = self.series_of(table), self.columns_of(table)
        origins = np.where(series >= 0, self.last_origins[series], -1)
        rows = np.flatnonzero((origins >= 0) & (columns > origins))
        return Forecasts(rows, series[rows], origins[rows], (columns - origins)[rows])

    def future(self, columns: tuple[Column, ...], n_ahead: int) -> Table:
        """The time and the keys of the next periods, for each series that has not stopped."""
        n_periods = self.values.shape[1]
        gaps = np.diff(np.flatnonzero(~np.isnan(self.shared)))
        patience = max(_PERIODS_TO_STOP, gaps.max(initial=0))
        series = np.flatnonzero(self.last_origins >= max(0, n_periods - 1 - patience))
        numbers = np.arange(1, 1 + self._open_phases.size * n_ahead)
        is_open = self._open_phases[(numbers - 1) % self._open_phases.size]
        times = self.periods.times(numbers[is_open][:n_ahead])
        keys = self.key_values[series[np.lexsort([series, *self.key_values[series].T[::-1]])]]
        values = np.c_[
            np.tile(as_parts(times, self.time_steps), (len(keys), 1)),
            keys.repeat(len(times), axis=0),
        ]
        return Table(tuple(columns[j] for j in (*self.time_places, *self.key_places)), values)

    @cached_property
    def _open_phases(self) -> np.ndarray:
        """For the next week's periods, whether such a one had rows lately, as weekends may not."""
        length = round(self.windows.seasons.get("week", 1))
        n_weeks = min(_WEEKS_TO_LOOK_BACK, len(self.shared) // length)
        lately = ~np.isnan(self.shared[-n_weeks * length :]).reshape(n_weeks, length)
        return lately.any(axis=0)

    def inputs(self, table: Table, forecasts: Forecasts) -> Inputs:
        rows, series, origins, ahead = forecasts
        table = table.take(rows)
        lags = self.lags(series, origins, ahead)
        guesses = lags.rivals | self._shared_guesses(origins, ahead)
        usual = self.usual[series, np.minimum(origins, self.usual.shape[1] - 1)]
        changes = (table.values[:, self.known_places] - usual) / self.known_units
        size, distance = lags.level / lags.scale, np.log(ahead)
        numbers = guesses | {"distance ahead": distance, "size": np.arcsinh(size)}
        numbers |= {
            f"change in {table.names[j]}": x
            for j, x in zip(self.known_places, changes.T, strict=True)
        }

        of_lags = np.nan_to_num(np.column_stack(list(guesses.values())))
        of_lags = of_lags.clip(-_LARGEST_INPUT, _LARGEST_INPUT)
        # The line draws a start towards the other guesses, which would flatten a holiday's peak.
        of_lags /= 1 + ((lags.start - lags.level) / lags.scale / _PEAK)[:, np.newaxis] ** 4
        slopes = (np.minimum(distance, np.log(self.periods.horizon)) - 1.5) / 2
        of_columns = np.nan_to_num(changes).clip(-_LARGEST_INPUT, _LARGEST_INPUT)
        return Inputs(
            lags,
            np.c_[of_lags, of_lags * slopes[:, np.newaxis], np.ones(len(rows))],
            of_columns,
            self._beside(table, series, numbers),
        )

    def _shared_guesses(self, origins: np.ndarray, ahead: np.ndarray) -> dict[str, np.ndarray]:
        """All series together show a season more clearly than one, and to one that is new."""
        if len(self.values) == 1:
            return {}
        lags = self._shared_lags(np.zeros_like(origins), origins, ahead)
        rise = (lags.start - lags.level) / lags.scale
        lent = {name: guess + rise for name, guess in lags.rivals.items() if name.endswith(_SHARED)}
        return {"all: start": rise} | {f"all: {name}": guess for name, guess in lent.items()}

    def _beside(self, table: Table, series: np.ndarray, numbers: dict[str, np.ndarray]) -> Table:
        """The table's other columns, and then these numbers and the calendar. Time itself is left
        out: what was true of one date says nothing of a later one."""
        phases = self.periods.phases(self.times(table))
        made = [(Column(name), x) for name, x in (numbers | phases).items() if name != "weekday"]
        labels = {
            name: (np.floor(phases[name]), n)
            for name, n in _PHASES_AS_LABELS.items()
            if name in phases
        }
        if any(table.columns[place].kind == NUMBER for place in self.key_places):
            labels["series"] = series, len(self.values)
        made += [
            (Column(f"which {name}", CATEGORICAL, levels=("",) * n), x)
            for name, (x, n) in labels.items()
        ]
        kept = [
            place
            for place, column in enumerate(table.columns)
            if column.kind != UNUSED and place not in self.time_places
        ]
        own = (replace(table.columns[place], name=f"[{table.names[place]}]") for place in kept)
        values = np.column_stack([table.values[:, kept], *(x for _, x in made)])
        return Table((*own, *(column for column, _ in made)), values, BY_POSITION, table.texts)

    @cached_property
    def _keys(self) -> np.ndarray:
        return fingerprints(self.key_values)

    @cached_property
    def _shared_lags(self) -> LagMaker:
        return LagMaker(
            History(self.shared[np.newaxis]), self.windows, self.least_scale, self.is_amount
        )
