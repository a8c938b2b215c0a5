"""Measuring a workbook before it is opened, since a small file can unpack to any size."""

import io
import zipfile
import zlib
from typing import IO

import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.limits import check_sheet_span, check_unpacked_size, check_workbook_size

_BLOCK_BYTES = 1 << 23
_FILLED_CELL = r'<(?:\w+:)?c\s[^>]*?\br="[A-Z]{1,3}\d{1,9}"(?:[^>]*[^>/])?>'


def check_workbook(data: bytes) -> None:
    """The old xls format is not packed, and its sheets are small."""
    if not data.startswith(b"PK"):
        return
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            size = sum(part.file_size for part in parts)
            check_unpacked_size("The workbook", len(data), size)
            check_workbook_size(size)
            for part in parts:  # reading to its end also shows that its stated size is true
                with archive.open(part) as content:
                    check_sheet_span(*_span(content))
    except NeurofitError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise NeurofitError(f"This is not a workbook that can be read ({error}).") from error


def _span(content: IO[bytes]) -> tuple[int, int]:
    """The last row and column that hold a value. A reader makes room for all up to there."""
    n_rows, last_column, rest = 0, "", b""
    while block := content.read(_BLOCK_BYTES):
        text = (rest + block).decode("ascii", "ignore")
        rest = block[-200:]
        cells = pl.Series([text]).str.extract_all(_FILLED_CELL)[0]
        if len(cells):
            letters, digits = cells.str.extract_groups(r'\br="([A-Z]+)(\d+)"').struct.unnest()
            n_rows = max(n_rows, digits.cast(pl.Int64).sort()[-1])
            last_column = max(last_column, letters.unique().str.pad_start(3, "@").sort()[-1])
    return n_rows, column_number(last_column)


def column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    return sum(
        26**place * (ord(letter) - ord("@")) for place, letter in enumerate(reversed(letters))
    )
