"""From files and a few column names to a dataset that is safe to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.findings import Finding
from neurofit.reading.files.table_files import TableFiles
from neurofit.tables.checks.ids import find_ids, find_subjects
from neurofit.tables.checks.order import find_time_column
from neurofit.tables.checks.redundancy import constant_columns, find_redundant, likenesses
from neurofit.tables.labels import opened
from neurofit.tables.table import Column

from .dataset import Dataset
from .loading import LoadedTable, read_like, read_new
from .role_options import RoleOptions
from .roles import ColumnRoles, cast_columns
from .screen import leaks_and_outliers


@dataclass(frozen=True)
class Job:
    data: Dataset
    rows_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    cast: ColumnRoles
    columns: Sequence[Column]  # all that were read
    time_name: str | None  # stated or found
    assumed: list[str]
    findings: list[Finding]

    def read_another(self, files: TableFiles) -> LoadedTable:
        """Rows to test or validate on, with their weights and groups if they have those columns."""
        table = files.open(self.data.target_names, verbatim=True)
        inputs, own = self.data.table.columns, self.data.table.names
        weight, group = (
            name if name and table.names.get(name) else None
            for name in (self.cast.weight, self.cast.group)
        )
        beside = [
            one
            for one in self.columns
            if one.name in (weight, group) and one.name not in (*own, *self.cast.targets)
        ]
        cast = ColumnRoles(own, self.cast.targets, weight, None if group in own else group)
        return read_like(table, cast, [*inputs, *self.data.targets, *opened(beside)])


def prepare_job(
    files: TableFiles,
    roles: RoleOptions,
    for_exact_neuron: bool = False,
    on_progress: OnProgress = None,
) -> Job:
    table = files.open(roles.target)
    cast = cast_columns(table.names, roles)
    loaded = read_new(table, cast, for_exact_neuron, on_progress)

    findings = find_ids(loaded.data.table, cast.protected, loaded.data.n_rows)
    data = _without(loaded.data, findings)
    findings += _redundant(data)
    data = replace(_without(data, findings), is_screened=True)
    findings += [] if cast.group else find_subjects(data.table)
    time = cast.time
    if time is None and cast.group is None and not cast.is_unordered:
        time = find_time_column(data.table, data.places if data.n_rows > len(data) else None)
        data = data.changed(partial(_timed_by, time)) if time else data
    findings = [*loaded.findings, *findings, *leaks_and_outliers(data, table.place_of)]
    return Job(
        data, loaded.n_read, table.place_of, cast, loaded.columns, time, loaded.remarks, findings
    )


def _without(data: Dataset, findings: list[Finding]) -> Dataset:
    left_out = {name for finding in findings for name in finding.columns}
    return data.select([name for name in data.table.names if name not in left_out])


def _redundant(data: Dataset) -> list[Finding]:
    names = data.table.names
    if data.partitioned is None:
        return find_redundant(names, constant_columns(data.table), likenesses(data.table).tolist())
    return find_redundant(
        names,
        data.profile().constant_columns(),
        [data.partitioned.likeness[name] for name in names],
    )


def _timed_by(name: str, data: Dataset) -> Dataset:
    return replace(data, times=data.table.column(name))
