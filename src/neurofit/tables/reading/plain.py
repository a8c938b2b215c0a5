"""A large CSV file with nothing odd about it, which Polars can parse straight into numbers."""

import mmap
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ...errors import NeurofitError
from .delimited import read_delimited
from .numbers import plain_numbers
from .sheet import Sheet, find_table
from .totals import has_total_label, may_be_bare_total

LARGE_BYTES = 1 << 21
_SAMPLE_BYTES = 1 << 14


def read_plain(path: Path) -> Sheet | None:
    """The sheet that the careful reader would give, or None if the file needs that reader."""
    if not path.is_file() or path.stat().st_size < LARGE_BYTES:
        return None
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (sample := _plain_sample(data)) is None or sample.separator is None:
                return None
            schema = {
                c.name: pl.String if plain_numbers(c) is None else pl.Float64 for c in sample.cells
            }
            cells = pl.read_csv(
                file, has_header=False, skip_lines=1, separator=sample.separator, schema=schema
            )
            if not _is_regular(cells, data, sample.separator):
                return None
    except (pl.exceptions.PolarsError, NeurofitError, OSError, UnicodeError):
        return None
    return replace(sample, cells=cells, lines=np.arange(2, cells.height + 2))


def _plain_sample(data: mmap.mmap) -> Sheet | None:
    """The file's two ends as a sheet, if they are one header line and nothing but data."""
    head, tail = (
        data[:_SAMPLE_BYTES].rpartition(b"\n")[0],
        data[-_SAMPLE_BYTES:].partition(b"\n")[2],
    )
    text = (head + b"\n" + tail).decode("utf-8-sig")
    grid = read_delimited(text)
    sheet = find_table(grid)
    numbers = [j for j, column in enumerate(sheet.cells) if plain_numbers(column) is not None]
    is_whole = sheet.cells.height + 1 == len(text.splitlines()) and set(grid.widths) == {
        sheet.cells.width
    }
    # A word over a column of numbers makes a repeated header fail to parse.
    if not is_whole or not any(sheet.cells.columns[j][:1].isalpha() for j in numbers):
        return None
    is_quoted_oddly = sheet.separator == " " or f'{sheet.separator} "' in text
    return None if is_quoted_oddly or may_be_bare_total(sheet.cells, numbers) else sheet


def _is_regular(cells: pl.DataFrame, data: mmap.mmap, separator: str) -> bool:
    """No empty rows, short rows, subtotals or runaway quotes between the two ends."""
    words = cells.select(pl.col(pl.String))
    if any(has_total_label(column).any() or column.str.contains("\n").any() for column in words):
        return False
    if not cells[:, -1].has_nulls():
        return True
    if cells.select(pl.all_horizontal(pl.all().is_null()).any()).item():
        return False
    inside = sum(column.str.count_matches(separator, literal=True).sum() for column in words)
    blocks = (data[start : start + LARGE_BYTES] for start in range(0, len(data), LARGE_BYTES))
    n_separators = sum(block.count(separator.encode()) for block in blocks)
    return n_separators - inside == (cells.height + 1) * (cells.width - 1)
