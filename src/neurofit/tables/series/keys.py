"""Finding the columns that name a table's series."""

from itertools import combinations

import numpy as np

from neurofit.tables.column import CATEGORICAL, NUMBER
from neurofit.tables.splits import fingerprints, sample_rows
from neurofit.tables.table import Table

_SAMPLE_MOMENTS, _MOST_CANDIDATES, _MOST_KEYS = 40, 10, 3
_LEAST_UNIQUE = 0.98  # the share of rows that are their series' only one at their time
_ROWS_PER_SERIES = 4


def find_keys(
    table: Table, times: np.ndarray, not_these: tuple[str, ...]
) -> tuple[str, ...] | None:
    """The fewest series in which no time comes twice. None for a table of dated events."""
    moments = np.unique(times[~np.isnan(times)])
    if len(moments) >= _LEAST_UNIQUE * (~np.isnan(times)).sum():
        return ()
    rows = np.flatnonzero(np.isin(times, moments[sample_rows(len(moments), _SAMPLE_MOMENTS)]))
    values, times = table.values[rows], times[rows]
    sizes = {
        place: len(np.unique(values[:, place]))
        for place, column in enumerate(table.columns)
        if column.name not in not_these
        and (
            column.kind == CATEGORICAL
            or (column.kind == NUMBER and not (values[:, place] % 1).any())
        )
    }
    may_repeat = [place for place, size in sizes.items() if 1 < size <= len(rows) / 2]
    # Of columns that say the same, as a shop's name and its size do, a label is the name.
    may_repeat.sort(key=lambda place: table.columns[place].kind != CATEGORICAL)
    for n_keys in range(1, _MOST_KEYS + 1):
        found = {}
        for places in combinations(may_repeat[:_MOST_CANDIDATES], n_keys):
            keys = values[:, places]
            if len(np.unique(fingerprints(np.c_[keys, times]))) >= _LEAST_UNIQUE * len(rows):
                found[places] = len(np.unique(fingerprints(table.values[:, places])))
        best = min(found, key=found.__getitem__, default=None)
        if best and found[best] <= len(table) / _ROWS_PER_SERIES:
            return tuple(table.names[place] for place in sorted(best))
    return None
