"""Reading a file as a typed table, for training or for a model that is trained already."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from ...errors import NeurofitError, require_choice
from ...wording import figure, listing, quote, quoted
from ..table import DATE, LABEL, NUMBER, UNUSED, Column, Table
from .codes import find_missing_codes
from .dates import MICROSECONDS_PER_DAY
from .hints import Hints
from .kinds import ColumnReader, Typed, as_table, with_magnitude
from .sheet import Sheet
from .table_files import TableFiles


@dataclass(frozen=True)
class Reading:
    table: Table
    assumed: list[str]  # about the table as a whole
    lost: list[str]  # about rows that were skipped and cells that could not be read


def read_table(
    path: str | os.PathLike[str], *, target: str | None = None, **hints: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx, xls or Parquet file as it was saved; "-" is standard input.
    A folder, or a pattern such as "sales/*.csv", gives its files as one table.

    Numbers come back as Float64, dates as Date or Datetime, and labels as Enum. Naming the
    `target` picks the sheet that has it, and refuses a target with a suspect code such as -200.
    The hints are `sheet`, `encoding`, `separator`, `decimal`, `dates`, `missing`, `categorical`
    and `numeric`, each like the command's option of that name.
    """
    for name in hints:
        require_choice("hint", name, [field.name for field in fields(Hints)])
    told, wanted = Hints(**hints), [] if target is None else [str(target)]
    sheet = TableFiles([path], told).sheet(wanted)
    table = type_sheet(sheet, told, sheet.cells.columns, list(map(sheet.names.find, wanted))).table
    return pl.DataFrame(map(_as_series, table.columns, table.values.T))


def type_sheet(
    sheet: Sheet,
    hints: Hints,
    names: Sequence[str],
    targets: Sequence[str],
    seeks_codes: bool = True,
) -> Reading:
    """Decide the kinds of the named columns, among them the targets."""
    reader, stated = ColumnReader(sheet, hints), _stated_codes(hints)

    def typed(name: str) -> Typed:
        column, values = reader.infer(name)
        if column.kind == NUMBER:
            values = _without(values, stated)
            found = suspect_codes(name, values, hints, name in targets) if seeks_codes else []
            column, values = (
                replace(column, missing_codes=(*stated, *found)),
                _without(values, found),
            )
        return with_magnitude(column, values), values

    table = as_table(map(typed, names), (sheet.cells.height, len(names)))
    described = _described(reader, table.columns) + described_codes(table.columns, hints)
    return Reading(table, [*sheet.assumed, *described], _lost(reader))


def described_codes(columns: Sequence[Column], hints: Hints) -> list[str]:
    """A line for each code for 'missing' that was found, and not stated."""
    guessed: dict[float, list[str]] = {}
    n_stated = len(_stated_codes(hints))
    for column in columns:
        for code in column.missing_codes[n_stated:]:
            guessed.setdefault(code, []).append(column.name)
    return [
        f"Read {figure(code, 10)} as missing in {quoted(names)}; --missing none keeps it."
        for code, names in guessed.items()
    ]


def conform_sheet(sheet: Sheet, hints: Hints, columns: Sequence[Column]) -> Reading:
    """Find a model's columns in a sheet, and read them as they were read in training."""
    reader = ColumnReader(sheet, hints)
    used = [column.name for column in columns if column.kind != UNUSED]
    names = {name: found for name in used if (found := sheet.names.get(name)) is not None}
    if absent := [name for name in used if name not in names]:
        raise NeurofitError(
            f"The model needs the column{'s' * (len(absent) > 1)} {quoted(absent)}, which this "
            f"table lacks. It has {quoted(sheet.names.names, 12)}."
        )
    stated = _stated_codes(hints)

    def typed(column: Column) -> Typed:
        if column.kind == UNUSED:
            return column, np.full(sheet.cells.height, np.nan)
        column, values = reader.conform(names[column.name], column)
        is_number = column.kind == NUMBER
        return column, _without(values, [*column.missing_codes, *stated]) if is_number else values

    table = as_table(map(typed, columns), (sheet.cells.height, len(columns)))
    return Reading(table, [*sheet.assumed, *_described(reader, ())], _lost(reader))


def _stated_codes(hints: Hints) -> list[float]:
    if not hints.missing:
        return []
    written = pl.Series([code.replace(",", ".") for code in hints.missing], dtype=pl.String)
    return written.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_list()


def _without(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def suspect_codes(name: str, values: np.ndarray, hints: Hints, is_target: bool) -> list[float]:
    """Codes for 'missing' that nobody declared. In a target, that is too much to guess."""
    found = [] if "none" in map(str.lower, hints.missing) else find_missing_codes(values)
    if found and is_target:
        code, others = found[0], values[values != found[0]]
        raise NeurofitError(
            f"The target {quote(name)} is {code:.10g} again and again, "
            f"far from its other values ({figure(np.nanmin(others))} to "
            f"{figure(np.nanmax(others))}). If that means 'missing', add --missing={code:.10g}. "
            "If it is real, add --missing none."
        )
    return found


def _described(reader: ColumnReader, columns: Sequence[Column]) -> list[str]:
    """What was assumed about values, in a few lines."""
    lines = []
    if "comma" in reader.customs.used:
        lines.append("Numbers have decimal commas.")
    if units := [f"{quote(column.name)} ({column.unit})" for column in columns if column.unit]:
        lines.append(f"Read as numbers without their unit: {listing(units, 4)}.")
    orders = sorted(order.replace("_", " ") for order in reader.customs.used if "_" in order)
    if dates := [column.name for column in columns if column.kind == DATE]:
        lines.append(f"Read as dates{''.join(f', {order}' for order in orders)}: {quoted(dates)}.")
    elif orders:
        lines.append(f"Dates have the {listing(orders)}.")
    return lines


def _lost(reader: ColumnReader) -> list[str]:
    strays = f"Unreadable, so taken as missing: {listing(reader.strays.values(), 4)}."
    return reader.sheet.skipped + [strays] * bool(reader.strays)


def _as_series(column: Column, values: np.ndarray) -> pl.Series:
    series = pl.Series(column.name, values, nan_to_null=True)
    if column.kind == LABEL:
        levels = pl.Series(column.name, column.levels, dtype=pl.Enum(column.levels))
        return levels.gather(series.cast(pl.UInt32))
    if column.kind == DATE:
        moments = (
            (series * MICROSECONDS_PER_DAY / 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        )
        return moments.dt.date() if (series % 1 == 0).all() else moments
    return series
