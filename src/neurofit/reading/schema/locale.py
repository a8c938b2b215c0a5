"""Settling what can be read two ways: 1.234, and 01/02/2024."""

from functools import cached_property

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled, takes_reading_options
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.values.dates import as_dates
from neurofit.reading.values.numbers import as_numbers
from neurofit.tables.table import Column
from neurofit.wording import quote

_SAMPLE_ROWS = 2000


class AmbiguityError(NeurofitError):
    """Cells can be read in two ways, and their sheet does not say which."""


def _say_which(option: str, *choices: str) -> str:
    if takes_reading_options():
        return f"Say which with {' or '.join(spelled(option, choice) for choice in choices)}."
    return f"Convert the column from text to {'dates' if option == 'dates' else 'numbers'} first."


def _proven(readings: pl.DataFrame) -> set[str]:
    """Of two ways to read a column, those that alone can read some cell."""
    first, second = readings.columns[:2]
    return {
        one
        for one, other in ((first, second), (second, first))
        if (readings[one].is_not_null() & readings[other].is_null()).any()
    }


def _first_dispute(readings: pl.DataFrame) -> int | None:
    disputed = (readings[:, 0] != readings[:, 1]).arg_true()
    return disputed[0] if len(disputed) else None


def _preferring(readings: pl.DataFrame, way: str) -> pl.Series:
    return readings.select(pl.coalesce(way, *readings.columns[:2])).to_series()


class Locale:
    """One sheet's decimal mark and date order. A column's own cells count first, then the rest
    of the sheet, then what the model saw in training. If nothing settles it, the user must."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet, self.options = sheet, options
        self.used: set[str] = set()

    def numbers(self, text: pl.Series, readings: pl.DataFrame, known: Column | None) -> pl.Series:
        """The values of `as_numbers(text)`."""
        proven = _proven(readings)
        dispute = _first_dispute(readings)
        if self.options.decimal:
            mark = self.options.decimal
        elif len(proven) == 1 or (dispute is None):
            mark = min(proven, default="point")
        elif proven or not (mark := self._mark_from_elsewhere(text[dispute], readings, known)):
            point, comma, _ = readings.row(dispute)
            raise AmbiguityError(
                f"In column {quote(text.name)}, {quote(text[dispute])} could be {point:g} or "
                f"{comma:g}. {_say_which('decimal', 'point', 'comma')}"
            )
        self.used.add(mark)
        return _preferring(readings, mark)

    def _mark_from_elsewhere(self, cell: str, readings: pl.DataFrame, known: Column | None) -> str:
        if len(self._marks_in_sheet) == 1:
            return min(self._marks_in_sheet)
        if known and known.magnitude:
            sizes = readings.select(pl.col("point", "comma").abs().median().log()).row(0)
            point, comma = (abs(size - np.log(known.magnitude)) for size in sizes)
            return "point" if point <= comma else "comma"
        points_are_usual = self.sheet.separator == "," or (
            "." in cell and self.sheet.separator != ";"
        )
        return "point" if points_are_usual else ""

    def dates(
        self, text: pl.Series, readings: pl.DataFrame, known: Column | None
    ) -> tuple[pl.Series, bool | None]:
        """The values of `as_dates(text)`, and whether the day came first where that mattered."""
        proven = _proven(readings)
        dispute = _first_dispute(readings)
        if dispute is None and not proven:
            return readings[:, 0], None
        if self.options.dates:
            order = self.options.dates.replace("-", "_")
        elif len(proven) == 1 or dispute is None:
            order = min(proven)
        elif not proven and len(self._orders_in_sheet) == 1:
            order = min(self._orders_in_sheet)
        elif not proven and known and known.day_first is not None:
            order = "day_first" if known.day_first else "month_first"
        else:
            raise AmbiguityError(
                f"In column {quote(text.name)}, {quote(text[dispute])} could have the day or the "
                f"month first. {_say_which('dates', 'day-first', 'month-first')}"
            )
        self.used.add(order)
        return _preferring(readings, order), order == "day_first"

    @cached_property
    def _samples(self) -> list[pl.Series]:
        cells = self.sheet.cells if self.sheet.context is None else self.sheet.context
        text = cells.head(_SAMPLE_ROWS).select(pl.col(pl.String))
        return [column.drop_nulls().unique() for column in text]

    @cached_property
    def _marks_in_sheet(self) -> set[str]:
        readings = (as_numbers(sample) for sample in self._samples)
        return {
            mark
            for reading in readings
            if 2 * _preferring(reading, "point").count() > reading.height
            for mark in _proven(reading)
        }

    @cached_property
    def _orders_in_sheet(self) -> set[str]:
        return {order for sample in self._samples for order in _proven(as_dates(sample))}
