"""Finding the header among a grid's first rows, and naming the columns from it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile

from neurofit.errors import NeurofitError
from neurofit.reading.values.cells import is_blank, is_value, is_word
from neurofit.tables.names import distinct
from neurofit.wording import quoted

Row = list[str]
_MOST_ROWS_ABOVE = 60
_UNIT = re.compile(
    r"^[(\[].*[)\]]$|^(unit|units|text|string)$|^.{0,4}[°%$€£²³].{0,2}$", re.IGNORECASE
)


@dataclass(frozen=True)
class Header:
    rows: list[int]  # the grid's rows that make up the header
    names: list[str]  # blank for a column without one
    aliases: list[list[str]]
    value_columns: list[int]  # those that hold numbers or dates


def filled(row: Row) -> int:
    return sum(map(bool, row))


def find_header(head: list[Row], lines: list[int]) -> Header:
    """The header is the first wide row of words over the columns that hold values."""
    fullest = max(map(filled, head))
    wide = [index for index, row in enumerate(head) if _is_wide(row, fullest)]
    if not wide:
        raise NeurofitError("There is no table here: no row of column names was found.")
    value_columns = _value_columns([head[index] for index in wide[1:]])

    def is_wordy(row: Row) -> bool:
        cells = [row[column] for column in value_columns if not is_blank(row[column])]
        return 2 * sum(map(is_word, cells)) > len(cells)

    # In a narrow table, notes such as "Exported on, 3 May" are as wide as the table itself.
    def is_note(index: int) -> bool:
        return filled(head[index]) <= 2 or (0 in value_columns and is_word(head[index][0]))

    notes = list(takewhile(is_note, wide[:_MOST_ROWS_ABOVE]))
    after_gap = [
        index
        for index in wide[1 : len(notes) + 1]
        if not filled(head[index - 1]) and is_wordy(head[index]) and index < wide[-1]
    ]
    first = after_gap[0] if after_gap else wide[0]
    if value_columns and not any(is_word(head[first][column]) for column in value_columns):
        _require_names(head[first], lines[first])

    def continues_header(index: int) -> bool:
        """Units or more names, and not a first row of data that has words for numbers."""
        row, top = head[index], head[first]
        over_values = [row[column] for column in value_columns]
        beside = [cell for column, cell in enumerate(row) if column not in value_columns]
        are_names = len(set(filter(is_word, over_values))) == len(over_values) > 1
        are_units = all(is_blank(cell) or _UNIT.search(cell) for cell in beside)
        above = [name for name, cell in zip(top, row, strict=True) if cell]
        top_is_incomplete = len(set(above) - {""}) < len(above)
        return is_wordy(row) and (are_names or are_units or top_is_incomplete)

    rows = [first, *takewhile(continues_header, range(first + 1, min(first + 3, len(head))))]
    own = [cell for cell in head[first] if cell]
    if first and filled(head[first - 1]) > 1 and len(set(own)) < len(own):
        rows.insert(0, first - 1)  # group names that tell the repeated names apart
    names, aliases = _names([head[index] for index in rows])
    return Header(rows, names, aliases, value_columns)


def _is_wide(row: Row, fullest: int) -> bool:
    """Whether a row could belong to the table, unlike a title or a comment."""
    first = next((cell for cell in row if cell), "")
    is_note = first.endswith(":") and filled(row) <= 2
    is_comment = first.startswith(("# ", "```", "sep=")) and filled(row) < max(2, fullest)
    enough = 2 * filled(row) > fullest or (fullest == 2 and bool(row[1]) and not row[0])
    return enough and not is_note and not is_comment


def _value_columns(rows: list[Row]) -> list[int]:
    return [
        column
        for column, cells in enumerate(zip(*rows, strict=True))
        if sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
    ]


def _require_names(row: Row, line: int) -> None:
    """Numbers can be names only where they run in even steps, as years and wavelengths do."""
    values = [cell for cell in row if is_value(cell) and not re.search(r"[^\W\d_]", cell)]
    numbers = [float(cell) for cell in values if re.fullmatch(r"\d+(\.\d+)?", cell)]
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    in_order = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    years = all(re.search(r"\b(19|20)\d\d\b", cell) for cell in values)
    if in_order and (years or (len(numbers) == len(values) >= 3 and len(steps) == 1)):
        return
    raise NeurofitError(
        f"Line {line} holds values ({quoted(filter(None, row), 4)}) where the column names "
        "should be. Add a row of names above it."
    )


def _names(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """The row with most different cells gives the names; other rows complete those that need it."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    main = max(rows, key=lambda row: len({cell for cell in row if cell and not _UNIT.search(cell)}))
    uses = Counter(main)
    names, aliases = [], []
    group = ""
    for column, parts in enumerate(zip(*rows, strict=True)):
        group = parts[0] or group  # a merged cell fills only its first column
        spelled = [group, *parts[1:]] if any(parts[1:]) else parts
        whole = " ".join(filter(None, spelled))
        continues = column + 1 < len(main) and not main[column + 1] and rows[-1][column + 1]
        stands_alone = main[column] and uses[main[column]] == 1 and not continues
        names.append(main[column] if stands_alone else whole)
        aliases.append([whole, *filter(None, parts)] if len(rows) > 1 else [])
    unique = iter(distinct(filter(None, names)))
    return [name and next(unique) for name in names], aliases
