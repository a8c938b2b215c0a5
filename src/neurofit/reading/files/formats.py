"""Opening one file, whatever its format, as a sheet of cells."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import charset_normalizer
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled
from neurofit.reading.layout.grid import Grid
from neurofit.reading.layout.sheet import NoRowsError, Sheet, find_table, typed_sheet
from neurofit.reading.limits import check_width
from neurofit.reading.options import ReadOptions
from neurofit.reading.polars_series import any_arrow_type, with_plain_type
from neurofit.wording import quote, quoted

from .delimited import read_delimited
from .json_files import JSON, JSON_LINES, json_format, read_json
from .plain_csv import read_plain
from .source import Source

TEXT, PARQUET, WORKBOOK = "text", "Parquet", "workbook"


def format_of(source: Source) -> str:
    """Told by the content, whatever the name."""
    if source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return WORKBOOK
    is_parquet = source.start.startswith(b"PAR1") and b"\0" in source.start
    return PARQUET if is_parquet else json_format(source.start) or TEXT


def open_sheet(
    source: Source, options: ReadOptions, wanted: Sequence[str], verbatim: bool
) -> Sheet:
    """In a workbook, the `wanted` columns pick the sheet. Unless `verbatim`, a column of plain
    numbers may come as numbers and not as text."""
    if format_of(source) == WORKBOOK:
        return _open_workbook(source.read(), options, wanted)
    if options.sheet is not None:
        raise NeurofitError(
            f"{source.name} is not a workbook, so it has no sheet {quote(options.sheet)}."
        )
    if format_of(source) == PARQUET:
        return _open_parquet(source.read())
    if format_of(source) in (JSON, JSON_LINES):
        return read_json(decode(source.read(), options.encoding), format_of(source))
    is_told = options.encoding or options.separator or options.decimal == "comma"
    if not (verbatim or is_told) and (sheet := read_plain(source)):
        return sheet
    sheet = find_table(read_text(source.read(), options), keeps_every_row=options.keeps_every_row)
    return replace(sheet, has_byte_order_mark=source.has_byte_order_mark)


def read_text(data: bytes, options: ReadOptions) -> Grid:
    text = decode(data, options.encoding)
    del data
    return read_delimited(text, options.separator)


def decode(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        return str(detect(data))
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise NeurofitError(f"The file cannot be read as {encoding}: {error}.") from error


def detect(data: bytes) -> charset_normalizer.CharsetMatch:
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    )
    # They come best first, but a "−" can make valid UTF-8 look less tidy than its garbled twin.
    best = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if best is None:
        raise NeurofitError(
            "The file is not a workbook, Parquet, or text in UTF-8, UTF-16 or Windows-1252. "
            f"If it is text, name its encoding with {spelled('encoding', 'NAME')}."
        )
    return best


@contextmanager
def reading_parquet() -> Iterator[None]:
    try:
        with any_arrow_type():
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise NeurofitError(f"This Parquet file cannot be read ({error}).") from error


def _open_parquet(data: bytes) -> Sheet:
    with reading_parquet():
        check_width(len(pl.read_parquet_schema(data)))
        frame = pl.DataFrame(map(with_plain_type, pl.read_parquet(data)))
    if frame.is_empty():
        raise NoRowsError("There are no data rows in this Parquet file.")
    return typed_sheet(frame)


def _open_workbook(data: bytes, options: ReadOptions, wanted: Sequence[str]) -> Sheet:
    from .workbook import read_sheets  # other formats should not wait for its import

    tables: dict[str, Sheet] = {}
    failures: list[NeurofitError] = []
    for name, grid in read_sheets(data, options.sheet):
        try:
            tables[name] = find_table(grid, keeps_every_row=options.keeps_every_row)
        except NeurofitError as failure:
            failures.append(failure)
    if not tables:
        raise failures[0]
    fitting = [
        name
        for name, table in tables.items()
        if (all(map(table.names.get, wanted)) if wanted else table.cells.width > 1)
    ] or list(tables)
    if len(fitting) > 1:
        raise NeurofitError(
            f"The workbook has a table on each of the sheets {quoted(fitting, 12)}. "
            f"Choose one with {spelled('sheet', 'NAME')}."
        )
    chosen = tables[fitting[0]]
    if len(tables) + len(failures) == 1:
        return chosen
    return replace(chosen, assumed=[f"Read the sheet {quote(fitting[0])}.", *chosen.assumed])
