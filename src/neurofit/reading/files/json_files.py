"""JSON and JSON Lines: a record, an array of records, or a record on each line."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.sheet import NoRowsError, Sheet, typed_sheet
from neurofit.reading.limits import check_width
from neurofit.wording import quote, shortened

JSON, JSON_LINES = "JSON", "JSON Lines"
_NEXT = re.compile(r"\S")
_MOST_LEVELS = 100  # Python can read JSON that is too deep for it to write again
_BY_COLUMN = "pandas writes records with to_json(orient='records')."


def json_format(start: bytes) -> str | None:
    """From a file's first bytes. A header such as [id] or {a},{b} is not JSON."""
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")  # in UTF-16 too
    if re.match(rb'\s*\[\s*(\{|\]\s*$)|\s*\{[ \t]*\r?\n\s*"', text):
        return JSON
    return JSON_LINES if re.match(rb'\s*\{\s*("|\})', text) else None


def read_json(text: str, file_format: str, first_line: int = 1) -> Sheet:
    records, lines = _records(text, first_line)
    if not records:
        raise NoRowsError("There are no records in this JSON file.")
    for number, record in enumerate(records):
        if not isinstance(record, dict):
            raise NeurofitError(
                f"Item {number + 1:,} is {shortened(_as_text(record), 30)}, and not a record "
                'such as {"size": 80}.'
            )
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys))
    if (
        len(records) == 1
        and keys
        and all(isinstance(one, dict | list) for one in records[0].values())
    ):
        raise NeurofitError(
            f"The file is one object, whose {quote(next(iter(keys)))} holds further values. Give "
            f"an array of records, or a record on each line. {_BY_COLUMN}"
        )
    cells = pl.DataFrame([_column(key, [record.get(key) for record in records]) for key in keys])
    return replace(typed_sheet(cells), lines=lines, json_format=file_format, records=records)


def _records(text: str, first_line: int) -> tuple[list[Any], np.ndarray]:
    """The records, and the place of each: its line, or its number in an array."""
    decoder = json.JSONDecoder()
    found = []
    lines = []
    line = first_line
    at = 0
    try:
        while start := _NEXT.search(text, at):
            line += text.count("\n", at, start.start())
            value, at = decoder.raw_decode(text, start.start())
            found.append(value)
            lines.append(line)
    except json.JSONDecodeError as error:
        raise NeurofitError(
            f"The JSON that starts on line {line:,} is broken at line "
            f"{error.lineno + first_line - 1:,}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise NeurofitError("The JSON is nested too deeply, or has a huge number.") from error
    if len(found) == 1 and isinstance(found[0], list):
        return found[0], np.arange(1, len(found[0]) + 1)
    return found, np.array(lines)


def _column(key: str, cells: list[Any]) -> pl.Series:
    """Numbers or truths if all its cells are, and otherwise text, which the reader interprets."""
    kinds = set(map(type, cells)) - {type(None)}
    name = key.encode(errors="replace").decode()
    if kinds == {bool} or kinds == {float}:
        return pl.Series(name, cells)
    if kinds <= {int, float} and not any(type(one) is int and abs(one) > 2**53 for one in cells):
        return pl.Series(name, cells, pl.Int64 if kinds == {int} else pl.Float64, strict=False)
    texts = (one if one is None or type(one) is str else _as_text(one) for one in cells)
    return pl.Series(
        name, [one and one.encode(errors="replace").decode() for one in texts], pl.String
    )


def _as_text(value: Any) -> str:
    level = [value]
    for _ in range(_MOST_LEVELS + 1):
        nested = [one for one in level if isinstance(one, dict | list)]
        if not nested:
            return json.dumps(value)
        level = [cell for one in nested for cell in (one.values() if type(one) is dict else one)]
    raise NeurofitError(f"The JSON is nested too deeply: a cell has over {_MOST_LEVELS} levels.")
