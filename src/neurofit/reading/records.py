"""Records: rows that come as mappings from a column's name to its cell."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from neurofit.errors import InputTypeError, NeurofitError
from neurofit.tables.column import ANY_CATEGORY, CATEGORICAL, DATE, NUMBER, TEXT, UNUSED, Column
from neurofit.tables.statistics import LARGEST_VALUE
from neurofit.tables.table import Table
from neurofit.wording import quote

from .limits import MAX_CELL_CHARACTERS
from .values.date_spellings import MICROSECONDS_PER_DAY, day_of

FEW_ROWS = 16
_NUMBER = re.compile(
    r"(?P<currency>[$€£¥])?(?P<digits>-?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.(?!\d{3}(?!\d))\d+)?)"
    r" ?(?P<measure>[A-Za-z][A-Za-z/]*)?",
    re.ASCII,
)
type Record = Mapping[Any, Any]


def records_in(data: Any) -> Sequence[Record] | None:
    """Those of a dict, a list of dicts, a dict of lists, or a pandas Series that is one row."""
    if isinstance(data, list | tuple):
        are_records = [isinstance(one, Mapping) for one in data]
        if not data:
            raise NeurofitError("There are no rows: the list is empty.")
        if any(are_records) and not all(are_records):
            raise NeurofitError(f"Item {are_records.index(False)} of the list is not a record.")
        return data if any(are_records) else None
    if isinstance(data, Mapping):
        if not (data and all(isinstance(one, list | np.ndarray) for one in data.values())):
            return [data]
        if len(set(map(len, data.values()))) > 1:
            raise NeurofitError("The dict's lists differ in length. Give a value for each row.")
        return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    is_series = hasattr(data, "iloc") and data.ndim == 1 and len(data)
    return (
        [data.to_dict()] if is_series and all(isinstance(key, str) for key in data.index) else None
    )


def cells_by_key(records: Sequence[Record], used: Collection[str]) -> dict[str, np.ndarray]:
    """A key that only some records have is blank in the others."""
    keys = dict.fromkeys(key for record in records for key in record)
    for key, cell in (pair for record in records for pair in record.items() if pair[0] in used):
        if isinstance(cell, dict | list):
            raise InputTypeError(
                f"{quote(key)} must be a number, a date or text, not {type(cell).__name__}."
            )
    return {
        str(key): np.fromiter((_or_none(one.get(key)) for one in records), object, len(records))
        for key in keys
    }


def _or_none(cell: Any) -> Any:
    is_blank = type(cell).__name__ in ("NAType", "NaTType") or (
        isinstance(cell, float) and math.isnan(cell)
    )
    return None if is_blank else cell


def plain_table(records: Sequence[Record], columns: Sequence[Column]) -> Table | None:
    """Requests for a row or two should not pay for the reader, which takes milliseconds to set
    up. This takes cells that need no interpreting, and gives None if there is any other."""
    values, texts = [], dict[float, str]()
    for record in records:
        for column in columns:
            cell = None if column.kind == UNUSED else record.get(column.name, ...)
            if (value := _plain_value(cell, column, texts)) is None:
                return None
            values.append(value)
    return Table(tuple(columns), np.array(values, float).reshape(len(records), -1), texts=texts)


def _plain_value(cell: Any, column: Column, texts: dict[float, str]) -> float | None:
    if column.kind == ANY_CATEGORY:
        return None
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return math.nan
    if column.kind == NUMBER:
        number = _plain_number(cell, column) if type(cell) is str else cell
        if (
            not isinstance(number, float | int | np.integer)
            or not -LARGEST_VALUE <= number <= LARGEST_VALUE
        ):
            return None
        return math.nan if number in column.missing_codes else float(number)
    if column.kind == DATE:
        return _plain_date(cell, column)
    if type(cell) is str and column.kind in (CATEGORICAL, TEXT) and len(cell) < MAX_CELL_CHARACTERS:
        return column.value_of(cell, texts)
    return None


def _plain_number(cell: str, column: Column) -> float | None:
    """Digits that read one way only, with no unit or with just the column's own."""
    found = _NUMBER.fullmatch(cell)
    if not found or column.clock or column.suffixes or column.missing_words or column.unit == "%":
        return None
    unit = " ".join(filter(None, [found["currency"], found["measure"]]))
    if unit not in ("", column.unit) or ("," in cell and column.decimal != "point"):
        return None
    return float(found["digits"].replace(",", ""))


def _plain_date(cell: Any, column: Column) -> float | None:
    if type(cell) is str:
        return None if column.missing_words else day_of(cell, column.date_order, column.last_year)
    if not isinstance(cell, date) or cell != cell or getattr(cell, "tzinfo", None):
        return None
    moment = cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
    return (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1) / MICROSECONDS_PER_DAY
