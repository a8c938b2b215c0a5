"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched, islice, pairwise

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.aligned import aligned_lines
from neurofit.reading.layout.grid import HEAD_ROWS, Grid
from neurofit.reading.limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES, check_width, line_too_long
from neurofit.reading.values.cells import is_value

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ONE_COLUMN = "\x1f"  # a separator that is not there
_BATCH_ROWS = 20_000
_SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\s]*$', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\s*[^\w,]*[\d. ]+,\d+[^,]*$")


def read_delimited(text: str, separator: str | None = None, first_line: int = 1) -> Grid:
    head = _head(text)
    _refuse_long_lines(head, first_line)
    if head and (declared := _SEPARATOR_LINE.match(head[0])):
        separator = separator or declared[1]
    separator = separator or _likeliest_separator(head)
    widths = {len(row) for _, row in _records(head, separator, first_line)} or {0}
    check_width(max(widths))
    if len(widths) == 1 and (grid := _read_rectangle(text, separator, max(widths), first_line)):
        return grid
    return _read_line_by_line(text, separator, max(widths), first_line)


def _head(text: str) -> list[str]:
    lines = islice(re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text), HEAD_ROWS)
    return [line[0] for line in lines]


def _refuse_long_lines(lines: list[str], first_line: int) -> None:
    for number, line in enumerate(lines, first_line):
        if len(line) > MAX_LINE_BYTES:
            raise line_too_long(number)


def _records(
    lines: Iterable[str], separator: str, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    if separator == " ":
        lines = aligned_lines(line.replace("\t", " ").partition("# ")[0].rstrip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = first_line
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + first_line
    except csv.Error as error:
        cause = (
            f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
            if "limit" in str(error)
            else error
        )
        raise NeurofitError(
            f"Line {start} cannot be read: {cause}. Look there for a quote that is never closed."
        ) from error


def _likeliest_separator(head: list[str]) -> str:
    """The separator that cuts most lines into equally many cells."""
    lines = [line for line in head if line.strip()]
    if lines and not set(lines[0]) & set("\t;|,") and _is_one_column(lines[1:]):
        return ONE_COLUMN

    def agreeing_rows(separator: str) -> int:
        rows = (
            map(str.split, lines)
            if separator == " "
            else (row for _, row in _records(lines, separator))
        )
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    agreement = {separator: agreeing_rows(separator) for separator in SEPARATORS}
    best = max("\t;|,", key=agreement.__getitem__)
    words = [word for line in lines[-3:] for word in line.split()]
    is_mostly_spaced = 2 * agreement[" "] > len(lines) and 2 * sum(map(is_value, words)) > len(
        words
    )
    if agreement[best] and not (is_mostly_spaced and 2 * agreement[best] < agreement[" "]):
        return best  # otherwise it is only in some prose above
    is_spaced = agreement[" "] == len(lines) or is_mostly_spaced
    return " " if is_spaced and len(lines) > 1 else ONE_COLUMN


def _is_one_column(lines: list[str]) -> bool:
    """Whether the only commas under a lone name are decimal commas."""
    with_commas = [line for line in lines if "," in line]
    unseparated = not any(set(line) & set("\t;|") for line in lines)
    return bool(with_commas) and unseparated and all(map(_DECIMAL_COMMA.match, with_commas))


def _read_rectangle(text: str, separator: str, width: int, first_line: int) -> Grid | None:
    """Read at Polars' speed, if every line turns out to be one record of `width` cells."""
    has_quotes = '"' in text
    if width < 2 or separator == " " or not separator.isascii():
        return None
    if has_quotes and f'{separator} "' in text:
        return None
    data = text.encode()
    schema = {str(place): pl.String for place in range(width)}
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    # Polars fills a short line with nulls, so count what the file held.
    if has_quotes and cells.height != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    if cells[:, -1].has_nulls():
        inside = cells.select(pl.all().str.count_matches(separator, literal=True).sum())
        if data.count(separator.encode()) - sum(inside.row(0)) != cells.height * (width - 1):
            return None
    lines = first_line + np.arange(cells.height)
    return Grid(cells, lines, np.broadcast_to(width, cells.height), separator)


def _read_line_by_line(text: str, separator: str, head_width: int, first_line: int) -> Grid:
    width = head_width + 1  # one spare cell shows whether an overlong row holds anything
    records = _records(io.StringIO(text, newline=""), separator, first_line)
    schema = {str(place): pl.String for place in range(width)}
    batches = [pl.DataFrame(schema=schema)]
    lines: list[int] = []
    widths: list[int] = []
    for batch in batched(records, _BATCH_ROWS, strict=False):
        lines += [line for line, _ in batch]
        widths += [len(row) for _, row in batch]
        rows = [(row + [""] * width)[:width] if len(row) != width else row for _, row in batch]
        batches.append(pl.DataFrame(list(zip(*rows, strict=True)), schema=schema, orient="col"))
    grid = Grid(pl.concat(batches), np.array(lines), np.array(widths), separator)
    _refuse_swallowed_rows(grid, text, first_line)
    return grid


def _refuse_swallowed_rows(grid: Grid, text: str, first_line: int) -> None:
    """A quote that is never closed takes rows into one cell. Valid CSV has no such quote, but two
    ditto marks make a valid cell of a whole row."""
    separator = grid.separator or ""
    starts = (grid.lines - first_line).tolist()
    if '"' not in text or separator == " ":
        return
    lines = io.StringIO(text, newline="").readlines()
    for index, (start, stop) in enumerate(pairwise([*starts, len(lines)])):
        if stop - start < 2:
            continue
        try:
            (row,) = csv.reader(
                lines[start:stop], delimiter=separator, skipinitialspace=True, strict=True
            )
            is_open = any(
                cell.startswith(separator)
                and cell.endswith("\n")
                and cell.count(separator) >= len(row) - 1 - j
                for j, cell in enumerate(row)
            )
        except csv.Error:
            is_open = True
        if is_open:
            raise NeurofitError(
                f'Line {grid.lines[index]} opens a quote (") that takes in the rows below '
                "it. Close or remove that quote."
            )
