"""Finding rows that belong together, as a patient's visits or the copies left by a join do."""

import numpy as np

from neurofit.tables.column import CATEGORICAL, DATE, NUMBER
from neurofit.tables.names import words_in
from neurofit.tables.splits import fingerprints, sample_rows
from neurofit.tables.statistics import ridge_residuals
from neurofit.tables.table import Table

_SAMPLE_ROWS, _SAMPLE_CELLS, _MOST_COLUMNS = 10_000, 200_000, 100
_FEWEST_PAIRS = 15
_MANY_VALUES = 8
_FEWEST_GROUPS, _FEWEST_LABELS, _MOST_ROWS_PER_LABEL = 10, 30, 50
_LEAST_SHARING = 0.25  # of the pairs of rows that share one column, those that share another
_LEAST_LIKENESS = 0.1  # the correlation of errors within a group


def find_groups(table: Table, y: np.ndarray) -> tuple[str, ...]:
    """The columns whose values make the groups, if any: several many-valued ones that rows share,
    or one label. Of those, the ones whose rows a straight line misses most alike."""
    rows = sample_rows(
        len(table), int(np.clip(_SAMPLE_CELLS / len(table.columns), 1000, _SAMPLE_ROWS))
    )
    rows = np.random.default_rng(0).permutation(rows[~np.isnan(y[rows])])
    values, y = table.values[rows], y[rows]
    if not (keys := _possible_keys(table, values, len(table))):
        return ()
    residuals = residual_ranks(table, values, y)

    def likeness(key: tuple[int, ...]) -> float:
        one, other = _tied_pairs(fingerprints(values[:, key]))
        if len(one) < _FEWEST_PAIRS or len(rows) - len(one) < _FEWEST_GROUPS:
            return 0.0
        correlation = float((residuals[one] * residuals[other]).mean())
        return correlation if correlation > max(_LEAST_LIKENESS, 3 / np.sqrt(len(one))) else 0.0

    best = max(keys, key=likeness)
    return tuple(table.names[place] for place in best) if likeness(best) else ()


def likeness_within(table: Table, y: np.ndarray, place: int) -> float:
    """The correlation between the errors of different rows that share a column's value."""
    rows = sample_rows(len(table), _SAMPLE_ROWS)
    rows = np.random.default_rng(0).permutation(rows[~np.isnan(y[rows])])
    values, y = table.values[rows], y[rows]
    residuals = residual_ranks(table, values, y)
    (one, other) = _tied_pairs(values[:, place])
    return float((residuals[one] * residuals[other]).mean()) if len(one) >= _FEWEST_PAIRS else 0.0


def _possible_keys(table: Table, values: np.ndarray, n_rows: int) -> list[tuple[int, ...]]:
    steps = np.diff(np.sort(values, axis=0), axis=0)
    n_ties = (steps == 0).sum(axis=0)
    n_values = 1 + (steps > 0).sum(axis=0)
    is_usable = [column.kind in (NUMBER, CATEGORICAL) for column in table.columns]
    places = np.flatnonzero(is_usable & (n_ties >= _FEWEST_PAIRS) & (n_values >= _MANY_VALUES))
    places = np.sort(places[np.argsort(-n_values[places], kind="stable")[:_MOST_COLUMNS]])
    if not len(places):
        return []
    values = values[:, places]
    by_chance = (values[1:] == values[:-1]).mean(axis=0)  # the rows are shuffled
    keys: dict[tuple[int, ...], None] = {}
    for own, place in enumerate(places.tolist()):
        column = table.columns[place]
        is_many_valued = by_chance < 2 / _MANY_VALUES
        if not is_many_valued[own]:
            continue
        one, other = _tied_pairs(values[:, own])
        sharing = (values[one] == values[other]).mean(axis=0)
        if (is_shared := is_many_valued & (sharing > _LEAST_SHARING + 2 * by_chance)).sum() > 1:
            keys[tuple(places[is_shared].tolist())] = None
        is_fine = n_values[place] >= max(
            _FEWEST_LABELS, min(n_rows, len(values)) / _MOST_ROWS_PER_LABEL
        )
        if (column.kind == CATEGORICAL and is_fine) or words_in(column.name)[-1:] == ["id"]:
            keys[place,] = None
    return sorted(keys, key=len)


def _tied_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    is_tied = keys[order[1:]] == keys[order[:-1]]
    return order[1:][is_tied], order[:-1][is_tied]


def residual_ranks(table: Table, values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of a line through the numbers, with mean 0 and variance 1."""
    X = values[:, [column.kind in (NUMBER, DATE) for column in table.columns]]
    ranks = np.column_stack([_ranks(x) for x in (y, *X.T[: min(_MOST_COLUMNS, len(y) // 50)])])
    return _ranks(ridge_residuals(ranks[:, 1:], ranks[:, 0]))


def _ranks(x: np.ndarray) -> np.ndarray:
    _, of_row, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2 - len(x) / 2)[of_row]
    return ranks / (ranks.std() or 1)
