"""Cutting a file that is too large for memory into parts, which can be read in any order."""

import codecs
import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled
from neurofit.reading.layout.sheet import Sheet, find_table, header_of, typed_sheet
from neurofit.reading.layout.totals import ends_in_a_giant
from neurofit.reading.limits import MAX_LINE_BYTES, check_width, line_too_long
from neurofit.reading.options import ReadOptions
from neurofit.reading.polars_series import with_plain_type
from neurofit.reading.values.numbers import plain_numbers
from neurofit.tables.names import Names

from .delimited import read_delimited
from .formats import (
    PARQUET,
    TEXT,
    decode,
    detect,
    format_of,
    open_sheet,
    read_text,
    reading_parquet,
)
from .json_files import JSON_LINES, read_json
from .plain_csv import read_typed
from .source import Source

_PART_CELLS, _MOST_PART_ROWS, _MOST_PART_BYTES = 2_800_000, 1_000_000, 1 << 25
_PROBE_ROWS, _MOST_PROBE_BYTES = 2000, 1 << 21
_JSON_PART_BYTES, _JSON_BYTES_PER_CELL = 1 << 22, 4  # records take more memory than cells
_MOST_FOOT_BYTES = 1 << 16  # notes under the table stay with its last rows


class FilePart(Protocol):
    @property
    def n_rows(self) -> int:
        """About how many."""

    def probe(self) -> Sheet:
        """Its first rows, as they are spelled."""

    def read(self, wanted: Sequence[str], numbers: Collection[str]) -> Sheet:
        """At least the `wanted` columns. The `numbers` need not come as text."""


def count_cells(source: Source) -> float:
    """About how many a file has, without reading it. A long text counts as several."""
    if format_of(source) == JSON_LINES:
        return source.size / _JSON_BYTES_PER_CELL
    if format_of(source) == TEXT:
        head = source.head()
        marks = max(head.count(separator) for separator in (b",", b";", b"\t", b"|", b" "))
        return source.size * max((marks + head.count(b"\n")) / max(1, len(head)), 1 / 16)
    if format_of(source) == PARQUET and isinstance(source.content, Path):
        return float(np.prod(_parquet_shape(source.content), dtype=float))
    return 0


def cut(
    source: Source, options: ReadOptions, wanted: Sequence[str], part_rows: int | None
) -> list[FilePart]:
    if format_of(source) == TEXT and options.sheet is None:
        return list(_text_parts(source, options, part_rows))
    if format_of(source) == JSON_LINES and b"\0" not in source.start:
        return list(_json_parts(source, options, part_rows))
    if format_of(source) == PARQUET and isinstance(source.content, Path):
        n_rows, n_columns = _parquet_shape(source.content)
        # In equal parts, as writers tend to cut their row groups.
        n_parts = math.ceil(n_rows / (part_rows or _part_rows(n_columns)))
        size = math.ceil(n_rows / n_parts) if n_rows else 1
        return [
            ParquetPart(source.content, start, min(size, n_rows - start))
            for start in range(0, n_rows, size)
        ]
    return [
        WholeFile(source, options, wanted, open_sheet(source, options, wanted, True).cells.height)
    ]


def _part_rows(n_columns: int) -> int:
    return min(_MOST_PART_ROWS, _PART_CELLS // max(1, n_columns))


@dataclass(frozen=True)
class WholeFile:
    """A workbook or a JSON array, which cannot be cut."""

    source: Source
    options: ReadOptions
    sought: Sequence[str]
    n_rows: int

    def probe(self) -> Sheet:
        return open_sheet(self.source, self.options, self.sought, verbatim=True)

    def read(self, wanted: Sequence[str], numbers: Collection[str]) -> Sheet:
        return self.probe()


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    start: int
    n_rows: int

    def probe(self) -> Sheet:
        return replace(self, n_rows=min(self.n_rows, _PROBE_ROWS)).read((), ())

    def read(self, wanted: Sequence[str], numbers: Collection[str]) -> Sheet:
        with reading_parquet():
            scan = _scan(self.path)
            names = Names(scan.collect_schema().names())
            chosen = dict.fromkeys(filter(None, map(names.get, wanted))) or names.names
            cells = (
                scan.select(pl.nth(list(map(names.names.index, chosen))))
                .slice(self.start, self.n_rows)
                .collect()
            )
            cells = pl.DataFrame(map(with_plain_type, cells))
        return replace(typed_sheet(cells), lines=self.start + 1 + np.arange(cells.height))


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _parquet_shape(path: Path) -> tuple[int, int]:
    with reading_parquet():
        scan = _scan(path)
        check_width(n_columns := len(scan.collect_schema()))
        return scan.select(pl.len()).collect().item(), n_columns


@dataclass(frozen=True)
class JsonPart:
    source: Source
    encoding: str | None
    start: int
    stop: int
    first_line: int
    n_rows: int

    def probe(self) -> Sheet:
        return self.read((), ())

    def read(self, wanted: Sequence[str], numbers: Collection[str]) -> Sheet:
        """A key that none of its records has is blank."""
        text = decode(self.source.read(self.start, self.stop), self.encoding)
        sheet = read_json(text, JSON_LINES, self.first_line)
        blanks = [pl.lit(None).alias(name) for name in wanted if not sheet.names.get(name)]
        cells = sheet.cells.with_columns(blanks)
        return replace(sheet, cells=cells, names=Names(cells.columns))


def _json_parts(source: Source, options: ReadOptions, part_rows: int | None) -> Iterator[JsonPart]:
    line_bytes = len(head := source.head()) / (1 + head.count(b"\n"))
    size = int(part_rows * line_bytes) if part_rows else _JSON_PART_BYTES
    start = 0
    line = 1
    while start < source.size:
        block = source.read(start, start + size)
        block += io.BytesIO(source.read(start + size, start + size + MAX_LINE_BYTES)).readline()
        n_lines = block.count(b"\n")
        if not block.endswith(b"\n") and start + len(block) < source.size:
            raise line_too_long(line + n_lines)
        yield JsonPart(source, options.encoding, start, start + len(block), line, max(1, n_lines))
        start, line = start + len(block), line + n_lines


@dataclass(frozen=True)
class _Layout:
    """What a text file's first rows show of it."""

    source: Source
    options: ReadOptions  # with the separator
    header: bytes
    start: int  # of the first row
    names: list[str]
    plain_names: set[str]  # of the columns with bare numbers
    assumed: list[str]
    line_bytes: float
    has_byte_order_mark: bool


@dataclass(frozen=True)
class TextPart:
    layout: _Layout
    start: int
    stop: int
    first_line: int
    n_rows: int

    def probe(self) -> Sheet:
        size = int(min(_MOST_PROBE_BYTES, _PROBE_ROWS * self.layout.line_bytes))
        stop, _ = _end_of_rows(self.layout.source, self.start, size, self.first_line)
        return replace(self, stop=min(stop, self.stop)).read((), ())

    def read(self, wanted: Sequence[str], numbers: Collection[str]) -> Sheet:
        data = self.layout.header + self.layout.source.read(self.start, self.stop)
        sheet = self._read_quickly(data, numbers) or self._read_carefully(data)
        # Sums can be checked only within a part, so a total must be labelled, and come last.
        totals = list(sheet.totals[:-1] if self.is_last else sheet.totals)
        is_after_others = self.start > self.layout.start and not self.layout.options.keeps_every_row
        if self.is_last and is_after_others and ends_in_a_giant(sheet.cells):
            totals.append(sheet.places[-1])
        if totals:
            raise NeurofitError(
                f"Line {totals[0]:,} seems to be a total. In a file that is read in parts, totals "
                f"cannot all be told from data. Remove them, or add {spelled('stream', False)}."
            )
        if sheet.next_table and not self.is_last:
            raise NeurofitError(
                f"Another table starts on line {sheet.next_table:,}. In a file that is read in "
                f"parts it cannot be left out. Remove it, or add {spelled('stream', False)}."
            )
        return replace(
            sheet, assumed=self.layout.assumed, has_byte_order_mark=self.layout.has_byte_order_mark
        )

    @property
    def is_last(self) -> bool:
        return self.stop == self.layout.source.size

    def _read_quickly(self, data: bytes, numbers: Collection[str]) -> Sheet | None:
        layout, separator = self.layout, self.layout.options.separator
        plain = layout.plain_names.intersection(numbers)
        if not (plain and separator and layout.header.count(b"\n") == 1):
            return None
        schema = {name: pl.Float64 if name in plain else pl.String for name in layout.names}
        if (cells := read_typed(data, [data], schema, separator)) is None:
            return None
        lines = self.first_line + np.arange(cells.height)
        return Sheet(cells, Names(cells.columns), lines, separator, is_typed=False)

    def _read_carefully(self, data: bytes) -> Sheet:
        options = self.layout.options
        first_line = self.first_line - self.layout.header.count(b"\n")
        grid = read_delimited(decode(data, options.encoding), options.separator, first_line)
        return find_table(grid, self.is_last, options.keeps_every_row)


def needs_recoding(source: Source) -> bool:
    """Whether it is text whose lines do not end in a plain line feed: UTF-16, or an old Mac's."""
    head = source.head()
    return format_of(source) == TEXT and (b"\0" in head or (b"\r" in head and b"\n" not in head))


def _text_parts(source: Source, options: ReadOptions, part_rows: int | None) -> Iterator[TextPart]:
    has_byte_order_mark = source.has_byte_order_mark
    if needs_recoding(source):
        source = source.holding(
            _as_utf8(source, options.encoding or detect(source.head()).encoding)
        )
        options = replace(options, encoding="utf-8")
    head = source.read(0, _end_of_rows(source, 0, 1 << 18, 1)[0])
    grid = read_text(head, options)
    sheet = find_table(grid, has_foot=len(head) == source.size)
    header = header_of(grid)
    line_starts = [0, *(match.end() for match in re.finditer(b"\r\n?|\n", head))]
    first, line = (int(grid.lines[row]) for row in (header.rows[0], header.rows[-1] + 1))
    layout = _Layout(
        source,
        replace(options, separator=grid.separator),
        head[line_starts[first - 1] : line_starts[line - 1]],
        line_starts[line - 1],
        sheet.cells.columns,
        {
            one.name
            for one in sheet.cells
            if options.decimal != "comma" and plain_numbers(one) is not None
        },
        sheet.assumed,
        len(head) / len(line_starts),
        has_byte_order_mark,
    )
    size = int((part_rows or _part_rows(sheet.cells.width)) * layout.line_bytes)
    size = size if part_rows else min(size, _MOST_PART_BYTES)
    start = layout.start
    while start < source.size:
        is_last = source.size - start < size + min(size, _MOST_FOOT_BYTES)
        stop, n_lines = _end_of_rows(source, start, source.size if is_last else size, line)
        yield TextPart(layout, start, stop, line, n_lines)
        start, line = stop, line + n_lines


def _end_of_rows(source: Source, start: int, size: int, line: int) -> tuple[int, int]:
    """The first end of a row that is `size` or more from `start`, and the lines up to there."""
    block = np.frombuffer(source.read(start, start + size), np.uint8)
    n_lines, n_quotes = (int(np.count_nonzero(block == ord(mark))) for mark in '\n"')
    stop, ends = start + len(block), []
    for rest in io.BytesIO(source.read(stop, stop + MAX_LINE_BYTES)):
        stop = stop + len(rest)
        n_lines = n_lines + 1
        n_quotes = n_quotes + rest.count(b'"')
        if rest.endswith(b"\n") or stop == source.size:
            if n_quotes % 2 == 0:
                return stop, n_lines
            ends.append((stop, n_lines))
    if not ends and stop < source.size:
        raise line_too_long(line + n_lines - 1)
    return ends[0] if ends else (stop, n_lines + 1)  # a quote that never closes is an inch mark


def _as_utf8(source: Source, encoding: str) -> Iterator[bytes]:
    try:
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding)(), translate=True
        )
        yield from (decoder.decode(block).encode() for block in source.blocks())
        yield decoder.decode(b"", final=True).encode()
    except (LookupError, UnicodeError) as error:
        raise NeurofitError(f"The file cannot be read as {encoding}: {error}.") from error
