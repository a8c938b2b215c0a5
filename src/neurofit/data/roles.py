"""The roles of a table's columns, and the dataset that follows from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.fronts import option_name, spelled, spelled_column
from neurofit.reading.read import Reading
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER
from neurofit.tables.names import Names
from neurofit.tables.splits import group_keys
from neurofit.tables.table import Table
from neurofit.wording import quote, quoted

from .dataset import Dataset
from .options import RoleOptions
from .outcomes import as_two_outcomes, neither
from .sources.arrays import with_weights


@dataclass(frozen=True)
class ColumnRoles:
    """The columns in each role, under the names that the table has."""

    inputs: Sequence[str]
    targets: Sequence[str]
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    protected: Sequence[str] = ()  # inputs that the user asked for, even if they look like ids

    @property
    def needed(self) -> list[str]:
        names = [*self.inputs, *self.targets, self.weight, self.group, self.time]
        return list(dict.fromkeys(filter(None, names)))

    def check_kinds(self, table: Table) -> None:
        for name in self.targets:
            if not as_two_outcomes(table.columns[table.names.index(name)]):
                _require_numbers(table, name, "target")
        if self.weight:
            _require_numbers(table, self.weight, "weight")
        if self.time:
            require_times(table, self.time)

    def dataset(self, reading: Reading, place_of: Callable[[int], str]) -> Dataset:
        """The rows that have a target, and a weight above 0."""
        table, places = reading.table, reading.places
        outputs = table.select(list(self.targets))
        for column, codes in zip(outputs.columns, outputs.values.T, strict=True):
            if column.levels and (codes < 0).any():
                raise neither(column, place_of(places[(codes < 0).argmax()]))
        runs_on = self.time and self.group in self.inputs
        data = Dataset(
            table.select(list(self.inputs)),
            np.ascontiguousarray(outputs.values),
            outputs.columns,
            is_vector=len(self.targets) == 1,
            groups=group_keys(table.select([self.group]), places)
            if self.group and not runs_on
            else None,
            group_name=self.group if runs_on else None,
            times=table.column(self.time) if self.time else None,
            time_name=self.time,
            places=places,
        )
        rows = np.flatnonzero(~np.isnan(data.y).all(axis=1))
        data = data if len(rows) == len(table) else data.take(rows)
        if not self.weight:
            return data
        weights = table.column(self.weight)[rows]
        if len(bad := np.flatnonzero(~(weights >= 0))):
            raise NeurofitError(
                f"The weight {quote(self.weight)} is blank or negative on "
                f"{place_of(places[rows[bad[0]]])}. "
                "Weights must be numbers from 0 up, with none missing."
            )
        return with_weights(data, weights)


def find_roles(names: Names, options: RoleOptions, time: str | None, exposure: Any) -> ColumnRoles:
    """`time` is a column's name, if one was stated."""
    if not options.target:
        raise NeurofitError(
            f"Name the column to predict with {spelled('target', 'NAME')}. The columns are "
            f"{quoted(names.names, 12)}."
        )
    targets, features = find_all(names, options.target), find_all(names, options.features)
    weight, group, time = (
        name and names.find(name) for name in (options.weight, options.group, time)
    )
    if both := set(targets) & set(features):
        raise NeurofitError(f"{quoted(both)} cannot be both the target and a feature.")
    if time in targets:
        raise NeurofitError(f"{quote(time or '')} cannot be both the target and the time.")
    # Later rows come from the same groups, so with a time the group is an input like any other.
    kept = {*features, group if time else None}
    set_aside = {*targets, *find_all(names, options.drop), *({weight, group} - kept)}
    inputs = [name for name in features or names.names if name not in set_aside]
    if exposure is not None and (name := names.find(str(exposure))) not in (*inputs, *targets):
        inputs.append(name)
    if not inputs:
        raise NeurofitError(f"There is no column left to predict {quoted(targets)} from.")
    return ColumnRoles(
        inputs, targets, weight, group, time, [*features, *filter(None, [time, time and group])]
    )


def require_times(table: Table, name: str) -> None:
    if table.columns[table.names.index(name)].kind not in (DATE, NUMBER):
        raise NeurofitError(
            f"{option_name('time')} needs dates or numbers, and {quote(name)} holds labels."
        )


def find_all(names: Names, wanted: Sequence[str]) -> list[str]:
    """The columns of these names, where a name may also be a list with commas."""
    parts = [part for name in wanted for part in ([name] if names.get(name) else name.split(","))]
    return list(dict.fromkeys(map(names.find, parts)))


def _require_numbers(table: Table, name: str, role: str) -> None:
    column = table.columns[table.names.index(name)]
    if column.kind != NUMBER:
        held = (
            f"labels such as {quoted(column.levels[:3])}" if column.kind == CATEGORICAL else "dates"
        )
        has_digits = any(level[:1].isdigit() for level in column.levels)
        remedy = (
            f", or add {spelled_column('numeric', name)} to use just the cells that are numbers"
        )
        raise NeurofitError(
            f"The {role} must be a number{' or have two values' if role == 'target' else ''}, but "
            f"{quote(name)} holds {held}. Choose another "
            f"column{remedy if has_digits else ''}."
        )
