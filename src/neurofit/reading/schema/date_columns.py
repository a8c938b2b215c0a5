"""Whether text is a column of dates, in which order, century and zone, and each cell's day."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from neurofit.reading.values.date_spellings import DATE_ORDERS, MICROSECONDS_PER_DAY
from neurofit.reading.values.dates import Dates, are_packed_dates, names_a_date
from neurofit.reading.values.zones import on_clock, zone_of
from neurofit.tables.checks.order import is_sorted
from neurofit.tables.column import DATE, Column
from neurofit.wording import quote

from .distinct_cells import Cells, DistinctCells
from .locale import OTHER_NOTATION, AmbiguityError, Locale, possible_orders, shows_another_locale

NOT_A_DATE = "{} is not a date"

_SAMPLE = 200
_FEW_CODES, _REPEATS_OF_A_CODE = 12, 3
_NEXT_YEARS = 5  # two-digit years may run on this far from the present
_LATER_YEARS = 20  # and those of new rows this far beyond training


def infer_date(cells: DistinctCells, blank: Column, locale: Locale) -> Column | None:
    """`blank` with the cells' order, century and zone, or None if they are not dates."""
    sample = cells.text.gather_every(1 + len(cells.text) // _SAMPLE)
    has_bare_digits = sample.str.strip_chars().str.contains(r"^\d+(\.\d+)?$").mean() or 0
    if not sample.str.contains(r"\d\d").any() or _are_seasons(cells.text):
        return None
    if has_bare_digits > 0.5 and not are_packed_dates(cells.text):  # type: ignore[operator]
        return None
    if np.isnan(list(_readings(Dates(sample), 2000).values())).all():
        return None
    dates, this_year = cells.dates, date.today().year
    readings = _readings(dates, this_year)
    is_read = np.asarray(~np.isnan(list(readings.values())).all(axis=0))
    if not cells.are_mostly(is_read) or _are_codes(cells):
        return None

    order = _infer_order(cells, readings, locale)
    short_years = dates.short_years(order or DATE_ORDERS[0])
    column = replace(blank, kind=DATE, date_order=order, has_strays=not is_read.all())
    column = replace(column, last_year=_last_short_year(short_years, this_year))
    clock = _clock(dates, order, column.last_year)
    if (has_zone := ~np.isnan(clock + dates.offsets)).any():
        column = replace(column, zone=zone_of(clock[has_zone], dates.offsets[has_zone]))
    return with_century(column, clock / MICROSECONDS_PER_DAY, keeps_span=bool(short_years))


def with_century(column: Column, days: np.ndarray, keeps_span: bool = False) -> Column:
    """New rows' two-digit years get the century around the training dates. If training had such
    years, the century `keeps_span`: it holds them as they were read."""
    if np.isnan(days).all():
        return column
    first, last = (
        int(np.clip(1970 + end(days) // 365.2425, 100, 9000)) for end in (np.nanmin, np.nanmax)
    )
    if keeps_span and last - first > 96:
        return column
    latest = max(date.today().year, last) + _LATER_YEARS
    return replace(column, last_year=min(latest, max((first + last) // 2 + 50, last)))


def read_dates(cells: DistinctCells, column: Column, locale: Locale) -> Cells:
    dates = cells.dates
    order = None
    is_foreign = np.zeros(len(cells.text), bool)
    if dates.depend_on_order:
        readings = _readings(dates, column.last_year)
        if not (order := locale.options.dates) and column.date_order:
            is_date = ~np.isnan(list(readings.values())).all(axis=0)
            is_foreign = is_date & np.isnan(readings[column.date_order])
            is_overruled = shows_another_locale(is_foreign) and possible_orders(readings)
            order = None if is_overruled else column.date_order
        order = order or _infer_order(cells, readings, locale)
        locale.remarks[f"Dates have the {str(order).replace('-', ' ')}."] = None
    clock = _clock(dates, order, column.last_year)
    if column.zone:
        clock = np.where(
            np.isnan(dates.offsets), clock, on_clock(clock - dates.offsets, column.zone)
        )
    return Cells(
        clock / MICROSECONDS_PER_DAY,
        {
            NOT_A_DATE: np.isnan(clock),
            OTHER_NOTATION: is_foreign & ~np.isnan(clock) & (order == column.date_order),
        },
    )


def _readings(dates: Dates, last_year: int) -> dict[str, np.ndarray]:
    orders = DATE_ORDERS if dates.depend_on_order else DATE_ORDERS[:1]
    return {order: dates.clock(order, last_year) for order in orders}


def _clock(dates: Dates, order: str | None, last_year: int) -> np.ndarray:
    """In that order, and a cell that it cannot read with its day and month the other way round."""
    clock = dates.clock(order or DATE_ORDERS[0], last_year)
    for other in DATE_ORDERS[:2] if order in DATE_ORDERS[:2] and np.isnan(clock).any() else ():
        clock = np.where(np.isnan(clock), dates.clock(other, last_year), clock)
    return clock


def _infer_order(
    cells: DistinctCells, readings: dict[str, np.ndarray], locale: Locale
) -> str | None:
    """From the user, the column's own cells, or the sheet's other columns."""
    if not cells.dates.depend_on_order or locale.options.dates:
        return locale.options.dates
    possible = possible_orders(readings)
    if "year-first" in possible and len(possible) > 1:
        verdict = _is_year_first(
            cells, readings["year-first"], [readings[one] for one in possible[:-1]]
        )
        possible = {True: possible[-1:], False: possible[:-1], None: possible}[verdict]
    choices = possible or list(DATE_ORDERS[:2])
    first, *others = (readings[order] for order in choices)
    disputed = np.flatnonzero(np.any([np.abs(first - other) > 0 for other in others], axis=0))
    if not len(disputed):
        return choices[0]
    if possible and locale.date_order in possible:
        return locale.date_order
    firsts = " or ".join(f"the {order.removesuffix('-first')}" for order in choices)
    example = quote(cells.text[int(disputed[0])])
    message = f"In column {quote(cells.name)}, {example} could have {firsts} first."
    raise AmbiguityError(message, "dates", choices)


def _is_year_first(cells: DistinctCells, own: np.ndarray, others: list[np.ndarray]) -> bool | None:
    """23-01-09 is year-first if only that sorts the rows, or keeps them within a few years."""
    is_in_order = is_sorted(own)
    are_others_in_order = any(map(is_sorted, others))
    if is_in_order != are_others_in_order:
        return is_in_order
    # Few write 23/01/09 or 23.01.09, and 01-03-15 is the first of a month, not a day in 2001.
    if (
        not cells.text.str.contains(r"^\s*\d\d-\d\d-").any()
        or cells.text.str.starts_with("01-").all()
    ):
        return False
    span, other_span = (np.nanmax(clock) - np.nanmin(clock) for clock in (own, others[0]))
    return True if 2 * span < other_span else False if 2 * other_span <= span else None


def _last_short_year(years: set[int], this_year: int) -> int:
    """Two-digit years are not in the future, unless they run on from the present for a few."""
    ahead = {(year - this_year + 50) % 100 - 50 for year in years}
    if not ahead & {-1, 0} or not ahead & {1, 2}:
        return this_year
    first = next(n for n in range(0, -52, -1) if not ahead & {n - 1, n - 2})
    last = next(n for n in range(52) if not ahead & {n + 1, n + 2})
    if last <= _NEXT_YEARS:
        return this_year + last
    return this_year if first < -_NEXT_YEARS * 4 else this_year + first - 1  # all a century ago


def _are_seasons(text: pl.Series) -> bool:
    """2009-10 and 2010-11 together are fiscal years, and not October and November."""
    years = (
        text.str.extract_groups(r"^\s*\d\d(\d\d)[-/](\d\d)\s*$")
        .struct.unnest()
        .cast(pl.Int64, strict=False)
    )
    return len(text) > 1 and ((years[:, 0] + 1) % 100 == years[:, 1]).fill_null(False).all()


def _are_codes(cells: DistinctCells) -> bool:
    """A few values like 10-10-10 that keep coming back, under a name that is not a date's."""
    are_few = len(cells.text) <= min(_FEW_CODES, cells.counts.sum() / _REPEATS_OF_A_CODE)
    are_short = are_few and cells.text.str.contains(r"^\s*\d\d?[-.]\d\d?[-.]\d\d\s*$").all()
    return bool(are_short and not names_a_date(cells.name))
