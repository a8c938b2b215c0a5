"""A table's periods: how far apart its rows come, and in which seasons they may repeat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_DAYS_PER_MONTH, _DAYS_PER_YEAR = 30.436875, 365.2425
_NAMES = {"year": 365.2425, "quarter": 91.31, "month": 30.44, "week": 7, "day": 1, "hour": 1 / 24}
_NAMES |= {"minute": 1 / 1440}
_MOST_PERIODS_IN_SEASON = 20_000
# By the length of a period in days: how many periods ahead people usually plan.
_HORIZONS = ((0.03, 672), (0.5, 504), (3, 182), (20, 52), (60, 24), (200, 12), (np.inf, 5))
_PLAIN_HORIZON = 100


def _months(days: np.ndarray) -> np.ndarray:
    return np.floor(days).astype("datetime64[D]").astype("datetime64[M]").astype(float)


@dataclass(frozen=True)
class Periods:
    """They are numbered so that the one that holds the time `last` is 0."""

    last: float
    step: float  # in months if it `is_monthly`, and otherwise in the time's own unit
    is_monthly: bool
    has_calendar: bool  # whether times are days since 1970

    @classmethod
    def of(cls, times: np.ndarray, gaps: np.ndarray, has_calendar: bool) -> Self:
        """`gaps` are those between a series' rows."""
        step = float(np.quantile(gaps, 0.4, method="lower"))
        last = float(times.max())
        months = round(step / _DAYS_PER_MONTH)
        if has_calendar and months and abs(step - months * _DAYS_PER_MONTH) < 2.6:
            return cls(last, months, True, True)
        if has_calendar:  # times of day scatter about the step that was meant
            meant = next((one for one in _NAMES.values() if abs(step / one - 1) < 0.1), None)
            step = meant or max(1, round(step * 86_400)) / 86_400
        return cls(last, step, False, has_calendar)

    def numbers(self, times: np.ndarray) -> np.ndarray:
        """For times that are not blank."""
        since = times - self.last
        if self.is_monthly:
            since = _months(times) - _months(np.array(self.last))
        elif self.has_calendar and self.step >= 1:  # an afternoon belongs to its own day
            since = np.floor(times) - np.floor(self.last)
        return np.floor(since.clip(-1e15, 1e15) / self.step + 0.5).clip(-1e15, 1e15).astype(int)

    def times(self, numbers: np.ndarray) -> np.ndarray:
        """Monthly ones keep the day of the month, or its end."""
        if not self.is_monthly:
            return self.last + numbers * self.step
        months = _months(np.array(self.last)) + np.r_[0, numbers] * self.step
        starts, ends = (
            one.astype("datetime64[M]").astype("datetime64[D]").astype(float)
            for one in (months.astype(int), months.astype(int) + 1)
        )
        is_at_end = np.floor(self.last) == ends[0] - 1
        days = ends - 1 if is_at_end else np.minimum(starts + self.last // 1 - starts[0], ends - 1)
        return days[1:] + self.last % 1

    @property
    def days(self) -> float:
        return self.step * _DAYS_PER_MONTH if self.is_monthly else self.step

    @property
    def name(self) -> str:
        names = (name for name, days in _NAMES.items() if abs(self.days / days - 1) < 0.01)
        return next(names, "period") if self.has_calendar else "period"

    @property
    def seasons(self) -> dict[str, float]:
        """The calendar's cycles, shortest first, each with its length in periods. A year of days
        or hours has whole weeks, so that weekdays line up."""
        if not self.has_calendar:
            return {}
        lengths = {"day": 1, "week": 7, "year": 364 if self.days < 7 else _DAYS_PER_YEAR}
        in_periods = {name: days / self.days for name, days in lengths.items()}
        return {name: n for name, n in in_periods.items() if 1.9 < n <= _MOST_PERIODS_IN_SEASON}

    @property
    def horizon(self) -> int:
        if not self.has_calendar:
            return _PLAIN_HORIZON
        return next(n_periods for days, n_periods in _HORIZONS if self.days < days)

    def phases(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """Where each time lies in the calendar, counted from 0, as far as periods can differ."""
        if not self.has_calendar or self.days > 200:
            return {}
        dates = np.floor(times).astype("datetime64[D]")
        phases = {"month": _months(times) % 12}
        if not self.is_monthly:
            phases["day of the year"] = (dates - dates.astype("datetime64[Y]")).astype(float)
            phases["day of the month"] = (dates - dates.astype("datetime64[M]")).astype(float)
            month_ends = dates.astype("datetime64[M]") + np.timedelta64(1, "M")
            phases["days to the month's end"] = np.minimum((month_ends - dates).astype(float), 8)
        if self.days < 7:
            phases["weekday"] = (np.floor(times) + 3) % 7  # 1 January 1970 was a Thursday
        if self.days < 1:
            phases["hour"] = np.round(times % 1 * 24, 4) % 24
        return phases
