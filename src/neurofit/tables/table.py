"""A typed table: what every file, frame and array becomes before a model sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from neurofit.engine.parallel.threads import for_each

from .column import NUMBER, UNUSED, Column

# How a table's columns are told apart: by name, by pandas' 0, 1, 2 and so on, or by position.
BY_NAME, BY_NUMBER, BY_POSITION = "name", "number", "position"
_CELLS_WORTH_THREADS = 1 << 20


@dataclass(frozen=True)
class Table:
    """One float per cell: a number, a date in days since 1970, or a label's place in `levels`.

    NaN is a missing value, and a label that is not among the levels is negative. If its words are
    wanted, `texts` has the cell under that number. `values` may be the caller's own array, so
    nothing writes to it.
    """

    columns: tuple[Column, ...]
    values: np.ndarray
    matching: str = BY_NAME
    texts: Mapping[float, str] = field(default_factory=dict)

    @property
    def named(self) -> bool:
        """Whether the names are the user's, and not made up for an array."""
        return self.matching == BY_NAME

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> np.ndarray:
        return self.values[:, self.names.index(name)]

    def cells(self, place: int, codes: np.ndarray) -> list[str]:
        """The text for these values of a column of labels or text; empty for a blank."""
        levels = self.columns[place].levels
        return [levels[int(c)] if c >= 0 else self.texts.get(c, "") for c in codes.tolist()]

    def with_own_texts(self) -> Self:
        """Without the texts of rows that it no longer has."""
        if not self.texts:
            return self
        codes = self.values[:, [column.has_words for column in self.columns]].ravel().tolist()
        return replace(self, texts={c: self.texts[c] for c in codes if c in self.texts})

    def take(self, rows: np.ndarray) -> Self:
        values = self.values
        if not values.flags.f_contiguous or values.shape[1] == 1:
            return replace(self, values=values[rows])
        taken = np.empty((len(rows), values.shape[1]), values.dtype, order="F")
        for_each(
            lambda j: values[:, j].take(rows, out=taken[:, j], mode="wrap"),  # "raise" would copy
            range(values.shape[1]),
            None if taken.size > _CELLS_WORTH_THREADS else 1,
        )
        return replace(self, values=taken)

    def ignoring(self, names: list[str]) -> Self:
        if not names:
            return self
        columns = (Column(c.name, UNUSED) if c.name in names else c for c in self.columns)
        return replace(self, columns=tuple(columns))

    def select(self, names: list[str]) -> Self:
        if names == self.names:
            return self
        place_of = {name: place for place, name in enumerate(self.names)}
        places = [place_of[name] for name in names]
        columns = tuple(self.columns[place] for place in places)
        is_run = places == list(range(places[0], places[-1] + 1)) if places else False
        values = self.values[:, places[0] : places[-1] + 1] if is_run else self.values.T[places].T
        return replace(self, columns=columns, values=values)


class Schema(NamedTuple):
    """The columns that new rows must be read as."""

    columns: tuple[Column, ...]
    matching: str = BY_NAME
    target_names: tuple[str, ...] = ()


def stacked_tables(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns and labels."""
    return replace(
        tables[0],
        values=np.concatenate([table.values for table in tables]),
        texts={code: cell for table in tables for code, cell in table.texts.items()},
    )


def are_plain(columns: Sequence[Column]) -> bool:
    """Whether a matrix of floats is these columns' table as it stands."""
    return all(column.kind == NUMBER and not column.missing_codes for column in columns)


def used_names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns if column.kind != UNUSED]
