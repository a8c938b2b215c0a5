"""From a table's files to its dataset: all of it, or a sample that stands for the whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from ..engine.partitions import OnProgress
from ..errors import NeurofitError
from ..findings import Finding
from ..model.dataset import Dataset
from ..model.survey import Chunk, Survey, survey
from ..tables.checks.columns import find_ids
from ..tables.labels import opened
from ..tables.names import Names
from ..tables.reading.hints import Hints
from ..tables.reading.kinds import ColumnReader
from ..tables.reading.numbers import plain_numbers
from ..tables.reading.read import conform_sheet, described_codes, suspect_codes, type_sheet
from ..tables.reading.sheet import Sheet
from ..tables.reading.table_files import TableFiles
from ..tables.table import ANY_LABEL, LABEL, NUMBER, UNUSED, Column, Table
from ..wording import count, quoted
from .cast import Cast


@dataclass(frozen=True)
class Intake:
    data: Dataset
    n_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    remarks: list[str]  # what was assumed, skipped or left out
    findings: Sequence[Finding] = ()


def read_new(
    files: TableFiles, sheet: Sheet, cast: Cast, with_factor: bool, on_progress: OnProgress
) -> Intake:
    """Decide the columns' kinds from the `sheet` that the files gave, and read the rows."""
    hints = files.hints
    reading = type_sheet(sheet, hints, cast.needed, cast.targets, seeks_codes=not files.is_streamed)
    cast.check_kinds(reading.table)
    if not files.is_streamed:
        whole = Survey(cast.dataset(reading.table, sheet), len(reading.table), reading.lost)
        return _intake(whole, cast, reading.assumed, files.place_namer(sheet))

    # Labels that never repeat must go before the pass, or the list of them would fill the memory.
    inputs = reading.table.select(list(cast.inputs))
    numbers = [column.name for column in inputs.columns if column.kind != LABEL]
    ids = find_ids(inputs, protected=[*cast.protected, *numbers])
    cast = replace(
        cast, inputs=[name for name in cast.inputs if not (ids and name in ids[0].columns)]
    )
    # A column that the probe shows no cell of is read as labels, until its cells tell more.
    unknown = {name for name in cast.inputs if _is_blank_text(sheet, inputs, name)} - {cast.time}
    columns = opened(reading.table.select(cast.needed).columns)
    columns = tuple(Column(one.name, ANY_LABEL) if one.name in unknown else one for one in columns)
    while True:
        seen = _survey(files, sheet, cast, columns, with_factor, on_progress)
        revised = _revised(columns, seen.data, unknown, sheet, hints) if seen.data else columns
        if revised == columns:
            assumed = reading.assumed + described_codes(columns, hints)
            return replace(_intake(seen, cast, assumed, files.place_namer(sheet)), findings=ids)
        columns, unknown = revised, set()


def read_like(
    files: TableFiles,
    inputs: Sequence[Column],
    targets: Sequence[Column],
    on_progress: OnProgress = None,
) -> Intake:
    """Another table with the columns of a known one, for testing or validating."""
    cast = Cast([column.name for column in inputs], [column.name for column in targets])
    sheet, columns = files.sheet(cast.targets, verbatim=True), (*inputs, *targets)
    reading = conform_sheet(sheet, files.hints, columns)
    if files.is_streamed:
        seen = _survey(files, sheet, cast, columns, False, on_progress)
    else:
        seen = Survey(cast.dataset(reading.table, sheet), len(reading.table), reading.lost)
    intake = _intake(seen, cast, reading.assumed, files.place_namer(sheet))
    for name in cast.targets:
        suspect_codes(name, _seen_values(intake.data, name), files.hints, is_target=True)
    return intake


def _intake(seen: Survey, cast: Cast, assumed: list[str], place_of: Callable[[int], str]) -> Intake:
    lacking = f"no {quoted(cast.targets)}" + " or a weight of 0" * bool(cast.weight)
    if seen.data is None or not len(seen.data):
        raise NeurofitError(f"There is no row to use: each has {lacking}.")
    n_left_out = seen.n_read - seen.data.n_rows
    left_out = [f"Left out {count(n_left_out, 'row')} with {lacking}."] * bool(n_left_out)
    return Intake(seen.data, seen.n_read, place_of, [*assumed, *seen.remarks, *left_out])


def _survey(
    files: TableFiles,
    probe: Sheet,
    cast: Cast,
    columns: Sequence[Column],
    with_factor: bool,
    on_progress: OnProgress,
) -> Survey:
    own = {column: probe.names.find(column.name) for column in columns if column.kind != UNUSED}
    numbers = [
        name
        for column, name in own.items()
        if column.kind == NUMBER and files.hints.decimal != "comma" and _is_plain(probe.cells[name])
    ]
    hints = replace(files.hints, categorical=(), numeric=())  # the columns' kinds have them in
    chunks = files.parts(probe, list(own.values()), numbers).mapped(
        partial(_chunk, hints, columns, cast)
    )
    return survey(
        chunks, (files.n_rows, len(columns)), with_factor=with_factor, on_progress=on_progress
    )


def _chunk(hints: Hints, columns: Sequence[Column], cast: Cast, sheet: Sheet | None) -> Chunk:
    if sheet is None:
        return Chunk(None, 0)
    reading = conform_sheet(sheet, hints, columns)
    return Chunk(cast.dataset(reading.table, sheet), len(reading.table), reading.lost)


def _is_plain(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and plain_numbers(cells) is not None


def _is_blank_text(probe: Sheet, table: Table, name: str) -> bool:
    return probe.cells[name].dtype == pl.String and bool(np.isnan(table.column(name)).all())


def _revised(
    columns: tuple[Column, ...], data: Dataset, unknown: set[str], probe: Sheet, hints: Hints
) -> tuple[Column, ...]:
    """With what only a pass can show: the kinds of `unknown` columns, and codes for 'missing'."""
    found = {column.name: column for column in (*data.table.columns, *data.targets)}

    def revised(column: Column) -> Column:
        name = column.name
        if (
            name in unknown
            and found[name].levels
            and name not in map(probe.names.find, hints.categorical)
        ):
            sheet = Sheet(
                pl.DataFrame({name: found[name].levels}), Names([name]), None, probe.separator
            )
            plain_hints = replace(hints, categorical=(), numeric=())
            return opened([ColumnReader(sheet, plain_hints).infer(name)[0]])[0]
        if column.kind != NUMBER or name not in found:
            return column
        codes = suspect_codes(name, _seen_values(data, name), hints, name in data.target_names)
        return replace(column, missing_codes=(*column.missing_codes, *codes))

    return tuple(map(revised, columns))


def _seen_values(data: Dataset, name: str) -> np.ndarray:
    """A column's values at hand, with the extremes of each part."""
    parts = [data, data.whole.extremes] if data.whole else [data]
    if name in data.target_names:
        return np.concatenate([part.y[:, data.target_names.index(name)] for part in parts])
    return np.concatenate([part.table.column(name) for part in parts])
