"""A grid of text cells, as a delimited file or a worksheet holds it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...errors import NeurofitError

MAX_COLUMNS = 10_000
HEAD_ROWS = 200  # rows read closely, to work out the layout


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame  # text; null where empty
    lines: np.ndarray  # where each row starts in the file, counted from 1
    widths: np.ndarray  # how many cells each row was written with
    separator: str | None = None  # None for a worksheet

    def row(self, index: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(int(index))]


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise NeurofitError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or check that rows and columns are not swapped."
        )
