"""Whether the rows are in time order."""

import re

import numpy as np

from neurofit.tables.column import DATE, NUMBER
from neurofit.tables.table import Table

from .ids import is_counter

_TIME_NAME = re.compile(r"(?i)(\b|_)(year|yr|date|timestamp|period)(\b|_)")
_SHARE_IN_ORDER = 0.9  # short of all, for a file that runs through the dates once for each shop


def find_time_column(table: Table, rows: np.ndarray | None = None) -> str | None:
    """A date or a year that the file is sorted by, or a row counter, which may stand for time."""
    columns = list(zip(table.columns, table.values.T, strict=True))
    dates = [column.name for column, values in columns if column.kind == DATE and is_sorted(values)]
    numbers = [(column.name, values) for column, values in columns if column.kind == NUMBER]
    years = [name for name, values in numbers if _TIME_NAME.search(name) and is_sorted(values)]
    counters = [name for name, values in numbers if is_counter(values, rows)]
    return next(iter(dates + counters + years), None)


def is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(n_up, n_down) >= max(4, _SHARE_IN_ORDER * (n_up + n_down)))
