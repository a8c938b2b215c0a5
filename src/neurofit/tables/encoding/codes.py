"""A column of whole numbers, read as labels as well."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurofit.tables.column import CATEGORICAL, UNSEEN, Column
from neurofit.tables.table import Table


@dataclass(frozen=True)
class Codes:
    source: int
    known: np.ndarray  # ascending
    is_plain: bool  # whether it is plainly a code; if not, it may be an amount with odd values

    @classmethod
    def of(cls, table: Table, source: int, is_plain: bool) -> Self:
        values = table.values[:, source].astype(float)
        return cls(source, np.unique(values[values % 1 == 0]), is_plain)

    def columns(self, numbers: Column) -> list[Column]:
        levels = tuple(f"{code:.0f}" for code in self.known.tolist())
        return [Column(numbers.name, CATEGORICAL, levels=levels)]

    def values(self, _table: Table, numbers: np.ndarray) -> np.ndarray:
        return self.places(numbers)[:, np.newaxis]

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's place among the known ones, as a label's code."""
        places = np.minimum(self.known.searchsorted(numbers), len(self.known) - 1)
        codes = np.where(self.known[places] == numbers, places, UNSEEN)
        return np.where(np.isnan(numbers), np.nan, codes)
