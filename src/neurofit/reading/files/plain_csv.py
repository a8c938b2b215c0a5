"""A large CSV file with nothing odd about it, which Polars can parse straight into numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.sheet import Sheet, find_table
from neurofit.reading.layout.totals import has_total_label, may_be_bare_total
from neurofit.reading.values.numbers import plain_numbers

from .delimited import read_delimited
from .source import Source

LARGE_BYTES = 1 << 21
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 14, 32


def read_plain(source: Source) -> Sheet | None:
    """The sheet that the careful reader would give, or None if the file needs that reader."""
    if source.size < LARGE_BYTES:
        return None
    try:
        sample = _plain_sample(source)
    except NeurofitError, UnicodeError:
        return None
    if sample is None or sample.separator is None:
        return None
    schema = {c.name: pl.String if plain_numbers(c) is None else pl.Float64 for c in sample.cells}
    numbers = [j for j, kind in enumerate(schema.values()) if kind == pl.Float64]
    # A word over a column of numbers makes a repeated header fail to parse.
    names = sample.cells.columns
    if not any(names[j][:1].isalpha() for j in numbers) or may_be_bare_total(sample.cells, numbers):
        return None
    content = source.content if isinstance(source.content, Path) else source.read()
    cells = read_typed(content, source.blocks(), schema, sample.separator)
    return (
        None
        if cells is None
        else replace(sample, cells=cells, lines=np.arange(2, cells.height + 2))
    )


def read_typed(
    content: Path | bytes, blocks: Iterable[bytes], schema: Mapping[str, Any], separator: str
) -> pl.DataFrame | None:
    """The rows under a one-line header, if all fit the schema. `blocks` are the same bytes."""
    if separator == " " or not separator.isascii():
        return None
    try:
        cells = pl.read_csv(
            content, has_header=False, skip_lines=1, separator=separator, schema=schema, glob=False
        )
    except pl.exceptions.PolarsError, OSError:
        return None
    return cells if cells.height and _is_regular(cells, blocks, separator) else None


def _plain_sample(source: Source) -> Sheet | None:
    """The file's two ends as a sheet, if they are one header line and nothing but data."""
    line_bytes = _SAMPLE_BYTES // (1 + source.read(0, _SAMPLE_BYTES).count(b"\n"))
    size = max(_SAMPLE_BYTES, _SAMPLE_LINES * line_bytes)
    head = source.read(0, size).rpartition(b"\n")[0]
    tail = source.read(source.size - size).partition(b"\n")[2]
    text = (head + b"\n" + tail).decode("utf-8-sig")
    grid = read_delimited(text)
    sheet = find_table(grid)
    has_every_line = sheet.cells.height + 1 == len(text.splitlines())
    return sheet if has_every_line and set(grid.widths) == {sheet.cells.width} else None


def _is_regular(cells: pl.DataFrame, blocks: Iterable[bytes], separator: str) -> bool:
    """No empty rows, short rows, subtotals or quotes that are open or follow a space."""
    words = cells.select(pl.col(pl.String))
    if any(
        has_total_label(column).any() or column.str.contains('\n|^ +"').any() for column in words
    ):
        return False
    if not cells[:, -1].has_nulls():
        return True
    if cells.select(pl.all_horizontal(pl.all().is_null()).any()).item():
        return False
    inside = sum(column.str.count_matches(separator, literal=True).sum() for column in words)
    n_separators = sum(block.count(separator.encode()) for block in blocks)
    return n_separators - inside == (cells.height + 1) * (cells.width - 1)
