"""A grid of text cells, as a delimited file or a worksheet holds it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

# The row and column of its first and last cell.
type MergedRange = tuple[tuple[int, int], tuple[int, int]]

UNCALCULATED = "#UNCALCULATED!"  # stands in a cell whose formula has no value
HEAD_ROWS = 200  # rows read closely, to work out the layout


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame  # text; null where empty
    lines: np.ndarray  # where each row starts in the file, counted from 1
    widths: np.ndarray  # how many cells each row was written with
    separator: str | None = None  # None for a worksheet
    merges: Sequence[MergedRange] = ()
    remarks: Sequence[str] = ()

    def row(self, index: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(int(index))]
