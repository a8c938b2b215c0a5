"""A dataset's structure: its time and its groups, whether stated or found."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.settings import Settings
from neurofit.tables.checks.groups import find_groups
from neurofit.tables.checks.order import TimeColumns, find_time, is_sorted
from neurofit.tables.splits import fingerprints
from neurofit.tables.table import used_names

from .dataset import Dataset


@dataclass(frozen=True)
class Groups:
    names: tuple[str, ...] = ()  # the inputs whose values make them; none if they were given
    is_stated: bool = False

    def applied(self, data: Dataset) -> Dataset:
        """With these groups kept together, and no time."""
        groups = (
            fingerprints(data.table.select(list(self.names)).values) if self.names else data.groups
        )
        return replace(data, groups=groups, times=None, time_name=None)


@dataclass(frozen=True)
class Time:
    name: str
    columns: TimeColumns | None  # None if it is not among the inputs
    is_stated: bool
    is_sorted: bool = True

    def applied(self, data: Dataset) -> Dataset:
        """With these times. Groups may then run on from earlier rows to later ones."""
        times = self.columns.times(data.table) if self.columns else data.times
        return replace(data, times=times, time_name=self.name, groups=None)


type Structure = Groups | Time


def find_structures(data: Dataset, settings: Settings) -> list[Structure]:
    """Any groups, and then any time. An array has no names to show its time, and a neuron cannot
    tell an array's rows apart, so neither is searched."""
    table, found = data.table, list[Structure]()
    if data.groups is not None:
        found.append(Groups(is_stated=True))
    elif data.group_name:
        found.append(Groups((data.group_name,), is_stated=True))
    elif (table.named or settings.kind == "network") and (
        names := find_groups(table, data.y[:, 0])
    ):
        found.append(Groups(names))

    sampled_rows = data.places if data.n_rows > len(data) else None
    if name := data.time_name:
        columns = TimeColumns((name,)) if name in used_names(table.columns) else None
        found.append(
            Time(name, columns, settings.stated("time"), is_sorted(np.asarray(data.times)))
        )
    elif settings.time and table.named and (columns := find_time(table, sampled_rows)):
        found.append(Time(columns.names[0], columns, False, is_sorted(columns.times(table))))
    return found
