"""Columns that are lined up with spaces, and the prose that may stand above them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from neurofit.reading.values.cells import is_value

from .grid import HEAD_ROWS

_WORD = re.compile(r'"[^"]*"|\S+')

type Span = tuple[int, int]


def aligned_lines(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with prose above the data quoted as one cell, and with "" for each gap in a line
    whose words stand in the columns of the others."""
    lines = iter(lines)
    head = list(islice(lines, HEAD_ROWS))
    words = [list(_WORD.finditer(line)) for line in head]
    are_data = [2 * sum(is_value(word[0]) for word in own) >= max(1, len(own)) for own in words]
    widths = Counter(len(own) for own, is_data in zip(words, are_data, strict=True) if is_data)
    width = widths.most_common(1)[0][0] if widths else 0
    full = [number for number, own in enumerate(words) if are_data[number] and len(own) == width]
    columns = _column_spans([words[number] for number in full])
    for number, line in enumerate(chain(head, lines)):
        own = list(_WORD.finditer(line))
        is_above = bool(full) and number < full[0]
        if (
            len(own) != width
            and own
            and (cells := _in_columns(own, columns))
            and len(own) > is_above
        ):
            yield " ".join(cells)
        elif is_above and own and _is_prose(own, columns, width, full[0] - number):
            yield '"' + line.strip().replace('"', '""') + '"'
        else:
            yield line.strip()


def _column_spans(rows: list[list[re.Match[str]]]) -> list[Span]:
    """Where each column's words lie; empty unless the columns are lined up."""
    columns = list(zip(*rows, strict=True))
    spans = [
        (min(word.start() for word in own), max(word.end() for word in own)) for own in columns
    ]
    is_padded = any("  " in row[0].string for row in rows)
    return spans if is_padded and all(one[1] < other[0] for one, other in pairwise(spans)) else []


def _in_columns(words: list[re.Match[str]], columns: list[Span]) -> list[str] | None:
    """The cells, if each word lies over one column and no two over the same."""
    cells = ['""'] * len(columns)
    for word in words:
        under = [
            j for j, (start, end) in enumerate(columns) if word.start() < end and start < word.end()
        ]
        if len(under) != 1 or cells[under[0]] != '""':
            return None
        cells[under[0]] = word[0]
    return cells


def _is_prose(
    words: list[re.Match[str]], columns: list[Span], width: int, n_lines_above_data: int
) -> bool:
    if n_lines_above_data == 1:  # the header, however it is spaced
        return False
    has_gaps = "  " in words[0].string
    return len(words) != width or (
        bool(columns) and not has_gaps and not _in_columns(words, columns)
    )
