"""Records: rows that come as mappings from a column's name to its cell."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from neurofit.errors import InputTypeError, NeurofitError
from neurofit.tables.column import ANY_CATEGORY, CATEGORICAL, NUMBER, TEXT, UNUSED, Column
from neurofit.tables.table import Table
from neurofit.wording import quote

from .limits import MAX_CELL_CHARACTERS

FEW_ROWS = 16
Record = Mapping[Any, Any]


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
    if cell is None or (type(cell) is float and math.isnan(cell)):
        return math.nan
    if column.kind == NUMBER and type(cell) in (float, int, bool):
        return math.nan if cell in column.missing_codes else cell
    if type(cell) is str and column.kind in (CATEGORICAL, TEXT) and len(cell) < MAX_CELL_CHARACTERS:
        return column.value_of(cell, texts)
    return None
