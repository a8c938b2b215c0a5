"""Reading a file as a typed table, for training or for a model that is trained already."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError, require_known
from neurofit.fronts import Front, entered_through, spelled
from neurofit.options import declared_options, with_parameters
from neurofit.tables.labels import united, with_common_labels
from neurofit.tables.table import CATEGORICAL, DATE, NUMBER, UNUSED, Column, Table, used_names
from neurofit.wording import figure, first_few, listing, quote, quoted

from .files.file_set import blamed
from .files.table_files import TableFiles
from .layout.sheet import Sheet
from .options import ReadOptions
from .schema.agreement import common_columns
from .schema.kinds import ColumnReader, Typed, as_table, with_magnitude
from .values.dates import MICROSECONDS_PER_DAY
from .values.missing_codes import find_missing_codes


@dataclass(frozen=True)
class Reading:
    table: Table
    places: np.ndarray  # of each row in its file
    assumed: list[str]  # about the table as a whole
    lost: list[str]  # about rows that were skipped and cells that could not be read


@entered_through(Front.READ_TABLE)
def read_table(
    path: str | os.PathLike[str], *, target: str | None = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx, xls or Parquet file as it was saved; "-" is standard input.
    A folder, or a pattern such as "sales/*.csv", gives its files as one table.

    Numbers come back as Float64, dates as Date or Datetime, and labels as Enum. Naming the
    `target` picks the sheet that has it, and refuses a target with a suspect code such as -200.
    """
    for name in options:
        require_known("option", name, declared_options(ReadOptions))
    told, wanted = ReadOptions(**options), [] if target is None else [str(target)]
    opened = TableFiles([path], told).open(wanted)
    sheets, names = opened.sheets, opened.names
    typed: Iterable[Typed]
    if len(sheets) == 1:  # with no need for a matrix, which would take half as long again
        typed = map(ColumnReader(sheets[0], told).infer, names.names)
    else:
        table = conform_sheets(sheets, told, common_columns(sheets, told, names.names)).table
        typed = zip(table.columns, table.values.T, strict=True)
    targets = list(map(names.find, wanted))
    return pl.DataFrame([_as_series(_with_codes(*one, told, targets), one[1]) for one in typed])


read_table.__doc__ = with_parameters(read_table.__doc__, ReadOptions)


def type_sheets(
    sheets: Sequence[Sheet],
    options: ReadOptions,
    names: Sequence[str],
    targets: Sequence[str],
    seeks_codes: bool = True,
) -> Reading:
    """Decide the kinds of the named columns, among them the targets."""
    if len(sheets) > 1:
        reading = conform_sheets(sheets, options, common_columns(sheets, options, names))
    else:
        reader = ColumnReader(sheets[0], options)
        reading = _reading(
            reader, as_table(map(reader.infer, names), (sheets[0].cells.height, len(names)))
        )
    columns = []
    for column, values in zip(reading.table.columns, reading.table.values.T, strict=True):
        column = _with_codes(column, values, options, targets if seeks_codes else None)
        _blank_out(values, column.missing_codes)
        columns.append(with_magnitude(column, values))
    assumed = reading.assumed + _described_kinds(columns) + described_codes(columns, options)
    return replace(reading, table=replace(reading.table, columns=tuple(columns)), assumed=assumed)


def _with_codes(
    column: Column, values: np.ndarray, options: ReadOptions, targets: Sequence[str] | None
) -> Column:
    """With the stated codes for 'missing' and, if the `targets` are given, those that it shows."""
    if column.kind != NUMBER:
        return column
    stated = _stated_codes(options)
    others = values[~np.isin(values, stated)] if stated else values
    found = (
        []
        if targets is None
        else suspect_codes(column.name, others, options, column.name in targets)
    )
    return replace(column, missing_codes=(*stated, *found))


def conform_sheets(
    sheets: Sequence[Sheet], options: ReadOptions, columns: Sequence[Column]
) -> Reading:
    """`conform_sheet` for each file of a table, one after another."""
    readings = [conform_sheet(sheet, options, columns) for sheet in sheets]
    if len(readings) == 1:
        return readings[0]
    common = tuple(map(united, zip(*(one.table.columns for one in readings), strict=True)))
    values = np.concatenate([with_common_labels(one.table, common).values for one in readings])
    return Reading(
        Table(common, values),
        np.concatenate([one.places for one in readings]),
        first_few(line for one in readings for line in one.assumed),
        first_few(line for one in readings for line in one.lost),
    )


def described_codes(columns: Sequence[Column], options: ReadOptions) -> list[str]:
    """A line for each code for 'missing' that was found, and not stated."""
    guessed: dict[float, list[str]] = {}
    n_stated = len(_stated_codes(options))
    for column in columns:
        for code in column.missing_codes[n_stated:]:
            guessed.setdefault(code, []).append(column.name)
    return [
        f"Read {figure(code, 10)} as missing in {quoted(names)}; {spelled('missing', 'none')} "
        "keeps it."
        for code, names in guessed.items()
    ]


def conform_sheet(sheet: Sheet, options: ReadOptions, columns: Sequence[Column]) -> Reading:
    """Find a model's columns in a sheet, and read them as they were read in training."""
    reader = ColumnReader(sheet, options)
    used = used_names(columns)
    names = {name: found for name in used if (found := sheet.names.get(name)) is not None}
    if absent := [name for name in used if name not in names]:
        raise NeurofitError(
            f"The model needs the column{'s' * (len(absent) > 1)} {quoted(absent)}, which this "
            f"table lacks. It has {quoted(sheet.names.names, 12)}."
        )
    stated = _stated_codes(options)

    def typed(column: Column) -> Typed:
        if column.kind == UNUSED:
            return column, np.full(sheet.cells.height, np.nan)
        return reader.conform(names[column.name], column)

    with blamed(sheet.file):
        table = as_table(map(typed, columns), (sheet.cells.height, len(columns)))
    for column, values in zip(columns, table.values.T, strict=True):
        if column.kind == NUMBER:
            _blank_out(values, [*column.missing_codes, *stated])
    return _reading(reader, table)


def _stated_codes(options: ReadOptions) -> list[float]:
    if not options.missing:
        return []
    written = pl.Series([code.replace(",", ".") for code in options.missing], dtype=pl.String)
    return written.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_list()


def _blank_out(values: np.ndarray, codes: Sequence[float]) -> None:
    if codes:
        values[np.isin(values, codes)] = np.nan


def suspect_codes(
    name: str, values: np.ndarray, options: ReadOptions, is_target: bool
) -> list[float]:
    """Codes for 'missing' that nobody declared. In a target, that is too much to guess."""
    found = [] if "none" in map(str.lower, options.missing) else find_missing_codes(values)
    if found and is_target:
        code, others = found[0], values[values != found[0]]
        raise NeurofitError(
            f"The target {quote(name)} is {code:.10g} again and again, "
            f"far from its other values ({figure(np.nanmin(others))} to "
            f"{figure(np.nanmax(others))}). If that means 'missing', add "
            f"{spelled('missing', code)}. "
            f"If it is real, add {spelled('missing', 'none')}."
        )
    return found


def _reading(reader: ColumnReader, table: Table) -> Reading:
    sheet, locale = reader.sheet, reader.locale.used
    assumed = sheet.assumed + ["Numbers have decimal commas."] * ("comma" in locale)
    if orders := sorted(order.replace("_", " ") for order in locale if "_" in order):
        assumed.append(f"Dates have the {listing(orders)}.")
    lost = [f"In {sheet.file}: {line}" if sheet.file else line for line in sheet.skipped]
    if reader.strays:
        lost.append(f"Unreadable, so taken as missing: {listing(reader.strays.values(), 4)}.")
    return Reading(table, sheet.places, assumed, lost)


def _described_kinds(columns: Sequence[Column]) -> list[str]:
    lines = []
    if units := [f"{quote(column.name)} ({column.unit})" for column in columns if column.unit]:
        lines.append(f"Read as numbers without their unit: {listing(units, 4)}.")
    if dates := [column.name for column in columns if column.kind == DATE]:
        lines.append(f"Read as dates: {quoted(dates)}.")
    return lines


def _as_series(column: Column, values: np.ndarray) -> pl.Series:
    series = pl.Series(column.name, values, nan_to_null=True)
    if column.missing_codes:
        return series.set(series.is_in(column.missing_codes).fill_null(False), None)
    if column.kind == CATEGORICAL:
        levels = pl.Series(column.name, column.levels, dtype=pl.Enum(column.levels))
        return levels.gather(series.cast(pl.UInt32))
    if column.kind == DATE:
        moments = (
            (series * MICROSECONDS_PER_DAY / 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        )
        return moments.dt.date() if (series % 1 == 0).all() else moments
    return series
