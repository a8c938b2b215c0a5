"""What drives a model's predictions: which columns matter, and how."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.engine.parallel.threads import spans
from neurofit.errors import NeurofitError
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.names import Names
from neurofit.tables.table import CATEGORICAL, DATE, UNUSED, Table
from neurofit.wording import quote

from .evidence import Evidence

_CLOSE_CORRELATION = 0.87
_CLOSE_PARTIAL, _HIGH_INFLATION = 0.9, 20
_SHUFFLED_ROWS = 40_000  # predictions that one importance ranking may cost
_CELLS_AT_ONCE = 5_000_000
_EFFECT_ROWS, _EFFECT_POINTS, _EFFECT_LABELS = 150, 20, 12


@dataclass(frozen=True)
class Importance:
    """How much the typical error (MAE) rises when these related columns are shuffled together."""

    columns: tuple[str, ...]
    rise: float


@dataclass(frozen=True)
class Effect:
    """The mean prediction if every row had each of these values in one column."""

    column: str
    target: str
    values: np.ndarray
    predictions: np.ndarray
    moved_along: tuple[str, ...]  # related columns, which were changed with it


def importances(evidence: Evidence) -> list[Importance]:
    """Permutation importance, greatest first."""
    groups = related_columns(evidence)
    evidence = evidence.thinned(max(100, _SHUFFLED_ROWS // len(groups)))
    table, weights = evidence.data.table, evidence.data.weights
    n_repeats = int(np.clip(_SHUFFLED_ROWS // (len(groups) * len(table)), 1, 5))
    trials = [group for group in groups for _ in range(n_repeats)]
    random, errors = np.random.default_rng(0), []
    for span in spans(len(trials), max(1, _CELLS_AT_ONCE // table.values.size)):
        values = np.repeat(table.values[np.newaxis], span.stop - span.start, axis=0)
        for copy, group in zip(values, trials[span], strict=True):
            copy[:, group] = copy[random.permutation(len(copy))][:, group]
        errors += list(np.average(np.abs(evidence.predict(values) - evidence.truth), 1, weights))
    unshuffled = np.average(np.abs(evidence.predicted - evidence.truth), weights=weights)
    rises = np.reshape(errors, (len(groups), n_repeats)).mean(axis=1) - unshuffled
    found = [
        Importance(tuple(table.names[place] for place in group), float(rise))
        for group, rise in zip(groups, rises, strict=True)
    ]
    return sorted(found, key=lambda one: -one.rise)


def effect_of(evidence: Evidence, column: str | int) -> Effect:
    """Partial dependence. Related numbers follow along their regression lines, so that no row is
    asked about that could not exist, such as a larger house with floors of the same size."""
    table = evidence.data.table
    name = Names(table.names).find(column) if isinstance(column, str) else table.names[column]
    place = table.names.index(name)
    kind, x = table.columns[place].kind, table.values[:, place]
    present = x[x >= 0] if kind == CATEGORICAL else x[~np.isnan(x)]
    if kind == UNUSED or not len(present):
        raise NeurofitError(f"The model has no values of {quote(name)} to show the effect of.")
    grid = _grid(present, kind)
    rows = evidence.thinned(_EFFECT_ROWS).data.table.values
    values = np.repeat(rows[np.newaxis].astype(float), len(grid), axis=0)
    group = next(group for group in related_columns(evidence) if place in group)
    others = [j for j in group if j != place and CATEGORICAL not in (kind, table.columns[j].kind)]
    shifts = np.nan_to_num(grid[:, np.newaxis] - rows[:, place])
    for other in others:
        moved = rows[:, other] + _slope(x, table.values[:, other]) * shifts
        values[..., other] = moved.clip(*evidence.model.encoder.ranges[:, other])
    values[..., place] = grid[:, np.newaxis]

    flat = replace(table, values=values.reshape(-1, values.shape[-1]))
    means = evidence.model.predict(flat)[:, evidence.target].reshape(len(grid), -1).mean(axis=1)
    shown = np.array(table.columns[place].levels)[grid.astype(int)] if kind == CATEGORICAL else grid
    return Effect(
        name,
        evidence.name,
        as_moments(grid) if kind == DATE else shown,
        means,
        tuple(table.names[j] for j in others),
    )


def related_columns(evidence: Evidence) -> list[list[int]]:
    """Columns that can stand in for each other, as near copies or as parts of a sum. In each
    group, the one that is closest to the target comes first."""
    table = evidence.data.table
    used = np.flatnonzero([column.kind != UNUSED for column in table.columns])
    z = _standardised(table, evidence.truth)[:, used]
    correlation = z.T @ z
    linked = np.abs(correlation) > _CLOSE_CORRELATION
    if len(table) > 3 * len(used):
        inverse = np.linalg.inv(correlation + 1e-6 * np.eye(len(used)))
        inflation = np.diag(inverse)
        partial = np.abs(inverse) / np.sqrt(np.outer(inflation, inflation))
        linked |= (partial > _CLOSE_PARTIAL) & (
            np.minimum.outer(inflation, inflation) > _HIGH_INFLATION
        )
    group = np.arange(len(used))
    for one, other in np.argwhere(np.triu(linked, 1)):
        if group[one] != group[other]:
            group[group == group[other]] = group[one]
    by_closeness = np.argsort(-np.abs((evidence.truth - evidence.truth.mean()) @ z), kind="stable")
    return [
        used[by_closeness[group[by_closeness] == number]].tolist() for number in np.unique(group)
    ]


def _standardised(table: Table, y: np.ndarray) -> np.ndarray:
    """Columns of length 1. A label with few levels stands for its rows' mean target."""
    z = np.zeros(table.values.shape)
    for place, (column, x) in enumerate(zip(table.columns, table.values.T, strict=True)):
        if column.kind == CATEGORICAL:
            codes = np.unique(x, return_inverse=True)[1]
            x = (np.bincount(codes, y) / np.bincount(codes))[codes] * (codes.max() < len(y) / 10)
        if (present := ~np.isnan(x)).any() and np.ptp(x[present]):
            z[present, place] = x[present] - x[present].mean()
            z[:, place] /= np.linalg.norm(z[:, place])
    return z


def _grid(present: np.ndarray, kind: str) -> np.ndarray:
    distinct, counts = np.unique(present, return_counts=True)
    if kind == CATEGORICAL:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_EFFECT_LABELS]])
    if len(distinct) <= 1.5 * _EFFECT_POINTS:
        return distinct
    low, high = np.quantile(present, [0.01, 0.99])
    return np.linspace(low, high, _EFFECT_POINTS)


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    both = ~np.isnan(x + y)
    offsets = x[both] - x[both].mean() if both.any() else x[both]
    return float(offsets @ y[both] / (offsets @ offsets)) if offsets.any() else 0.0
