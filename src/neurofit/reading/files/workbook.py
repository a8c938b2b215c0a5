"""Excel workbooks to grids of cells."""

from collections.abc import Iterator

import fastexcel
import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.grid import UNCALCULATED, Grid
from neurofit.reading.limits import check_width
from neurofit.tables.names import key
from neurofit.wording import quote, quoted

from .workbook_markup import SheetMarkup, read_markup
from .workbook_size import check_workbook

_FEWEST_SWAPPED = 3


def read_sheets(data: bytes, sheet: str | None) -> Iterator[tuple[str, Grid]]:
    """The sheet of that name or number (from 1), or else all of them."""
    check_workbook(data)
    try:
        book = fastexcel.read_excel(data)
        markup = read_markup(data)
        for name in book.sheet_names if sheet is None else [_find(sheet, book.sheet_names)]:
            grid = _read_sheet(book, name, markup.get(name, SheetMarkup()))
            yield name, grid
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise NeurofitError(f"This is not a workbook that can be read ({cause}).") from error


def _find(sheet: str, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if found := (numbered | {key(name): name for name in names}).get(key(sheet)):
        return found
    raise NeurofitError(f"There is no sheet {quote(sheet)}. The sheets are {quoted(names, 12)}.")


def _read_sheet(book: fastexcel.ExcelReader, name: str, markup: SheetMarkup) -> Grid:
    # Read as text, or words far down a numeric column are blanked. That text rounds numbers to
    # nine decimals, so their digits come from a second reading.
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    texts = sheet.to_polars()
    check_width(texts.width)
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # Only cells that hold numbers have a truth value; text that looks like a number has none.
    truths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    columns = list(map(_as_text, texts, numbers, truths, strict=True))
    remarks = []
    for place, text in enumerate(texts):
        if (unswapped := _with_dates_unswapped(columns[place], text)) is not None:
            columns[place] = unswapped
            remarks.append(
                "A column has dates as text where the day is above 12, and as date cells "
                "elsewhere: "
                "Excel has swapped day and month in those cells. They were swapped back."
            )
    # The markup counts columns from A, and the cells start at the first that is in use.
    first = sheet.selected_columns[0].absolute_index if columns else 0
    cells = _with_uncalculated(columns, first, markup.uncalculated)
    merges = [
        ((top, left - first), (bottom, right - first))
        for (top, left), (bottom, right) in markup.merges
        if left >= first
    ]
    lines = np.arange(1, cells.height + 1)
    return Grid(cells, lines, np.broadcast_to(cells.width, cells.height), None, merges, remarks)


def _with_uncalculated(
    columns: list[pl.Series], first: int, rows_by_column: dict[int, list[int]]
) -> pl.DataFrame:
    for j, rows in rows_by_column.items():
        if 0 <= j - first < len(columns):
            own = columns[j - first]
            own.scatter([row for row in rows if row < len(own)], UNCALCULATED)
    return pl.DataFrame(columns)


def _with_dates_unswapped(cells: pl.Series, raw: pl.Series) -> pl.Series | None:
    """Excel turns 01/04/2023 into 4 January, and leaves 13/04/2023 as text. None if it has not."""
    date_cell = r"^(\d{4})-(\d\d)-(\d\d)( \d\d:.*)?$"
    is_date_cell = raw.str.contains(r"^\d{4}-\d\d-\d\d \d\d:") & cells.str.contains(date_cell)
    days = cells.filter(is_date_cell).str.slice(8, 2).cast(pl.Int64)
    if len(days) < _FEWEST_SWAPPED or (days > 12).any():
        return None
    parts = (
        cells.str.extract_groups(r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d")
        .struct.unnest()
        .drop_nulls()
        .cast(pl.Int64)
    )
    is_often = parts.height >= max(_FEWEST_SWAPPED, len(days) / 4)
    if not is_often or not any((part > 12).all() for part in parts):
        return None
    return cells.str.replace(date_cell, "$1-$3-$2$4")


def _as_text(text: pl.Series, number: pl.Series, truth: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    cells = number.cast(pl.String).zip_with(rounded, text)
    # A fourth decimal shows that the number 1.234 has no thousands mark.
    cells = cells.str.replace(r"^(-?\d+\.\d{3})$", "${1}0").zip_with(truth.is_not_null(), cells)
    # Excel holds a time or a duration as a moment from its day zero, and a date as its midnight.
    parts = cells.str.extract_groups(
        r"^1900-01-(?<days>\d\d) (?<hours>\d\d)(?<rest>:.*)"
    ).struct.unnest()
    hours = 24 * parts["days"].cast(pl.Int64) + parts["hours"].cast(pl.Int64)
    cells = (hours.cast(pl.String) + parts["rest"]).fill_null(cells).alias(text.name)
    return cells.str.replace(r"^1899-12-3[01] ", "").str.replace(r"(\d) 00:00:00$", "$1")
