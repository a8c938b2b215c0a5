"""What can be read two ways, 1.234 and 01/02/2024, and what a sheet's columns show of it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled, takes_reading_options
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.values.date_spellings import DATE_ORDERS
from neurofit.reading.values.dates import Dates
from neurofit.reading.values.numbers import as_numbers

MARKS = ("point", "comma")
OTHER_NOTATION = "{} is written in another way than in training"
_SAMPLE_ROWS = 2000
_FOREIGN_SHARE = 0.25


class AmbiguityError(NeurofitError):
    """Cells can be read in several ways, and their sheet does not say which."""

    def __init__(self, message: str, option: str = "", choices: Iterable[str] = ()) -> None:
        if option and takes_reading_options():
            message += f" Say which with {' or '.join(spelled(option, one) for one in choices)}."
        elif option:
            kind = "dates" if option == "dates" else "numbers"
            message += f" Convert the column from text to {kind} first."
        super().__init__(message)


def proven_marks(numbers: pl.DataFrame) -> set[str]:
    """The decimal marks without which some cell cannot be read."""
    return {
        one
        for one, other in (MARKS, MARKS[::-1])
        if (numbers[one].is_not_null() & numbers[other].is_null()).any()
    }


def shows_another_locale(is_foreign: np.ndarray) -> bool:
    """Whether enough of a column's different cells go against the schema to overrule it. A stray
    cell must not change what the others mean."""
    return bool(is_foreign.sum() >= max(2, _FOREIGN_SHARE * len(is_foreign)))


def possible_orders(readings: Mapping[str, np.ndarray]) -> list[str]:
    """The date orders under which every cell that can be a date is one."""
    is_date = ~np.isnan(list(readings.values())).all(axis=0)
    return [order for order, clock in readings.items() if not np.isnan(clock[is_date]).any()]


class Locale:
    """One sheet's notation, for a column whose own cells leave it open. `remarks` collects what
    was taken to be so."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet, self.options = sheet, options
        self.remarks: dict[str, None] = {}

    @cached_property
    def decimal(self) -> str | None:
        """The mark that all the sheet's numbers agree on, if they show one."""
        readings = map(as_numbers, self._samples)
        marks = {
            mark
            for numbers in readings
            if 2 * numbers["either"].count() > numbers.height
            for mark in proven_marks(numbers)
        }
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def date_order(self) -> str | None:
        orders = set()
        for dates in map(Dates, self._samples):
            if dates.depend_on_order:
                possible = possible_orders(
                    {order: dates.clock(order, 2000) for order in DATE_ORDERS[:2]}
                )
                orders |= set(possible) if len(possible) == 1 else set()
        return orders.pop() if len(orders) == 1 else None

    @cached_property
    def _samples(self) -> list[pl.Series]:
        cells = self.sheet.cells if self.sheet.context is None else self.sheet.context
        text = cells.head(_SAMPLE_ROWS).select(pl.col(pl.String))
        return [column.drop_nulls().unique() for column in text]
