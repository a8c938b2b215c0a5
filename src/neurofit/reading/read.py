"""Reading sheets as a typed table, for training or for a model that is trained already."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled, takes_reading_options
from neurofit.tables.column import DATE, NUMBER, UNUSED, Column
from neurofit.tables.labels import (
    level_counts,
    recoded,
    united,
    with_common_labels,
    with_merged_spellings,
)
from neurofit.tables.table import Table, stacked_tables
from neurofit.wording import count, first_few, listing, quote, quoted

from .files.file_set import blamed
from .layout.sheet import Sheet
from .options import ReadOptions
from .schema.agreement import common_columns
from .schema.column_reader import ColumnReader
from .schema.date_columns import NOT_A_DATE
from .schema.number_columns import FRACTION, NEW_UNIT, NOT_A_NUMBER, OTHER_UNIT
from .values.missing_codes import stated_codes, with_found_codes

_FOREIGN_ROWS = 50  # a column with this many cells, none of which fits, is another column


@dataclass(frozen=True)
class Reading:
    table: Table
    places: np.ndarray  # of each row in its file
    assumed: list[str] = field(default_factory=list)  # about the table as a whole
    lost: list[str] = field(default_factory=list)  # about rows skipped, and cells that did not fit
    # For each column's name, notes on cells that did not simply fit, each with a mask of its rows.
    misfits: dict[str, Mapping[str, np.ndarray]] = field(default_factory=dict)


def type_sheets(
    sheets: Sequence[Sheet],
    options: ReadOptions,
    names: Sequence[str],
    targets: Collection[str] = (),
    is_probe: bool = False,
) -> Reading:
    """Decide the schema of the named columns, among them the targets, and read them by it. A probe
    of a table in parts cannot show which spellings are rare, nor which values are codes."""
    if len(sheets) > 1:
        reading = conform_sheets(sheets, options, common_columns(sheets, options, names, targets))
    else:
        reader = ColumnReader(sheets[0], options)
        reading = _read(
            reader, {name: name for name in names}, lambda name: reader.infer(name, name in targets)
        )
    columns, assumed, stated = [], [], stated_codes(options)
    for column, values in zip(reading.table.columns, reading.table.values.T, strict=True):
        if column.kind == NUMBER:
            column = replace(column, missing_codes=stated)
            if not is_probe:
                column, remarks = with_found_codes(
                    column, values, options, sheets[0].is_typed, column.name in targets
                )
                assumed += remarks
            _blank_out(values, column.missing_codes)
        elif column.may_merge and not is_probe:
            merged = with_merged_spellings(column, level_counts(column, values))
            column, values[:] = merged, recoded(values, column, merged)
        columns.append(column)
    assumed = [*reading.assumed, *_described(columns), *first_few(assumed, 4)]
    return replace(reading, table=replace(reading.table, columns=tuple(columns)), assumed=assumed)


def conform_sheets(
    sheets: Sequence[Sheet], options: ReadOptions, columns: Sequence[Column]
) -> Reading:
    """`conform_sheet` for each file of a table, one after another."""
    readings = [conform_sheet(sheet, options, columns) for sheet in sheets]
    if len(readings) == 1:
        return readings[0]
    common = tuple(map(united, zip(*(one.table.columns for one in readings), strict=True)))
    return Reading(
        stacked_tables([with_common_labels(one.table, common) for one in readings]),
        np.concatenate([one.places for one in readings]),
        first_few(line for one in readings for line in one.assumed),
        first_few(line for one in readings for line in one.lost),
    )


def conform_sheet(
    sheet: Sheet, options: ReadOptions, columns: Sequence[Column], has_notes: bool = False
) -> Reading:
    """Find known columns in a sheet, and read each cell by its column's schema.

    A cell that does not fit is missing. Unless the caller `has_notes` to say so on each row, a
    column in which nothing fits is refused.
    """
    known = {column.name: column for column in columns}
    names = {
        name: sheet.names.get(name) if one.kind != UNUSED else "" for name, one in known.items()
    }
    if absent := [name for name, found in names.items() if found is None]:
        raise NeurofitError(
            f"The model needs the column{'s' if len(absent) > 1 else ''} {quoted(absent)}, which "
            "this "
            f"table lacks. It has {quoted(sheet.names.names, 12) or 'none'}."
        )
    with blamed(sheet.file):
        reading = _read(ColumnReader(sheet, options), names, known.__getitem__)
        for column, values in zip(columns, reading.table.values.T, strict=True):
            if not has_notes:
                _refuse_foreign(
                    sheet, names[column.name], column, values, reading.misfits[column.name]
                )
            if column.kind == NUMBER:
                _blank_out(values, column.missing_codes)
    return reading


def _read(
    reader: ColumnReader, names: Mapping[str, Any], schema_of: Callable[[str], Column]
) -> Reading:
    """`names` has each column's name in the sheet. Each is put in place as it comes, so that the
    table is never held twice."""
    sheet, stated = reader.sheet, stated_codes(reader.options)
    misfits: dict[str, Mapping[str, np.ndarray]] = {}
    columns = []
    values = np.empty((sheet.cells.height, len(names)), order="F")
    for place, (name, own_name) in enumerate(names.items()):
        column = schema_of(name)
        if column.kind == UNUSED:
            values[:, place], misfits[name] = np.nan, {}
        else:
            column, (values[:, place], misfits[name]) = reader.read(own_name, column)
        if column.kind == NUMBER:
            _blank_out(values[:, place], stated)
        columns.append(column)
    lost = [f"In {sheet.file}: {line}" if sheet.file else line for line in sheet.skipped]
    for notes, outcome in (
        ((NOT_A_NUMBER, NOT_A_DATE), "Unreadable, so taken as missing"),
        ((OTHER_UNIT,), "In another unit, so taken as missing"),
        ((NEW_UNIT,), "Read without a unit that other cells lack"),
        ((FRACTION,), "Taken as fractions among percentages"),
    ):
        cases = [
            _example(sheet, names[name], rows)
            for name, own in misfits.items()
            for note, rows in own.items()
            if note in notes and rows.any()
        ]
        lost += [f"{outcome}: {listing(cases, 4)}."] if cases else []
    return Reading(
        Table(tuple(columns), values, texts=reader.texts),
        sheet.places,
        [*sheet.assumed, *reader.locale.remarks],
        lost,
        misfits,
    )


def _example(sheet: Sheet, name: str, rows: np.ndarray) -> str:
    first = int(rows.argmax())
    cell = quote(str(sheet.cells[first, name]), 20)
    return f"{count(int(rows.sum()), 'cell')} in {quote(name)} ({cell}, {sheet.place(first)})"


def _refuse_foreign(
    sheet: Sheet, name: Any, column: Column, values: np.ndarray, misfits: Mapping[str, np.ndarray]
) -> None:
    if not misfits or column.has_strays or not np.isnan(values).all():
        return
    rows = np.flatnonzero(np.any(list(misfits.values()), axis=0))
    if len(rows) >= (_FOREIGN_ROWS if not sheet.file else 2):
        examples = quoted(
            sheet.cells[name].gather(rows).cast(pl.String).unique(maintain_order=True)[:3]
        )
        held = f"was in {quote(column.unit)}" if OTHER_UNIT in misfits else f"held {column.kind}s"
        before = "elsewhere" if sheet.is_part or sheet.file else "in training"
        here = f"from {sheet.place(0)} on" if sheet.is_part else "here"
        other_way = f", or name such words with {spelled('missing', 'WORD')}"
        raise NeurofitError(
            f"Column {quote(name)} {held} {before}, but {here} it holds {examples}. Correct those "
            f"cells{other_way if takes_reading_options() and OTHER_UNIT not in misfits else ''}."
        )


def _blank_out(values: np.ndarray, codes: Sequence[float]) -> None:
    if codes:
        values[np.isin(values, codes)] = np.nan


def _described(columns: Sequence[Column]) -> list[str]:
    def named(is_so: Callable[[Column], object]) -> list[str]:
        return [quote(column.name) for column in columns if is_so(column)]

    kinds = {
        "Read as numbers without their unit": [
            f"{quote(one.name)} ({one.unit})" for one in columns if one.unit
        ],
        "Read as minutes:seconds": named(lambda one: one.clock == "m:s"),
        "Took the letters after numbers as flags": named(
            lambda one: 1 in dict(one.suffixes).values()
        ),
        "Read as dates": named(lambda one: one.kind == DATE),
    }
    return [f"{words}: {listing(names, 4)}." for words, names in kinds.items() if names]
