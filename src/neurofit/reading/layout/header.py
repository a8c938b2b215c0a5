"""Finding the header among a grid's first rows, and naming the columns from it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from neurofit.errors import NeurofitError
from neurofit.reading.values.cells import is_blank, is_value, is_word
from neurofit.tables.names import distinct
from neurofit.wording import quoted

type Row = list[str]
_MOST_ROWS_ABOVE, _MOST_BOX_ROWS, _FEW_ROWS = 60, 6, 5
_MOST_CELLS = 50_000  # that are looked at to tell values from words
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
    fullest = sorted(map(filled, head))[-2:][0] if len(head) > _FEW_ROWS else max(map(filled, head))
    wide = [index for index, row in enumerate(head) if _is_wide(row, fullest)]
    if not wide:
        raise NeurofitError("There is no table here: no row of column names was found.")
    value_columns = _value_columns([head[index] for index in wide[1:]])

    first = _first_header_row(head, wide, value_columns)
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
        return is_wordy(row, value_columns) and (are_names or are_units or top_is_incomplete)

    rows = [first, *takewhile(continues_header, range(first + 1, min(first + 3, len(head))))]
    own = [cell for cell in head[first] if cell]
    if first and filled(head[first - 1]) > 1 and len(set(own)) < len(own):
        rows.insert(0, first - 1)  # group names that tell the repeated names apart
    names, aliases = _names([head[index] for index in rows])
    return Header(rows, names, aliases, value_columns)


def is_wordy(row: Row, value_columns: Sequence[int]) -> bool:
    """Whether it has words where the data has values."""
    cells = [row[column] for column in value_columns if not is_blank(row[column])]
    return 2 * sum(map(is_word, cells)) > len(cells)


def _first_header_row(head: list[Row], wide: list[int], value_columns: list[int]) -> int:
    """Notes and boxes above a table can be as wide as the table. So a later row of names takes
    over where it stands apart from them, and has more data under it than they have."""
    first = wide[0]
    for place, index in enumerate(wide[1:_MOST_ROWS_ABOVE], 1):
        row = head[index]
        above = [head[one] for one in wide[:place] if one >= first]
        n_below = len(wide) - place - 1
        if not n_below or not is_wordy(row, value_columns) or row in above:
            continue
        names = [row[column] for column in value_columns]
        are_names = all(is_word(name) and not _UNIT.search(name) for name in names)
        n_data = sum(not is_wordy(one, value_columns) for one in above[1:])
        is_apart = wide[place - 1] < index - 1
        if are_names:
            widest_below = max(filled(head[one]) for one in wide[place + 1 :])
            is_under_a_wider_note = (
                not n_data and min(map(filled, above)) > filled(row) >= widest_below
            )
            is_box = len(names) > 1 or not n_data  # one word alone may be a stray among the data
            takes_over = (
                is_under_a_wider_note
                or (is_apart and is_box and n_data < min(_MOST_BOX_ROWS, n_below))
                or (all(map(_is_prose, above)) and not _is_prose(row))
            )
        else:
            takes_over = False
        if takes_over or (
            not filled(head[index - 1])
            and first == wide[0]
            and all(_is_note(one, value_columns) for one in above)
        ):
            first = index
        elif n_data > _MOST_BOX_ROWS:
            break
    return first


def _is_note(row: Row, value_columns: list[int]) -> bool:
    """As "Exported on, 3 May" is."""
    return filled(row) <= 2 or (0 in value_columns and is_word(row[0]))


def _is_prose(row: Row) -> bool:
    """A sentence that its commas have cut into cells."""
    cells = [cell for cell in row if cell]
    has_sentence_case = cells[0][0].isupper() and all(not cell[0].isupper() for cell in cells[1:])
    return len(" ".join(cells).split()) >= 2 * len(cells) and (
        has_sentence_case or cells[-1].endswith(".")
    )


def _is_wide(row: Row, fullest: int) -> bool:
    """Whether a row could belong to the table, unlike a title or a comment."""
    first = next((cell for cell in row if cell), "")
    is_note = first.endswith(":") and (
        filled(row) <= 2 or 2 * sum(cell.endswith(":") for cell in row) <= filled(row)
    )
    is_comment = first.startswith(("# ", "```", "sep=")) and filled(row) < max(2, fullest)
    enough = 2 * filled(row) > fullest or (fullest == 2 and bool(row[1]) and not row[0])
    return enough and not is_note and not is_comment


def _value_columns(rows: list[Row]) -> list[int]:
    rows = rows[:: 1 + sum(map(len, rows)) // _MOST_CELLS]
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
