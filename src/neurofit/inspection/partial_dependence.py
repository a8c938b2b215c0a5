"""How the mean prediction changes with one column."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.tables.column import CATEGORICAL, DATE, UNUSED
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.names import Names
from neurofit.wording import quote

from .evidence import Evidence
from .related_columns import related_columns

_EFFECT_ROWS, _EFFECT_POINTS, _EFFECT_LABELS = 150, 20, 12


@dataclass(frozen=True)
class Effect:
    """The mean prediction if every row had each of these values in one column."""

    column: str
    target: str
    values: np.ndarray
    predictions: np.ndarray
    moved_along: tuple[str, ...]  # related columns, which were changed with it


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
