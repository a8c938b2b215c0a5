"""From a table and a few column names to a dataset that is safe to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.findings import Finding
from neurofit.fronts import spelled
from neurofit.reading.frames import dated_index
from neurofit.reading.open_table import TableSource
from neurofit.settings import Settings
from neurofit.tables.checks.outliers import KEPT, SLIP_JUMP, TARGET_JUMP, gross_rows
from neurofit.tables.column import CATEGORICAL, NUMBER, UNUSED, Column
from neurofit.tables.splits import other_rows
from neurofit.tables.table import used_names
from neurofit.wording import listing

from .dataset import Dataset
from .loading import LoadedTable, read_like, read_new
from .options import RoleOptions
from .roles import ColumnRoles, find_roles
from .screen import screen, with_index_time
from .sources.tables import FrameSource


@dataclass(frozen=True)
class RowNames:
    """A column that was left out as an id, by which people know the rows."""

    column: Column
    values: np.ndarray
    places: np.ndarray

    def of(self, place: int) -> float:
        return float(self.values[(self.places == place).argmax()])


@dataclass(frozen=True)
class PreparedTable:
    data: Dataset
    rows_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    roles: ColumnRoles
    columns: Sequence[Column]  # all that were read
    assumed: list[str]
    findings: list[Finding]
    row_names: RowNames | None = None


def prepare_table(
    source: TableSource,
    options: RoleOptions,
    settings: Settings,
    with_factor: bool = False,
    on_progress: OnProgress = None,
) -> PreparedTable:
    """Read and screen it. `with_factor` computes the QR factor in the same pass."""
    table = source.open(options.target)
    frame = source.frame if isinstance(source, FrameSource) else None
    time = str(settings.time) if settings.stated("time") else None
    is_index = (index := dated_index(frame)) and time == index[0] and not table.names.get(index[0])
    roles = find_roles(table.names, options, None if is_index else time, settings.exposure)
    loaded = read_new(table, roles, with_factor, on_progress)
    data, findings = screen(
        with_index_time(loaded.data, frame, settings),
        settings,
        protected=roles.protected,
        place_of=table.place_of,
    )
    return PreparedTable(
        data.select(used_names(data.table.columns)),
        loaded.n_read,
        table.place_of,
        roles,
        loaded.columns,
        loaded.remarks,
        [*loaded.findings, *findings],
        _row_names(loaded.data, findings),
    )


def _row_names(data: Dataset, findings: list[Finding]) -> RowNames | None:
    ids = {name for one in findings if one.kind == "id_column" for name in one.columns}
    columns = [one for one in data.table.columns if one.name in ids and one.kind != UNUSED]
    if not columns or data.places is None:
        return None
    column = max(columns, key=lambda one: one.kind == CATEGORICAL)
    return RowNames(column, data.table.column(column.name).copy(), data.places)


def read_beside(source: TableSource, main: PreparedTable) -> LoadedTable:
    """Rows to test or validate on, with their weights and groups if they have those columns."""
    table = source.open(main.data.target_names, verbatim=True)
    data = main.data
    inputs = data.table.names
    weight, group = (
        name if name and table.names.get(name) else None
        for name in (main.roles.weight, main.roles.group)
    )
    beside = [
        one
        for one in main.columns
        if one.name in (weight, group) and one.name not in (*inputs, *data.target_names)
    ]
    roles = ColumnRoles(inputs, data.target_names, weight, None if group in inputs else group)
    return read_like(
        table, roles, [*data.table.columns, *data.targets, *(one.opened() for one in beside)]
    )


def without_gross_targets(table: PreparedTable) -> PreparedTable:
    """One slipped decimal point would ruin every candidate, and the test that judges them. A row
    that has a gross input as well may be a true giant, and stays."""
    data = table.data
    if data.partitioned or not any(one.kind == "outliers" for one in table.findings):
        return table
    rows = [row for y in data.y.T for row in gross_rows(y, SLIP_JUMP)]
    numbers = data.table.values[:, [one.kind == NUMBER for one in data.table.columns]]
    giants = {row for x in numbers.T for row in gross_rows(x, TARGET_JUMP)}
    if not (rows := sorted(set(rows) - giants)):
        return table
    places = listing(map(table.place_of, np.asarray(data.places)[rows]), 4)
    outcome = (
        f"Left out {places}, since such a target would ruin the fit; {spelled('model', 'neuron')} "
        f"or {spelled('model', 'network')} keeps every row. Correct what is a mistake."
    )
    findings = [replace(one, message=one.message.replace(KEPT, outcome)) for one in table.findings]
    return replace(table, data=data.take(other_rows(len(data), np.array(rows))), findings=findings)
