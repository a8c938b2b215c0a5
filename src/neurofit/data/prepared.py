"""From a table and a few column names to a dataset that is safe to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from neurofit.engine.parallel.partitions import OnProgress
from neurofit.findings import Finding
from neurofit.reading.frames import dated_index
from neurofit.reading.open_table import TableSource
from neurofit.settings import Settings
from neurofit.tables.column import Column
from neurofit.tables.table import used_names

from .dataset import Dataset
from .loading import LoadedTable, read_like, read_new
from .options import RoleOptions
from .roles import ColumnRoles, find_roles
from .screen import screen, with_index_time
from .sources.tables import FrameSource


@dataclass(frozen=True)
class PreparedTable:
    data: Dataset
    rows_read: int
    place_of: Callable[[int], str]  # puts one of the data's `places` into words
    roles: ColumnRoles
    columns: Sequence[Column]  # all that were read
    assumed: list[str]
    findings: list[Finding]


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
    roles = find_roles(table.names, options, None if is_index else time)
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
    )


def read_beside(source: TableSource, main: PreparedTable) -> LoadedTable:
    """Rows to test or validate on, with their weights and groups if they have those columns."""
    table, data = source.open(main.data.target_names, verbatim=True), main.data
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
