"""From files and a few column names to a dataset that is safe to learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..engine.partitions import OnProgress
from ..findings import Finding
from ..model.dataset import Dataset
from ..model.screening import leaks_and_outliers
from ..tables.checks.columns import find_ids, find_redundant, find_subjects
from ..tables.checks.order import find_time_column
from ..tables.reading.table_files import TableFiles
from ..tables.table import Table
from .cast import cast_columns
from .intake import read_new
from .roles import Roles


@dataclass(frozen=True)
class Job:
    data: Dataset
    rows_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    time_name: str | None
    time_was_stated: bool
    group_name: str | None
    assumed: list[str]
    findings: list[Finding]


def prepare_job(
    files: TableFiles, roles: Roles, for_exact_neuron: bool = False, on_progress: OnProgress = None
) -> Job:
    sheet = files.sheet(roles.target)
    cast = cast_columns(sheet.names, roles)
    intake = read_new(files, sheet, cast, for_exact_neuron, on_progress)
    place_of = intake.place_of

    findings = find_ids(intake.data.table, cast.protected, intake.data.n_rows)
    data = _without(intake.data, findings)
    findings += find_redundant(_telling(data))
    data = replace(_without(data, findings), is_screened=True)
    findings += [] if cast.group else find_subjects(data.table)
    time = cast.time
    if time is None and cast.group is None and not cast.is_unordered:
        time = find_time_column(data.table, data.places if data.n_rows > len(data) else None)
        data = data.changed(partial(_timed_by, time)) if time else data
    findings = [*intake.findings, *findings, *leaks_and_outliers(data, place_of)]
    return Job(
        data, intake.n_read, place_of, time, bool(cast.time), cast.group, intake.remarks, findings
    )


def _without(data: Dataset, findings: list[Finding]) -> Dataset:
    left_out = {name for finding in findings for name in finding.columns}
    return data.select([name for name in data.table.names if name not in left_out])


def _telling(data: Dataset) -> Table:
    """A table in which a column is constant, or a copy of another, only if it is so in all rows."""
    if data.whole is None:
        return data.table
    return replace(data.table, values=np.vstack([data.table.values, data.census().telltale_rows()]))


def _timed_by(name: str, data: Dataset) -> Dataset:
    return replace(data, times=data.table.column(name))
