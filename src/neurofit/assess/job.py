"""From a file and a few column names to a dataset that is safe to learn from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import NeurofitError
from ..findings import Finding
from ..model.dataset import Dataset, with_weights
from ..model.screening import leaks_and_outliers
from ..tables.checks.columns import find_ids, find_redundant, find_subjects
from ..tables.checks.order import find_time_column
from ..tables.reading.hints import Hints
from ..tables.reading.read import conform_sheet, open_file, suspect_codes, type_sheet
from ..tables.reading.sheet import Sheet
from ..tables.table import LABEL, NUMBER, Column, Table
from ..wording import count, quote, quoted
from .roles import Roles

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Job:
    data: Dataset
    rows_read: int
    places: np.ndarray  # each row's line in the file, or its number where there are no lines
    place_word: str
    time: np.ndarray | None  # what puts the rows in time order
    time_name: str | None
    time_was_stated: bool
    group_name: str | None
    assumed: list[str]
    findings: list[Finding]

    def place_of(self, row: int) -> str:
        return f"{self.place_word} {self.places[row]}"


def prepare_job(path: FilePath, roles: Roles, hints: Hints) -> Job:
    sheet = open_file(path, hints, roles.target)
    if not roles.target:
        raise NeurofitError(
            "Name the column to predict with --target. The columns are "
            f"{quoted(sheet.cells.columns, 12)}."
        )
    targets, features = _find_all(sheet, roles.target), _find_all(sheet, roles.features)
    is_unordered = (roles.time or "").lower() == "none" and not sheet.names.get("none")
    roles = replace(roles, time=None) if is_unordered else roles
    weight, group, time = (
        name and sheet.names.find(name) for name in (roles.weight, roles.group, roles.time)
    )
    if both := set(targets) & set(features):
        raise NeurofitError(f"{quoted(both)} cannot be both the target and a feature.")
    set_aside = {*targets, *_find_all(sheet, roles.drop), *({weight, group} - set(features))}
    inputs = [name for name in features or sheet.cells.columns if name not in set_aside]
    if not inputs:
        raise NeurofitError(f"There is no column left to predict {quoted(targets)} from.")
    needed = list(dict.fromkeys(filter(None, [*inputs, *targets, weight, group, time])))
    reading = type_sheet(sheet, hints, needed, targets)
    table, assumed = reading.table, reading.assumed

    data, rows = _with_targets(table, inputs, targets, assumed)
    if weight:
        _require_numbers(table, weight, "weight")
        weights = table.column(weight)[rows]
        if len(bad := np.flatnonzero(~(weights >= 0))):
            raise NeurofitError(
                f"The weight {quote(weight)} is blank or negative on {sheet.place(rows[bad[0]])}. "
                "Weights must be numbers from 0 up, with none missing."
            )
        data, rows = with_weights(data, weights), rows[weights > 0]
    if group:
        data = replace(data, groups=_group_numbers(table.column(group)[rows]))

    findings = find_ids(data.table, protected=[*features, *filter(None, [time])])
    findings += find_redundant(_without(data.table, findings))
    data = replace(data, table=_without(data.table, findings), is_screened=True)
    findings += [] if group else find_subjects(data.table)
    if time is None and group is None and not is_unordered:
        time = find_time_column(data.table)
    elif time and table.columns[table.names.index(time)].kind == LABEL:
        raise NeurofitError(f"--time needs dates or numbers, and {quote(time)} holds labels.")
    places = rows + 1 if sheet.lines is None else sheet.lines[rows]
    job = Job(
        data,
        len(table),
        places,
        "row" if sheet.lines is None else "line",
        table.column(time)[rows] if time else None,
        time,
        roles.time is not None,
        group,
        assumed,
        findings,
    )
    return replace(job, findings=findings + leaks_and_outliers(data, job.place_of))


def read_like(
    path: FilePath, hints: Hints, inputs: Sequence[Column], targets: Sequence[Column]
) -> tuple[Dataset, list[str]]:
    """Another file with the same columns, for testing or validating; and what was assumed."""
    sheet = open_file(path, hints, [column.name for column in targets], verbatim=True)
    reading = conform_sheet(sheet, hints, [*inputs, *targets])
    names = [column.name for column in targets]
    for name in names:
        suspect_codes(name, reading.table.column(name), hints, is_target=True)
    data, _ = _with_targets(
        reading.table, [column.name for column in inputs], names, reading.assumed
    )
    return data, reading.assumed


def _find_all(sheet: Sheet, wanted: Sequence[str]) -> list[str]:
    """The columns of these names, where a name may also be a list with commas."""
    parts = [
        part for name in wanted for part in ([name] if sheet.names.get(name) else name.split(","))
    ]
    return list(dict.fromkeys(map(sheet.names.find, parts)))


def _with_targets(
    table: Table, inputs: list[str], targets: list[str], assumed: list[str]
) -> tuple[Dataset, np.ndarray]:
    """The rows that have every target, and their places in the table."""
    for name in targets:
        _require_numbers(table, name, "target")
    outputs = table.select(targets)
    rows = np.flatnonzero(~np.isnan(outputs.values).any(axis=1))
    if not len(rows):
        raise NeurofitError(f"No row has a value for the target {quoted(targets)}.")
    y = np.ascontiguousarray(outputs.values)
    data = Dataset(table.select(inputs), y, outputs.columns, is_vector=len(targets) == 1)
    if len(rows) == len(table):
        return data, rows
    assumed.append(f"Left out {count(len(table) - len(rows), 'row')} with no {quoted(targets)}.")
    return data.take(rows), rows


def _require_numbers(table: Table, name: str, role: str) -> None:
    column = table.columns[table.names.index(name)]
    if column.kind != NUMBER:
        held = f"labels such as {quoted(column.levels[:3])}" if column.kind == LABEL else "dates"
        has_digits = any(level[:1].isdigit() for level in column.levels)
        remedy = (
            f", or add --numeric {quote(name)} to use just the cells that are numbers" * has_digits
        )
        raise NeurofitError(
            f"The {role} must be a number, but {quote(name)} holds {held}. Choose another "
            f"column{remedy}."
        )


def _group_numbers(values: np.ndarray) -> np.ndarray:
    """A row with no group is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _without(table: Table, findings: list[Finding]) -> Table:
    left_out = {name for finding in findings for name in finding.columns}
    return table.select([name for name in table.names if name not in left_out])
