"""From files and a few column names to a dataset that is safe to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..engine.partitions import OnProgress
from ..findings import Finding
from ..model.dataset import Dataset
from ..model.screening import leaks_and_outliers
from ..tables.checks.ids import find_ids, find_subjects
from ..tables.checks.order import find_time_column
from ..tables.checks.redundancy import constant_columns, find_redundant, likenesses
from ..tables.labels import opened
from ..tables.reading.table_files import TableFiles
from ..tables.table import Column
from .cast import Cast, cast_columns
from .intake import Intake, read_like, read_new
from .roles import Roles


@dataclass(frozen=True)
class Job:
    data: Dataset
    rows_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    cast: Cast
    columns: Sequence[Column]  # all that were read
    time_name: str | None  # stated or found
    assumed: list[str]
    findings: list[Finding]

    def read_another(self, files: TableFiles) -> Intake:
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
        cast = Cast(own, self.cast.targets, weight, None if group in own else group)
        return read_like(table, cast, [*inputs, *self.data.targets, *opened(beside)])


def prepare_job(
    files: TableFiles, roles: Roles, for_exact_neuron: bool = False, on_progress: OnProgress = None
) -> Job:
    table = files.open(roles.target)
    cast = cast_columns(table.names, roles)
    intake = read_new(table, cast, for_exact_neuron, on_progress)

    findings = find_ids(intake.data.table, cast.protected, intake.data.n_rows)
    data = _without(intake.data, findings)
    findings += _redundant(data)
    data = replace(_without(data, findings), is_screened=True)
    findings += [] if cast.group else find_subjects(data.table)
    time = cast.time
    if time is None and cast.group is None and not cast.is_unordered:
        time = find_time_column(data.table, data.places if data.n_rows > len(data) else None)
        data = data.changed(partial(_timed_by, time)) if time else data
    findings = [*intake.findings, *findings, *leaks_and_outliers(data, table.place_of)]
    return Job(
        data, intake.n_read, table.place_of, cast, intake.columns, time, intake.remarks, findings
    )


def _without(data: Dataset, findings: list[Finding]) -> Dataset:
    left_out = {name for finding in findings for name in finding.columns}
    return data.select([name for name in data.table.names if name not in left_out])


def _redundant(data: Dataset) -> list[Finding]:
    names = data.table.names
    if data.whole is None:
        return find_redundant(names, constant_columns(data.table), likenesses(data.table).tolist())
    return find_redundant(
        names, data.census().constant_columns(), [data.whole.likeness[name] for name in names]
    )


def _timed_by(name: str, data: Dataset) -> Dataset:
    return replace(data, times=data.table.column(name))
