"""Opening a file or standard input, whatever its format, as one sheet of cells."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import polars as pl

from ...errors import NeurofitError
from ...wording import quote, quoted
from ..names import Names
from .delimited import SEPARATORS, read_delimited
from .grid import check_width
from .plain import read_plain
from .sheet import Sheet, find_table

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_sheet(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    wanted: Sequence[str] = (),
    verbatim: bool = False,
) -> Sheet:
    """The format is told by the content. In a workbook, `wanted` columns pick the sheet.

    Unless `verbatim`, a column of plain numbers may come back as numbers and not as text.
    """
    may_be_plain = not verbatim and (sheet, encoding, separator) == (None, None, None)
    if may_be_plain and (found := read_plain(Path(path).expanduser())):
        return _noting_separator(found)
    data = _read_bytes(path)
    if data.startswith(_WORKBOOKS):
        return _open_workbook(data, sheet, wanted)
    if sheet is not None:
        raise NeurofitError(f"{path} is not a workbook, so it has no sheet {quote(sheet)}.")
    if data.startswith(_PARQUET) and b"\0" in data[:4096]:
        return _open_parquet(data)
    if separator is not None:
        separator = {"\\t": "\t", "tab": "\t"}.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise NeurofitError(f"The separator must be one character, not {quote(separator)}.")
    text = _decode(data, encoding)
    del data
    found = find_table(read_delimited(text, separator))
    return found if separator else _noting_separator(found)


def _noting_separator(found: Sheet) -> Sheet:
    if found.separator in SEPARATORS.keys() - {","}:
        found.assumed.insert(0, f"Columns are separated by {SEPARATORS[found.separator]}.")
    return found


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).expanduser().read_bytes()
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise NeurofitError(f"Cannot read {path}: {cause}.") from error


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise NeurofitError(f"The file cannot be read as {encoding}: {error}.") from error
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    )
    # They come best first, but a "−" can make valid UTF-8 look less tidy than its garbled twin.
    text = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if text is None:
        raise NeurofitError(
            "The file is not a workbook, Parquet, or text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, name its encoding with --encoding."
        )
    return str(text)


def _open_parquet(data: bytes) -> Sheet:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise NeurofitError(f"This Parquet file cannot be read ({error}).") from error
    check_width(frame.width)
    if frame.is_empty():
        raise NeurofitError("There are no data rows in this Parquet file.")
    return Sheet(frame, Names(frame.columns))


def _open_workbook(data: bytes, sheet: str | None, wanted: Sequence[str]) -> Sheet:
    from .workbook import read_sheets  # other formats should not wait for its import

    tables: dict[str, Sheet] = {}
    failures: list[NeurofitError] = []
    for name, grid in read_sheets(data, sheet):
        try:
            tables[name] = find_table(grid)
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
            "Choose one with --sheet."
        )
    chosen = tables[fitting[0]]
    if len(tables) + len(failures) == 1:
        return chosen
    return replace(chosen, assumed=[f"Read the sheet {quote(fitting[0])}.", *chosen.assumed])
