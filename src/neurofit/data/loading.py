"""From an open table to its dataset: all the rows, or a sample and what a scan of all showed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.open_table import OpenTable
from neurofit.reading.options import ReadOptions
from neurofit.reading.read import Reading, conform_sheet, conform_sheets, type_sheets
from neurofit.reading.schema.column_reader import ColumnReader
from neurofit.reading.values.missing_codes import stated_codes, with_found_codes
from neurofit.tables.checks.ids import find_text_ids
from neurofit.tables.checks.text import with_free_text
from neurofit.tables.column import ANY_CATEGORY, NUMBER, UNUSED, Column
from neurofit.tables.labels import with_common_labels
from neurofit.wording import count, quoted

from .dataset import Dataset
from .outcomes import as_two_outcomes
from .roles import ColumnRoles
from .scan import ReadPart, Scan, scan_table


@dataclass(frozen=True)
class LoadedTable:
    data: Dataset
    n_read: int
    remarks: list[str]  # what was assumed, skipped or left out
    columns: Sequence[Column]  # all that were read, whatever their role
    findings: Sequence[Finding] = ()


def read_new(
    table: OpenTable, roles: ColumnRoles, with_factor: bool, on_progress: OnProgress
) -> LoadedTable:
    """Decide the columns' kinds, and read the rows."""
    probe = type_sheets(
        table.sheets, table.options, roles.needed, roles.targets, is_probe=bool(table.parts)
    )
    roles.check_kinds(probe.table)
    with_outcomes = (
        (one.name in roles.targets and as_two_outcomes(one)) or one for one in probe.table.columns
    )
    probe = replace(probe, table=with_common_labels(probe.table, tuple(with_outcomes)))
    if not table.parts:
        return _loaded(
            table, roles, _as_scan(table, roles, probe), probe.table.columns, probe.assumed
        )

    inputs = with_free_text(probe.table.select(list(roles.inputs)))
    ids = find_text_ids(inputs, roles.protected)
    left_out = {name for finding in ids for name in finding.columns}
    roles = replace(roles, inputs=[name for name in roles.inputs if name not in left_out])
    # A column that is blank in the probe is read as labels, until the scan shows its kind.
    blank = {name for name in roles.needed if _is_blank_text(table, probe, name)}
    blank -= {*roles.targets, roles.weight, roles.time}
    known = {one.name: one for one in (*probe.table.columns, *inputs.columns)}
    columns = tuple(
        known[name] if name in roles.targets else known[name].opened() for name in roles.needed
    )
    columns = tuple(
        replace(one, kind=ANY_CATEGORY) if one.name in blank else one for one in columns
    )
    blank -= set(map(table.names.find, table.options.categorical))
    assumed = probe.assumed
    while True:
        seen = _scan(table, roles, columns, with_factor, on_progress)
        revised, remarks = (
            _revised(columns, seen.data, blank, table) if seen.data else (columns, [])
        )
        assumed = list(dict.fromkeys([*assumed, *remarks]))
        if revised == columns:
            return replace(_loaded(table, roles, seen, columns, assumed), findings=ids)
        columns, blank = revised, set()


def read_like(
    table: OpenTable, roles: ColumnRoles, columns: Sequence[Column], on_progress: OnProgress = None
) -> LoadedTable:
    """Another table with known `columns`, for testing or validating."""
    reading = conform_sheets(table.sheets, table.options, columns)
    seen = (
        _scan(table, roles, columns, False, on_progress)
        if table.parts
        else _as_scan(table, roles, reading)
    )
    loaded = _loaded(table, roles, seen, columns, reading.assumed)
    for target in (one for one in loaded.data.targets if one.kind == NUMBER):
        values = _seen_values(loaded.data, target.name)
        with_found_codes(target, values, table.options, table.sheets[0].is_typed, is_target=True)
    return loaded


def _as_scan(table: OpenTable, roles: ColumnRoles, reading: Reading) -> Scan:
    return Scan(roles.dataset(reading, table.place_of), len(reading.table), reading.lost)


def _loaded(
    table: OpenTable, roles: ColumnRoles, seen: Scan, columns: Sequence[Column], assumed: list[str]
) -> LoadedTable:
    lacking = f"no {quoted(roles.targets)}{' or a weight of 0' if roles.weight else ''}"
    if seen.data is None or not len(seen.data):
        raise NeurofitError(f"There is no row to use: each has {lacking}.")
    n_left_out = seen.n_read - seen.data.n_rows
    left_out = [f"Left out {count(n_left_out, 'row')} with {lacking}."] if n_left_out else []
    return LoadedTable(
        seen.data, seen.n_read, [*table.remarks, *assumed, *seen.remarks, *left_out], columns
    )


def _scan(
    table: OpenTable,
    roles: ColumnRoles,
    columns: Sequence[Column],
    with_factor: bool,
    on_progress: OnProgress,
) -> Scan:
    used = {table.names.find(one.name): one.kind for one in columns if one.kind != UNUSED}
    assert table.parts is not None
    sheets = table.parts(list(used), [name for name, kind in used.items() if kind == NUMBER])
    parts = sheets.mapped(partial(_read_part, table.options, columns, roles))
    shape = table.n_rows, len(columns)
    return scan_table(parts, shape, with_factor=with_factor, on_progress=on_progress)


def _read_part(
    options: ReadOptions, columns: Sequence[Column], roles: ColumnRoles, sheet: Sheet | None
) -> ReadPart:
    if sheet is None:
        return ReadPart(None, 0)
    reading = conform_sheet(sheet, options, columns)
    return ReadPart(roles.dataset(reading, sheet.place_of), len(reading.table), reading.lost)


def _is_blank_text(table: OpenTable, probe: Reading, name: str) -> bool:
    is_text = table.sheets[0].cells[name].dtype == pl.String
    return is_text and bool(np.isnan(probe.table.column(name)).all())


def _revised(
    columns: tuple[Column, ...], data: Dataset, blank: set[str], table: OpenTable
) -> tuple[tuple[Column, ...], list[str]]:
    """With what only a pass can show: the kinds of `blank` columns, and codes for 'missing'."""
    found = {column.name: column for column in (*data.table.columns, *data.targets)}
    first, revised, remarks = table.sheets[0], [], []
    for column in columns:
        name = column.name
        if name in blank and name in found and found[name].levels:
            sheet = replace(first, cells=pl.DataFrame({name: found[name].levels}), lines=None)
            column = ColumnReader(sheet, table.options).infer(name)
            column = (
                replace(column, missing_codes=stated_codes(table.options))
                if column.kind == NUMBER
                else column
            )
        elif column.kind == NUMBER and name in found:
            values = _seen_values(data, name)
            is_target = name in data.target_names
            column, own = with_found_codes(column, values, table.options, first.is_typed, is_target)
            remarks += own
        revised.append(column)
    return tuple(revised), remarks


def _seen_values(data: Dataset, name: str) -> np.ndarray:
    """A column's values in memory, with the extremes of each part."""
    parts = [data, data.partitioned.extremes] if data.partitioned else [data]
    if name in data.target_names:
        return np.concatenate([part.y[:, data.target_names.index(name)] for part in parts])
    return np.concatenate([part.table.column(name) for part in parts])
