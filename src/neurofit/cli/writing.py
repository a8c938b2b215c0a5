"""Writing a table as CSV in which text stays text."""

from typing import BinaryIO

import polars as pl

from neurofit.wording import printable

_FORMULA_START = r"^\s*[=+@-]|^[\t\r]"
# A signed number, perhaps with a unit, is no formula; nor is a lone dash.
_HARMLESS = r"^\s*[-+]\s?\p{Sc}?[\d.,' \u{a0}\u{202f}]*([eE][-+]?\d+)?\s?[\p{L}\p{Sc}%°/]{0,6}\s*$"
_BATCH_ROWS = 100_000


def write_csv(frame: pl.DataFrame, stream: BinaryIO, with_header: bool = True) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = pl.DataFrame([_as_cells(column, stream.isatty()) for column in frame])
    header = pl.DataFrame(
        [
            _as_cells(pl.Series(str(j), [name]), stream.isatty())
            for j, name in enumerate(frame.columns)
        ]
    )
    # Through Python's own write, so that a closed pipe or a full disk raises as it should.
    headers = [header] if with_header else []
    for part in (*headers, *frame.iter_slices(_BATCH_ROWS)):
        stream.write(part.write_csv(include_header=False).encode())


def _as_cells(column: pl.Series, for_terminal: bool) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Time, pl.Boolean):
        return column
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        column = pl.Series(
            column.name,
            [None if cell is None else str(cell) for cell in column.to_list()],
            pl.String,
        )
    text = column.cast(pl.String)
    if (text == "").any():
        text = text.replace("", None)  # Polars would write a pair of quotes
    if for_terminal:
        text = text.map_elements(printable, pl.String)
    if text.cast(pl.Float64, strict=False).null_count() == text.null_count():
        return text
    has_digit = text.str.contains(r"\d|^\s*-+\s*$")
    is_formula = text.str.contains(_FORMULA_START) & ~(text.str.contains(_HARMLESS) & has_digit)
    return ("'" + text).zip_with(is_formula.fill_null(False), text).alias(column.name)
