"""Looking a dataset over for what would make its model lie."""

from collections.abc import Callable

import numpy as np

from neurofit.findings import Finding
from neurofit.tables.checks.ids import find_ids
from neurofit.tables.checks.leaks import find_leak
from neurofit.tables.checks.outliers import INPUT_JUMP, TARGET_JUMP, find_outliers
from neurofit.tables.splits import is_among
from neurofit.tables.table import NUMBER

from .dataset import Dataset


def screen_frame(data: Dataset, one_pass: bool) -> tuple[Dataset, list[Finding]]:
    """An array is taken as it is; a frame's ids are left out."""
    if data.is_screened or not data.table.named:
        return data, []
    ids = find_ids(data.table, n_rows=data.n_rows)
    if ids:
        data = data.ignoring(list(ids[0].columns))
    return data, ids if one_pass else ids + leaks_and_outliers(data, "row {}".format)


def leaks_and_outliers(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    """`place_of` puts one of the dataset's `places` into words."""
    targets = zip(data.target_names, data.y.T, strict=True)
    leaks = [leak for name, y in targets for leak in find_leak(data.table, y, name)]
    return leaks + gross_values(data, place_of)


def gross_values(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    if data.partitioned is None or data.n_rows == len(data):
        places = np.arange(len(data)) if data.places is None else data.places
        return find_outliers(_numbers(data), lambda row: f"on {place_of(places[row])}")

    # A sample would miss the few gross values, so the parts' extremes stand in for its own.
    extremes, columns = data.partitioned.extremes, []
    for (name, values, jump), (_, ends, _) in zip(_numbers(data), _numbers(extremes), strict=True):
        columns.append(
            (name, np.r_[ends, np.where(is_among(values, np.sort(ends)), np.nan, values)], jump)
        )
    starts = extremes.places

    def roughly(row: int) -> str:
        if starts is None or row >= len(starts):
            return "in one row"
        return f"somewhere from {place_of(starts[row - row % 2])} on"

    return find_outliers(columns, roughly)


def _numbers(data: Dataset) -> list[tuple[str, np.ndarray, float]]:
    inputs = zip(data.table.columns, data.table.values.T, strict=True)
    targets = [(name, y, TARGET_JUMP) for name, y in zip(data.target_names, data.y.T, strict=True)]
    return targets + [(column.name, x, INPUT_JUMP) for column, x in inputs if column.kind == NUMBER]
