"""Finding a table's time: a date, a period, a year, a clock or a counter, in any row order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurofit.tables.column import DATE, NUMBER, Column
from neurofit.tables.names import words_in
from neurofit.tables.table import Table

from .ids import is_counter

_SHARE_IN_ORDER = 0.9  # short of all, for a file that runs through the dates once for each shop
_FEWEST_MOMENTS, _MANY_ROWS = 3, 30
_TIME_WORDS = {"year", "yr", "date", "timestamp", "period"}
_NUMBERING = {"no", "nr", "num", "number", "index", "id"}
# These date a thing, and not the row.
_ATTRIBUTE_WORDS = {"birth", "born", "dob", "birthday", "built", "blt", "build", "construction"}
_ATTRIBUTE_WORDS |= {"remod", "renovated", "founded", "established", "establishment", "vintage"}
_PARTS = {  # of a year: each one's names, its length in days, and its highest value
    ("month", "mo", "mnth"): (31, 12),
    ("quarter", "qtr"): (93, 4),
    ("week",): (7, 53),
    ("day",): (1, 31),
    ("hour", "hr"): (1 / 24, 24),
}
_YEAR = 372  # days, so that twelve months of 31 keep their order


@dataclass(frozen=True)
class TimeColumns:
    """A row's time is the sum of these columns, each times its step."""

    names: tuple[str, ...]
    steps: tuple[float, ...] = (1.0,)

    def times(self, table: Table) -> np.ndarray:
        return table.select(list(self.names)).values @ np.array(self.steps)

    def has_calendar(self, table: Table) -> bool:
        return self.steps[0] == _YEAR or table.select([self.names[0]]).columns[0].kind == DATE


def as_days(parts: np.ndarray, steps: Sequence[float]) -> np.ndarray:
    """Times from rows × parts. A year with its month or week becomes days since 1970."""
    if steps[0] != _YEAR:
        return parts @ np.array(steps)
    months, days = 12 * (parts[:, 0] - 1970), np.zeros(len(parts))
    for values, step in zip(parts.T[1:], steps[1:], strict=True):
        if step >= 31:
            months += (values - 1) * step / 31
        else:
            days += (values - (step >= 1)) * step
    starts = np.nan_to_num(months).clip(-1e6, 1e6).astype(int).astype("datetime64[M]")
    return starts.astype("datetime64[D]").astype(float) + days + 0 * months


def as_parts(times: np.ndarray, steps: Sequence[float]) -> np.ndarray:
    """The inverse of `as_days`."""
    if steps[0] != _YEAR:
        return times[:, np.newaxis] if len(steps) == 1 else np.c_[times // 1, times % 1 * 24]
    dates = np.floor(times).astype("datetime64[D]")
    years, months = np.divmod(dates.astype("datetime64[M]").astype(int), 12)
    by_step = {
        _YEAR: years + 1970,
        93: months // 3 + 1,
        31: months + 1,
        7: (dates - dates.astype("datetime64[Y]")).astype(int) // 7 + 1,
        1: (dates - dates.astype("datetime64[M]")).astype(int) + 1,
        1 / 24: np.round(times % 1 * 24),
    }
    return np.column_stack([by_step[step] for step in steps]).astype(float)


def find_time(table: Table, rows: np.ndarray | None = None) -> TimeColumns | None:
    """One that the table is sorted by comes first. A sample gives its `rows` in the table."""
    columns = [
        one
        for one in zip(table.columns, table.values.T, strict=True)
        if one[0].kind in (DATE, NUMBER)
    ]
    clocks = [(one, values) for one, values in columns if one.clock == "h:m" and not one.unit]
    found: list[tuple[TimeColumns, bool]] = []  # and whether it counts if the rows are not sorted
    for column, values in columns:
        words = set(words_in(column.name))
        is_of_row = not words & _ATTRIBUTE_WORDS
        if column.kind == DATE:
            # A clock adds to the dates only where they are too few by themselves.
            is_short = clocks and len(np.unique(values)) < 10 and not np.nansum(values % 1)
            time = (
                TimeColumns((column.name, clocks[0][0].name), (1, 1 / 24))
                if is_short
                else TimeColumns((column.name,))
            )
            found.append((time, is_of_row))
        elif are_years(column, values):
            found.append((_with_parts_of_year(column, columns), is_of_row))
        elif highest := [
            most
            for names, (_, most) in _PARTS.items()
            if words - _NUMBERING <= set(names) and words & set(names)
        ]:
            # Week 80 is a count from some start, and week 8 may come again each year.
            found.append((TimeColumns((column.name,)), np.fmax.reduce(values) > highest[0]))
        elif words & _TIME_WORDS or is_counter(values, rows):
            is_moment = words & {"date", "timestamp"} or words == {"period"}
            found.append(
                (TimeColumns((column.name,)), bool(is_moment) and is_of_row and "to" not in words)
            )
    # A time of day that comes again and again is a cycle.
    found += [
        (TimeColumns((one.name,)), len(np.unique(values)) > 0.8 * len(values))
        for one, values in clocks
    ]
    found.sort(key=lambda one: table.columns[table.names.index(one[0].names[0])].kind != DATE)
    in_order = [time for time, _ in found if is_sorted(time.times(table))]
    in_any_order = (
        time
        for time, counts in found
        if counts and _n_moments(time.times(table)) >= _FEWEST_MOMENTS
    )
    return in_order[0] if in_order else next(in_any_order, None)


def are_years(column: Column, values: np.ndarray) -> bool:
    is_named_so = not {"year", "yr"}.isdisjoint(words_in(column.name))
    return is_named_so and bool(1800 <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= 2200)


def _n_moments(times: np.ndarray) -> int:
    return len(np.unique(times[~np.isnan(times)]))


def _with_parts_of_year(year: Column, columns: list[tuple[Column, np.ndarray]]) -> TimeColumns:
    """Its parts are named like it, as mo_sold is like yr_sold."""
    rest = set(words_in(year.name)) - {"year", "yr"}
    steps = {year.name: float(_YEAR)}
    for names, (days, highest) in _PARTS.items():
        is_finer = (
            days < min(steps.values())
            and (days != 7 or len(steps) == 1)
            and (days != 1 or 31 in steps.values())
        )
        for column, values in columns:
            words = set(words_in(column.name))
            if (
                is_finer
                and words & set(names)
                and words - set(names) == rest
                and np.fmax.reduce(values) <= highest
            ):
                steps[column.name] = days
    return (
        TimeColumns(tuple(steps), tuple(steps.values()))
        if len(steps) > 1
        else TimeColumns((year.name,))
    )


def is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    n_up = np.count_nonzero(steps > 0)
    n_down = np.count_nonzero(steps < 0)
    fewest = 4 if len(values) < _MANY_ROWS else _FEWEST_MOMENTS - 1  # steps that are no chance
    return bool(max(n_up, n_down) >= max(fewest, _SHARE_IN_ORDER * (n_up + n_down)))
