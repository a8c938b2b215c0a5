"""What a date says beside its place in time: weekday, time of year and time of day."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurofit.tables.column import CATEGORICAL, Column

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PERIODS = {"year": 365.2425, "day": 1.0}
CYCLES = ("sin year", "cos year", "sin day", "cos day")
_ROWS_PER_DAY = 4
_WIDE_GAP = 1 / 8  # of a cycle
MOST_DAYS = 5000


@dataclass(frozen=True)
class CalendarPart:
    """A column derived from the date column at `source`."""

    source: int
    part: str  # "weekday", "which day", or "sin" or "cos" and a period
    first_day: float = 0.0
    n_days: int = 0
    # The stretches of a cycle that training did not see: each one's start and length, in cycles.
    gaps: tuple[tuple[float, float], ...] = ()

    def column(self, date: Column) -> Column:
        name = f"{date.name}: {self.part}"
        if self.part == "weekday":
            return Column(name, CATEGORICAL, levels=WEEKDAYS)
        if self.part == "which day":
            return Column(name, CATEGORICAL, levels=("",) * self.n_days)
        return Column(name)

    def values(self, days: np.ndarray) -> np.ndarray:
        if self.part == "weekday":
            return (np.floor(days) + 3) % 7  # 1 January 1970 was a Thursday
        if self.part == "which day":
            day = np.floor(days) - self.first_day
            return np.where((day < 0) | (day >= self.n_days), -1, day)
        angle = 2 * np.pi * self._nearest_seen(self._phases(days))
        return np.sin(angle) if self.part.startswith("sin") else np.cos(angle)

    def with_gaps_of(self, days: np.ndarray) -> Self:
        if self.part not in CYCLES:
            return self
        seen = np.unique(self._phases(days[~np.isnan(days)]))
        lengths = np.diff(seen, append=seen[:1] + 1)
        is_wide = lengths > _WIDE_GAP
        return replace(
            self, gaps=tuple(zip(seen[is_wide].tolist(), lengths[is_wide].tolist(), strict=True))
        )

    def is_unseen(self, days: np.ndarray) -> np.ndarray:
        phases = self._phases(days)
        return np.abs(self._nearest_seen(phases) - phases) > _WIDE_GAP / 3

    def _phases(self, days: np.ndarray) -> np.ndarray:
        return days / PERIODS[self.part.split()[1]] % 1

    def _nearest_seen(self, phases: np.ndarray) -> np.ndarray:
        """A wave that was fitted to mornings alone says nothing of the night."""
        for start, length in self.gaps:
            into = (phases - start) % 1
            phases = phases - np.where(into < length, into - length * (into > length / 2), 0)
        return phases


def choose_parts(source: int, days: np.ndarray, has_times: bool, n_rows: int) -> list[CalendarPart]:
    """Only the cycles that a column's different `days` go through: half a year shows no season.

    With enough of its `n_rows` on each day, that day's own effect is learned too.
    """
    if len(days) < 2:
        return []
    names = ["weekday"] if len(days) >= 14 and np.median(np.diff(days)) < 7 else []
    in_many_months = len(np.unique(days % PERIODS["year"] // 31)) > 3
    if days[-1] - days[0] >= 365 and in_many_months:
        names += ["sin year", "cos year"]
    if has_times:
        names += ["sin day", "cos day"]
    parts = [CalendarPart(source, name) for name in names]
    n_days = int(days[-1] - days[0]) + 1
    if 30 < n_days <= min(MOST_DAYS, n_rows / _ROWS_PER_DAY):
        parts.append(CalendarPart(source, "which day", float(days[0]), n_days))
    return parts


def with_parts(values: np.ndarray, parts: tuple[CalendarPart, ...]) -> np.ndarray:
    if not parts:
        return values
    return np.column_stack([values, *(part.values(values[:, part.source]) for part in parts)])


def as_moments(days: np.ndarray) -> np.ndarray:
    return np.round(days * 86_400).astype("datetime64[s]")
