"""`read_table`: a file as a typed Polars frame."""

import os
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import require_known
from neurofit.fronts import Front, entered_through
from neurofit.options import declared_options, with_parameters
from neurofit.tables.column import CATEGORICAL, DATE, Column

from .files.table_files import TableFiles
from .options import ReadOptions
from .read import type_sheets
from .values.date_spellings import MICROSECONDS_PER_DAY


@entered_through(Front.READ_TABLE)
def read_table(
    path: str | os.PathLike[str], *, target: str | None = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx, xls, Parquet or JSON file as saved; "-" is standard input.
    A folder, or a pattern such as "sales/*.csv", gives its files as one table.

    Numbers come back as Float64, dates as Date or Datetime, and labels as Enum. Naming the
    `target` picks the sheet that has it, and refuses a target with a suspect code such as -200.
    """
    for name in options:
        require_known("option", name, declared_options(ReadOptions))
    wanted = [] if target is None else [str(target)]
    opened = TableFiles([path], ReadOptions(**options)).open(wanted)
    targets = list(map(opened.names.find, wanted))
    table = type_sheets(opened.sheets, opened.options, opened.names.names, targets).table
    return pl.DataFrame(list(map(as_series, table.columns, table.values.T, strict=True)))


read_table.__doc__ = with_parameters(read_table.__doc__, ReadOptions)


def as_series(column: Column, values: np.ndarray) -> pl.Series:
    series = pl.Series(column.name, values, nan_to_null=True)
    if column.kind == CATEGORICAL:
        levels = pl.Series(column.name, column.levels, dtype=pl.Enum(column.levels))
        return levels.gather(series.cast(pl.UInt32))
    if column.kind == DATE:
        moments = (
            (series * MICROSECONDS_PER_DAY / 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        )
        return moments.dt.date() if (series % 1 == 0).all() else moments
    return series
