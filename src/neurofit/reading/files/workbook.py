"""Excel workbooks to grids of cells."""

from collections.abc import Iterator

import fastexcel
import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.grid import Grid
from neurofit.reading.limits import check_width
from neurofit.tables.names import key
from neurofit.wording import quote, quoted

from .workbook_size import check_workbook


def read_sheets(data: bytes, sheet: str | None) -> Iterator[tuple[str, Grid]]:
    """The sheet of that name or number (from 1), or else all of them."""
    check_workbook(data)
    try:
        book = fastexcel.read_excel(data)
        for name in book.sheet_names if sheet is None else [_find(sheet, book.sheet_names)]:
            yield name, _read_sheet(book, name)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise NeurofitError(f"This is not a workbook that can be read ({cause}).") from error


def _find(sheet: str, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if found := (numbered | {key(name): name for name in names}).get(key(sheet)):
        return found
    raise NeurofitError(f"There is no sheet {quote(sheet)}. The sheets are {quoted(names, 12)}.")


def _read_sheet(book: fastexcel.ExcelReader, name: str) -> Grid:
    # Read as text, or words far down a numeric column are blanked. That text rounds numbers to
    # nine decimals, so their digits come from a second reading.
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    check_width(texts.width)
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # Only cells that hold numbers have a truth value; text that looks like a number has none.
    truths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    cells = pl.DataFrame(map(_as_text, texts, numbers, truths))
    lines = np.arange(1, cells.height + 1)
    return Grid(cells, lines, np.broadcast_to(cells.width, cells.height))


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
