"""From a grid to the table inside it: no titles, footers, totals or ragged rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.files.delimited import SEPARATORS
from neurofit.reading.values.cells import is_value, is_word
from neurofit.tables.names import Names, distinct
from neurofit.wording import count, listing, quote, quoted

from .grid import HEAD_ROWS, Grid
from .header import Header, filled, find_header
from .totals import find_totals

UNNAMED = "unnamed column {}"
FILE_STRIDE = 1 << 40
_FEWEST_TRIMMED_ROWS = 8
_MOST_SUSPECTS = 1000  # rows with a word among the values that are looked at closely


class NoRowsError(NeurofitError):
    """A file has no data. Among several files, that is no fault."""


@dataclass(frozen=True)
class Sheet:
    """A table's cells under their names, still as the file spelled them."""

    cells: pl.DataFrame
    names: Names
    lines: np.ndarray | None = None  # each row's line, plus FILE_STRIDE times its file's number
    separator: str | None = None
    is_typed: bool = True  # as a frame or a Parquet file is
    assumed: list[str] = field(default_factory=list)  # about the layout
    skipped: list[str] = field(default_factory=list)  # about rows under the header
    totals: Sequence[int] = ()  # the lines that were skipped as such
    next_table: int | None = None  # the line on which another table starts
    has_byte_order_mark: bool = False
    json_format: str | None = None  # "JSON" or "JSON Lines", if the file was that
    records: Sequence[dict[str, object]] = ()  # of such a file, as they were
    file: str = ""  # its name, if the table has several
    is_part: bool = False
    context: pl.DataFrame | None = None  # for a part, text from all over its file

    @property
    def is_workbook(self) -> bool:
        return not self.is_typed and self.separator is None

    @property
    def places(self) -> np.ndarray:
        return np.arange(1, self.cells.height + 1) if self.lines is None else self.lines

    def place(self, row: int) -> str:
        return self.place_of(self.places[row])

    def place_of(self, place: int) -> str:
        return place_in_words("row" if self.is_typed else "line", place, lambda _: self.file)


def is_unnamed(name: str) -> bool:
    return name.startswith(UNNAMED.format(""))


def typed_sheet(cells: pl.DataFrame) -> Sheet:
    cells.columns = distinct(cells.columns)
    return Sheet(cells, Names(cells.columns))


def place_in_words(word: str, place: int, name_of_file: Callable[[int], str]) -> str:
    file, line = divmod(int(place), FILE_STRIDE)
    return f"{word} {line} of {name_of_file(file)}".removesuffix(" of ")


def header_of(grid: Grid) -> Header:
    return _header(grid, _occupied_rows(grid.cells))


def _header(grid: Grid, occupied: np.ndarray) -> Header:
    if not len(occupied):
        raise NoRowsError("The file is empty.")
    head_end = min(grid.cells.height, occupied[0] + HEAD_ROWS)
    return find_header([grid.row(index) for index in range(head_end)], list(grid.lines[:head_end]))


def find_table(grid: Grid, has_foot: bool = True, keeps_every_row: bool = False) -> Sheet:
    """A grid that `has_foot` reaches to the end of its file, where notes may stand."""
    occupied = _occupied_rows(grid.cells)
    header = _header(grid, occupied)
    assumed = list(grid.remarks)
    skipped: list[str] = []

    def skip(rows: np.ndarray, what: str, remarks: list[str] = skipped) -> np.ndarray:
        if len(rows):
            lines = listing(grid.lines[rows], 4)
            remarks.append(f"Skipped {what} (line{'s' if len(rows) > 1 else ''} {lines}).")
        return body[~np.isin(body, rows)] if len(rows) else body

    if grid.separator in SEPARATORS.keys() - {","}:
        assumed.append(f"Columns are separated by {SEPARATORS[grid.separator or '']}.")
    body = occupied[occupied > header.rows[-1]]
    skip(occupied[occupied < header.rows[0]], "the text above the table", assumed)
    if len(header.rows) > 1:
        assumed.append(f"Read lines {listing(grid.lines[header.rows])} as the header.")
    above = occupied[occupied <= header.rows[-1]]
    if second := _second_table(grid, header, above, body):
        body = body[body < second[0]]
        skipped.append(
            f"Read only the first table. Another, {second[1]}, starts on line "
            f"{grid.lines[second[0]]}."
        )
    body = skip(_repeats(grid, header, above, body), "repeats of the header")
    body = skip(_notes(grid, header, body, has_foot), "notes that are not data")
    totals = body[find_totals(_take(grid.cells, body), header.value_columns, not keeps_every_row)]
    body = skip(totals, "totals")
    blanks = _blank_rows(grid, header, occupied, body) if keeps_every_row else body[:0]
    if not len(body) and not len(blanks):
        raise NoRowsError(
            f"There are no data rows under the names {quoted(filter(None, header.names))}."
        )

    names = header.names
    if len(body):
        names = _with_row_names(names, grid, header, body)
        _refuse_ragged_rows(grid, names, grid.widths[header.rows].max(), body)
    body = np.union1d(body, blanks) if len(blanks) else body
    cells = _take(_with_merges_filled(grid, header), body)
    kept = [j for j, name in enumerate(names) if name or len(_occupied_rows(cells[:, [j]]))]
    cells = cells[:, kept]
    cells.columns = distinct(names[j] or UNNAMED.format(j + 1) for j in kept)
    aliases = {name: header.aliases[j] for name, j in zip(cells.columns, kept, strict=True)}
    remarks = assumed, skipped, grid.lines[totals].tolist()
    next_table = int(grid.lines[second[0]]) if second else None
    return Sheet(
        cells,
        Names(cells.columns, aliases),
        grid.lines[body],
        grid.separator,
        False,
        *remarks,
        next_table,
    )


def _take(cells: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return cells.slice(int(rows[0]), len(rows))  # shares memory
    return cells[rows]


def _occupied_rows(cells: pl.DataFrame) -> np.ndarray:
    empty = np.arange(cells.height)
    for column in cells:
        if not len(empty):
            break
        candidates = column if len(empty) == cells.height else column.gather(empty)
        empty = empty[(candidates.str.strip_chars().fill_null("") == "").to_numpy()]
    return np.delete(np.arange(cells.height), empty)


def _second_table(
    grid: Grid, header: Header, above: np.ndarray, body: np.ndarray
) -> tuple[int, str] | None:
    """Where one starts, and its name in words: a new title over a header, or a gap and then
    another header. The same title and header again are only the next page."""
    if not header.value_columns or filled(header.names) < 2:
        return None
    column = _take(grid.cells, body)[:, header.value_columns[0]]
    suspects = np.flatnonzero(column.str.contains(r"^\s*\p{L}").fill_null(False).to_numpy())

    after_titles = np.flatnonzero(np.diff(body) > 1) + 2
    suspects = np.union1d(suspects[:_MOST_SUSPECTS], after_titles[:_MOST_SUSPECTS])

    def wording(index: int) -> str:
        return re.sub(
            r"(?i)\bpage \d+( of \d+)?|\(?\bcont(inued|\.)\)?|\W", "", "".join(grid.row(index))
        )

    known = {"", *map(wording, above)}
    for place in suspects[(suspects > 0) & (suspects < len(body) - 1)].tolist():
        row, before, below = (grid.row(body[place + step]) for step in (0, -1, 1))
        names = [row[j] for j in header.value_columns if row[j]]
        is_repeat = wording(body[place]) in known
        are_names = len(set(filter(is_word, names))) == len(names) and filled(row) > 1
        are_years = len(set(names)) > 1 and all(re.fullmatch(r"(19|20)\d\d", one) for one in names)
        are_names |= are_years and not all(
            re.fullmatch(r"\d{4}", below[j]) for j in header.value_columns if below[j]
        )
        if not (are_names and any(map(is_value, below))):
            continue
        start, has_gap = body[place], body[place] - body[place - 1] > 1
        if filled(before) == 1 and place > 1 and wording(body[place - 1]) not in known:
            title = next(filter(None, before))
            if is_word(title) and (
                is_repeat or len(names) > 1 or body[place - 1] - body[place - 2] > 1
            ):
                return body[place - 1], quote(title)
        if has_gap and not is_repeat and len(names) > 1:
            return start, f"of {quoted(filter(None, row), 3)}"
    return None


def _blank_rows(grid: Grid, header: Header, occupied: np.ndarray, body: np.ndarray) -> np.ndarray:
    """Those among the data, and those that end the file and are more than an empty line."""
    blanks = np.setdiff1d(np.arange(header.rows[-1] + 1, grid.cells.height), occupied)
    last = body[-1] if len(body) else header.rows[-1]
    has_cells = (grid.widths[blanks] > 1) | (filled(header.names) == 1)
    return blanks[(blanks < last) | (has_cells & (occupied[-1] <= last))]


def _with_merges_filled(grid: Grid, header: Header) -> pl.DataFrame:
    """A merged cell under the header holds its value for every cell that it covers."""
    fills: dict[int, dict[int, str]] = {}
    for (top, left), (bottom, right) in grid.merges:
        is_inside = header.rows[-1] < top < grid.cells.height and left < grid.cells.width
        if is_inside and (value := grid.cells[top, left]):
            for j in range(left, min(right + 1, grid.cells.width)):
                fills.setdefault(j, {}).update(
                    dict.fromkeys(range(top, min(bottom + 1, grid.cells.height)), value)
                )
    return grid.cells.with_columns(
        grid.cells[:, j].clone().scatter(sorted(own), [own[row] for row in sorted(own)])
        for j, own in fills.items()
    )


def _repeats(grid: Grid, header: Header, above: np.ndarray, body: np.ndarray) -> np.ndarray:
    """Rows that repeat the header or title, as where pages or files were joined."""
    suspects = np.zeros(grid.cells.height, bool)
    # A look-up box shows a row of the data, which is no repeat.
    above = np.array(
        [i for i in above if i in header.rows or not _is_like_data(grid.row(i), header)]
    )
    originals = [grid.row(index) for index in above]
    for index, row in zip(above, originals, strict=True):
        column = max(range(len(row)), key=lambda j: (is_word(row[j]), bool(row[j]), j))
        suspects |= grid.cells[:, column].eq_missing(grid.cells[int(index), column]).to_numpy()

    def repeats(index: int) -> bool:
        return [cell.lstrip("\ufeff") for cell in grid.row(index)] in originals

    return np.array([index for index in body[suspects[body]] if repeats(index)], int)


def _is_like_data(row: list[str], header: Header) -> bool:
    return any(is_value(row[j]) for j in header.value_columns)


def _notes(grid: Grid, header: Header, body: np.ndarray, has_foot: bool) -> np.ndarray:
    """Comment lines anywhere, and the remarks under the table."""
    width = filled(header.names)
    lone = body[grid.widths[body] == 1] if width > 1 else body[:0]
    notes = {index for index in lone if grid.row(index)[0].startswith(("#", "```"))}
    spanning = {top for (top, left), (_, right) in grid.merges if right - left + 1 >= max(2, width)}
    notes |= spanning & set(body.tolist()) if spanning else set()

    def could_be_note(index: int) -> bool:
        row = grid.row(index)
        first = next(filter(None, row), "")
        is_pair = filled(row) <= 2 and is_word(first) and (first.endswith(":") or width > 4)
        return is_pair or (not _is_like_data(row, header) and any(map(is_word, row)))

    def must_be_note(place: int) -> bool:
        row = grid.row(body[place])
        first = next(filter(None, row), "")
        is_sparse = filled(row) < width
        after_gap = place > 0 and body[place] - body[place - 1] > 1
        is_remark = ":" in first or first.startswith(("*", "©"))
        misplaced = any(is_word(row[j]) for j in header.value_columns if j == row.index(first))
        is_short = grid.widths[body[place]] == 1
        return first.endswith(":") or (
            is_sparse and (after_gap or is_remark or misplaced or is_short)
        )

    start = len(body)
    while has_foot and start > 1 and header.value_columns and could_be_note(body[start - 1]):
        start -= 1
    start = next((place for place in range(start, len(body)) if must_be_note(place)), len(body))
    return np.array(sorted(notes.union(body[start:])), int)


def _with_row_names(names: list[str], grid: Grid, header: Header, body: np.ndarray) -> list[str]:
    """R numbers its rows in a first column for which the header has no cell."""
    if (grid.widths[body] != grid.widths[header.rows[-1]] + 1).any():
        return names
    counter = _take(grid.cells, body)[:, 0].cast(pl.Int64, strict=False).to_numpy()
    is_counter = len(body) > 2 and np.array_equal(counter, np.arange(1, len(body) + 1))
    has_last = len(_occupied_rows(_take(grid.cells, body)[:, [int(grid.widths[body[0]]) - 1]]))
    return ["", *names[:-1]] if is_counter and has_last else names


def _refuse_ragged_rows(grid: Grid, names: list[str], header_width: int, body: np.ndarray) -> None:
    """A row with too few or too many cells has values under the wrong names, and nothing in the
    row says which."""
    n_named = max(j for j, name in enumerate(names) if name) + 1
    header_width = max(header_width, n_named)
    widths, cells = grid.widths[body], _take(grid.cells, body)
    ragged = widths < n_named
    if ragged.any():
        # Excel and others leave out empty cells at the end of a row, but then in many rows.
        in_use = [j for j in range(n_named) if len(_occupied_rows(cells[:, [j]]))]
        is_habit = ragged.sum() >= max(_FEWEST_TRIMMED_ROWS, 0.1 * len(body))
        ragged &= widths <= (1 if is_habit else max(in_use, default=0))
    ragged[_occupied_rows(cells[:, header_width:])] = True
    ragged |= widths > max(header_width, np.median(widths))
    if not ragged.any():
        return
    first, *others = np.flatnonzero(ragged)
    also = f" Other such lines: {listing(grid.lines[body[others]], 4)}." if others else ""
    remedy = (
        "Add the missing cells, even if they are empty, or remove the row."
        if widths[first] < n_named
        else f"If a value there holds {SEPARATORS.get(grid.separator or '', 'the separator')}, "
        "put it in double quotes."
    )
    raise NeurofitError(
        f"The row on line {grid.lines[body[first]]} does not fit the header: it has "
        f"{count(widths[first], 'cell')}, not {header_width}.{also} {remedy}"
    )
