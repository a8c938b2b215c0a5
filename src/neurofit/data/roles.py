"""The parts that a table's columns play, and the dataset that follows from them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.reading.read import Reading
from neurofit.tables.names import Names, label_key
from neurofit.tables.splits import fingerprints
from neurofit.tables.table import CATEGORICAL, NUMBER, Table
from neurofit.wording import quote, quoted

from .dataset import Dataset
from .role_options import RoleOptions
from .sources.arrays import with_weights


@dataclass(frozen=True)
class ColumnRoles:
    """`RoleOptions`, by the names that the table has."""

    inputs: Sequence[str]
    targets: Sequence[str]
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    protected: Sequence[str] = ()  # inputs that the user asked for, even if they look like ids
    is_unordered: bool = False

    @property
    def needed(self) -> list[str]:
        names = [*self.inputs, *self.targets, self.weight, self.group, self.time]
        return list(dict.fromkeys(filter(None, names)))

    def check_kinds(self, table: Table) -> None:
        for name in self.targets:
            _require_numbers(table, name, "target")
        if self.weight:
            _require_numbers(table, self.weight, "weight")
        if self.time and table.columns[table.names.index(self.time)].kind == CATEGORICAL:
            raise NeurofitError(
                f"--time needs dates or numbers, and {quote(self.time)} holds labels."
            )

    def dataset(self, reading: Reading, place_of: Callable[[int], str]) -> Dataset:
        """The rows that have every target, and a weight above 0."""
        table, places = reading.table, reading.places
        outputs = table.select(list(self.targets))
        data = Dataset(
            table.select(list(self.inputs)),
            np.ascontiguousarray(outputs.values),
            outputs.columns,
            is_vector=len(self.targets) == 1,
            groups=_group_marks(table.select([self.group]), places) if self.group else None,
            times=table.column(self.time) if self.time else None,
            places=places,
        )
        rows = np.flatnonzero(~np.isnan(data.y).any(axis=1))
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


def cast_columns(names: Names, roles: RoleOptions) -> ColumnRoles:
    if not roles.target:
        raise NeurofitError(
            f"Name the column to predict with --target. The columns are {quoted(names.names, 12)}."
        )
    targets, features = _find_all(names, roles.target), _find_all(names, roles.features)
    is_unordered = (roles.time or "").lower() == "none" and not names.get("none")
    given = roles.weight, roles.group, None if is_unordered else roles.time
    weight, group, time = (name and names.find(name) for name in given)
    if both := set(targets) & set(features):
        raise NeurofitError(f"{quoted(both)} cannot be both the target and a feature.")
    set_aside = {*targets, *_find_all(names, roles.drop), *({weight, group} - set(features))}
    inputs = [name for name in features or names.names if name not in set_aside]
    if not inputs:
        raise NeurofitError(f"There is no column left to predict {quoted(targets)} from.")
    return ColumnRoles(
        inputs, targets, weight, group, time, [*features, *filter(None, [time])], is_unordered
    )


def _find_all(names: Names, wanted: Sequence[str]) -> list[str]:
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
        remedy = f", or add --numeric {quote(name)} to use just the cells that are numbers"
        raise NeurofitError(
            f"The {role} must be a number, but {quote(name)} holds {held}. Choose another "
            f"column{remedy * has_digits}."
        )


def _group_marks(group: Table, places: np.ndarray) -> np.ndarray:
    """The same for a group in every part of a table. A row with no group is a group of its own."""
    (column,), values = group.columns, group.values
    is_blank = np.isnan(values[:, 0])
    if column.levels:
        digests = (
            hashlib.blake2b(label_key(level).encode(), digest_size=6) for level in column.levels
        )
        hashes = np.array([int.from_bytes(digest.digest()) for digest in digests], float)
        values = hashes[np.nan_to_num(values).astype(int)]
    return np.where(is_blank, places.astype(np.uint64), fingerprints(values))
