"""What a date says beside its place in time: weekday, time of year and time of day."""

from dataclasses import dataclass

import numpy as np

from .table import DATE, LABEL, Column, Table

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PERIODS = {"year": 365.2425, "day": 1.0}
_ROWS_PER_DAY = 4  # with this many, a day's own effect can be learned
_MOST_DAYS = 5000


@dataclass(frozen=True)
class CalendarPart:
    """A column derived from the date column at `source`."""

    source: int
    part: str  # "weekday", "which day", or "sin" or "cos" and a period
    first_day: float = 0.0
    n_days: int = 0

    def column(self, date: Column) -> Column:
        name = f"{date.name}: {self.part}"
        if self.part == "weekday":
            return Column(name, LABEL, WEEKDAYS)
        if self.part == "which day":
            return Column(name, LABEL, ("",) * self.n_days)
        return Column(name)

    def values(self, days: np.ndarray) -> np.ndarray:
        if self.part == "weekday":
            return (np.floor(days) + 3) % 7  # 1 January 1970 was a Thursday
        if self.part == "which day":
            day = np.floor(days) - self.first_day
            return np.where((day < 0) | (day >= self.n_days), -1, day)
        wave, period = self.part.split()
        angle = 2 * np.pi * (days / PERIODS[period] % 1)
        return np.sin(angle) if wave == "sin" else np.cos(angle)


def choose_parts(table: Table, with_days: bool) -> tuple[CalendarPart, ...]:
    """Only the cycles that the dates go through: half a year cannot show a season."""
    parts = []
    for source, column in enumerate(table.columns):
        if column.kind != DATE:
            continue
        moments = table.values[:, source]
        moments = moments[~np.isnan(moments)]
        days = np.unique(np.floor(moments))
        if len(days) < 2:
            continue
        if len(days) >= 14 and np.median(np.diff(days)) < 7:
            parts.append(CalendarPart(source, "weekday"))
        in_many_months = len(np.unique(days % PERIODS["year"] // 31)) > 3
        if days[-1] - days[0] >= 365 and in_many_months:
            parts += [CalendarPart(source, "sin year"), CalendarPart(source, "cos year")]
        if np.ptp(moments % 1) > 1e-6:
            parts += [CalendarPart(source, "sin day"), CalendarPart(source, "cos day")]
        n_days = int(days[-1] - days[0]) + 1
        if with_days and 30 < n_days <= min(_MOST_DAYS, len(moments) / _ROWS_PER_DAY):
            parts.append(CalendarPart(source, "which day", float(days[0]), n_days))
    return tuple(parts)


def with_parts(values: np.ndarray, parts: tuple[CalendarPart, ...]) -> np.ndarray:
    if not parts:
        return values
    return np.column_stack([values, *(part.values(values[:, part.source]) for part in parts)])


def as_moments(days: np.ndarray) -> np.ndarray:
    return np.round(days * 86_400).astype("datetime64[s]")
