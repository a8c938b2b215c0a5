"""The kinds of rows on which a model is most wrong."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.model.amounts import cell_text
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, Column

_MOST_SEGMENTS, _MOST_LABELS, _BANDS = 3, 30, 5
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.01
_LEAST_RATIO, _STANDARD_ERRORS = 1.2, 3.2


@dataclass(frozen=True)
class Segment:
    column: str
    rows: str  # in words, such as "km from 150,000"
    n_rows: int
    mae: float
    bias: float  # the mean of prediction − actual


def worst_segments(data: Dataset, errors: np.ndarray, clusters: np.ndarray) -> list[Segment]:
    """At most one for each column, with an error that is above the other rows' beyond chance.
    The rows of a cluster count as one draw."""
    if not len(known := np.flatnonzero(~np.isnan(errors))):
        return []
    data = data.take(known)
    errors = errors[known]
    clusters = clusters[known]
    sizes = np.abs(errors)
    weights = data.row_weights
    found = []
    scores = weights * (sizes - (usual := np.average(sizes, weights=weights)))
    for column, values in zip(data.table.columns, data.table.values.T, strict=True):
        candidates = []
        for words, rows in _segments(column, values):
            if not max(_FEWEST_ROWS, _LEAST_SHARE * len(rows)) <= (n := rows.sum()) < len(rows):
                continue
            mae, bias = np.average([sizes[rows], errors[rows]], 1, weights[rows]).tolist()
            noise = np.linalg.norm(np.bincount(clusters, scores * (rows - n / len(rows))))
            if mae > _LEAST_RATIO * usual and scores[rows].sum() > _STANDARD_ERRORS * noise:
                candidates.append(Segment(column.name, words, int(n), mae, bias))
        found += sorted(candidates, key=lambda one: -one.mae)[:1]
    return sorted(found, key=lambda one: -one.mae)[:_MOST_SEGMENTS]


def _segments(column: Column, x: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    name, present = column.name, x[~np.isnan(x)]
    yield f"{name} blank", np.isnan(x)
    distinct, counts = np.unique(present, return_counts=True)
    if column.kind == CATEGORICAL:
        yield f"{name} with a new label", x < 0
    if column.kind == CATEGORICAL or (column.kind == NUMBER and len(distinct) <= 2 * _BANDS):
        for value in distinct[np.argsort(-counts, kind="stable")[:_MOST_LABELS]]:
            if value >= 0 or column.kind == NUMBER:
                yield f"{name} = {cell_text(column, value)}", x == value
    elif column.kind in (NUMBER, DATE) and len(present):
        cuts = np.quantile(present, np.arange(1, _BANDS) / _BANDS, method="inverted_cdf")
        bands = np.where(np.isnan(x), -1, cuts.searchsorted(x))
        for band in np.unique(bands[bands >= 0]):
            ends = (cell_text(column, end(x[bands == band])) for end in (np.min, np.max))
            yield f"{name} {' to '.join(dict.fromkeys(ends))}", bands == band
