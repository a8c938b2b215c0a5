"""From cells to values, in two steps that training and prediction share.

`infer` looks at a whole column and decides its schema. `read` then takes each cell by itself, as
that schema says. Training rows go through both, so a model reads them the same way ever after.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.grid import UNCALCULATED
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.limits import MAX_CELL_CHARACTERS, check_cell_length
from neurofit.reading.options import ReadOptions
from neurofit.reading.values.cells import NO_VALUE_WORDS
from neurofit.reading.values.date_spellings import MICROSECONDS_PER_DAY
from neurofit.reading.values.numbers import are_codes, plain_numbers
from neurofit.reading.values.zones import on_clock
from neurofit.tables.column import ANY_CATEGORY, CATEGORICAL, DATE, TEXT, Column
from neurofit.tables.labels import with_levels
from neurofit.tables.names import tidy
from neurofit.wording import quote, quoted

from .date_columns import NOT_A_DATE, infer_date, read_dates, with_century
from .distinct_cells import Cells, DistinctCells
from .locale import Locale
from .number_columns import (
    NOT_A_NUMBER,
    OTHER_UNIT,
    infer_number,
    read_numbers,
    seconds_in_unit,
    with_sizes,
)

_SAMPLE = 200


class ColumnReader:
    """For the columns of one sheet."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        self.options = options
        self.locale = Locale(sheet, options)
        self.missing_words = tuple(
            sorted({tidy(word).lower() for word in options.missing} - {"none"})
        )
        self.texts: dict[float, str] = {}
        self._last: tuple[str, DistinctCells | pl.Series] | None = None

    def infer(self, name: str, is_target: bool = False) -> Column:
        cells = self.sheet.cells[name]
        blank = Column(name, missing_words=self.missing_words)
        is_categorical, is_numeric, is_text = (
            name in map(self.sheet.names.find, stated)
            for stated in (self.options.categorical, self.options.numeric, self.options.text)
        )
        if is_text:
            return replace(blank, kind=ANY_CATEGORY, has_words=True)
        if is_categorical or (cells.dtype in (pl.Categorical, pl.Enum) and not is_numeric):
            return replace(blank, kind=ANY_CATEGORY, is_verbatim=True)
        if isinstance(prepared := self._prepared(name, blank), pl.Series):
            return self._typed_column(prepared, blank)
        if not len(prepared.text):  # NA and - alone are blanks, but None may be a label
            has_words = prepared.spellings.str.to_lowercase().is_in(list(NO_VALUE_WORDS)).any()
            return replace(blank, kind=ANY_CATEGORY) if has_words else blank
        column = None if is_numeric else infer_date(prepared, blank, self.locale)
        is_number_wanted = is_numeric or (is_target and _are_mostly_amounts(prepared))
        if not column and (is_number_wanted or _may_be_numbers(prepared)):
            column = infer_number(prepared, blank, self.locale, is_number_wanted)
            if column and is_target and not is_numeric:
                _require_one_unit(prepared, read_numbers(prepared, column, self.locale), column)
        return column or replace(blank, kind=ANY_CATEGORY)

    def read(self, name: str, column: Column) -> tuple[Column, Cells]:
        """The column comes back with its levels, if it was open to any."""
        words = {*column.missing_words, *self.missing_words}
        stated = (
            replace(column, missing_words=tuple(sorted(words))) if self.missing_words else column
        )
        if column.kind in (CATEGORICAL, ANY_CATEGORY, TEXT):
            own = self.sheet.cells[name]
            is_coded = own.dtype in (pl.Categorical, pl.Enum)
            cells = DistinctCells(own if is_coded else self._as_text(own))
            self._as_text(cells.spellings)  # which refuses a category that is too long
            spellings = cells.spellings.to_list()
            if column.kind == ANY_CATEGORY:
                bare = (
                    spellings
                    if self.sheet.is_typed or not column.is_verbatim
                    else map(tidy, spellings)
                )
                column = stated = with_levels(stated, bare)
            codes = [stated.value_of(spelling, self.texts) for spelling in spellings]
            return column, Cells(np.array([*codes, np.nan], float)[cells.of_row])
        if isinstance(prepared := self._prepared(name, stated), pl.Series):
            return column, _read_typed(prepared, column)
        read = read_dates if column.kind == DATE else read_numbers
        return column, prepared.by_row(read(prepared, column, self.locale))

    def _prepared(self, name: str, column: Column) -> DistinctCells | pl.Series:
        """The cells as a typed series if they need no interpreting, and otherwise as text."""
        cells = self.sheet.cells[name]
        if self._last and self._last[0] == name:  # `read` has come straight after `infer`
            return self._last[1]
        is_typed = cells.dtype.is_temporal() or cells.dtype in (pl.Boolean, pl.Null)
        prepared: DistinctCells | pl.Series | None = None
        # 201801 may stand for a date, and 0.05 for 5%.
        is_literal = column.kind != DATE and column.unit != "%"
        if is_typed or (is_literal and cells.dtype.is_numeric()):
            prepared = cells
        elif is_literal and cells.dtype == pl.String and self.options.decimal != "comma":
            prepared = plain_numbers(cells)
        if prepared is None:
            prepared = DistinctCells(self._as_text(cells), column.missing_words)
        self._last = name, prepared
        return prepared

    def _typed_column(self, cells: pl.Series, blank: Column) -> Column:
        if cells.dtype in (pl.Date, pl.Datetime):
            column = replace(blank, kind=DATE, zone=getattr(cells.dtype, "time_zone", None) or "")
            return with_century(
                column, _read_typed(cells.gather_every(1 + len(cells) // _SAMPLE), column).values
            )
        if cells.dtype.is_temporal():
            blank = replace(blank, clock="h:m", unit="h" if cells.dtype == pl.Duration else "")
        sample = _read_typed(cells.gather_every(1 + len(cells) // (10 * _SAMPLE)), blank).values
        is_text = not self.sheet.is_typed
        mark = "point" if is_text and (sample % 1 > 0).any() else None
        return with_sizes(replace(blank, decimal=mark, separator=self.sheet.separator), sample)

    def _as_text(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise NeurofitError(
                f"Column {quote(cells.name)} holds {cells.dtype} values, and not numbers, dates or "
                "labels. Leave it out, or convert it."
            )
        if cells.dtype.is_float():
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
        if (text.str.len_bytes() > MAX_CELL_CHARACTERS).any():
            check_cell_length(cells.name, int(text.str.len_chars().sort(nulls_last=False)[-1]))
        if self.sheet.is_workbook and (text == UNCALCULATED).any():
            raise NeurofitError(
                f"Column {quote(cells.name)} holds formulas that were never calculated, so the "
                "file has no values for them. Open the workbook in a spreadsheet program and save "
                "it."
            )
        return text


def _read_typed(cells: pl.Series, column: Column) -> Cells:
    is_date = cells.dtype in (pl.Date, pl.Datetime)
    if is_date != (column.kind == DATE):
        note = NOT_A_NUMBER if is_date else NOT_A_DATE
        return Cells(np.full(len(cells), np.nan), {note: cells.is_not_null().to_numpy()})
    if is_date:
        has_zone = getattr(cells.dtype, "time_zone", None)
        if has_zone and not column.zone:
            cells = cells.dt.replace_time_zone(None)
        clock = cells.dt.epoch("us").cast(pl.Float64).to_numpy()
        return Cells(
            (on_clock(clock, column.zone) if has_zone and column.zone else clock)
            / MICROSECONDS_PER_DAY
        )
    if cells.dtype == pl.Duration:
        unit = column.duration_unit or seconds_in_unit(column)
        return Cells(cells.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6 / unit)
    if cells.dtype == pl.Time:
        return Cells(
            cells.to_physical().cast(pl.Float64).to_numpy() / 1e9 / seconds_in_unit(column)
        )
    return Cells(cells.cast(pl.Float64).to_numpy())


def _may_be_numbers(cells: DistinctCells) -> bool:
    """A quick first look, which spares most columns of labels the whole examination."""
    sample = cells.text.gather_every(1 + len(cells.text) // _SAMPLE)
    return sample.str.contains(r"(?i)^.{0,6}\d|^\s*(true|false)\s*$").any() and not are_codes(
        cells.text
    )


def _are_mostly_amounts(cells: DistinctCells) -> bool:
    is_number = cells.numbers["either"].is_not_null().to_numpy()
    return cells.are_mostly(is_number) and not are_codes(cells.text)


def _require_one_unit(cells: DistinctCells, read: Cells, column: Column) -> None:
    """A target cannot fall back to text, and leaving out one unit's rows would bias it."""
    if cells.counts[is_foreign := read.misfits[OTHER_UNIT]].sum() > max(
        1, 0.02 * cells.counts.sum()
    ):
        raise NeurofitError(
            f"The target {quote(column.name)} mixes units: it is in {quote(column.unit)}, but also "
            f"has {quoted(cells.text.filter(is_foreign)[:3])}. Convert it to one unit."
        )
