"""How the mean prediction changes with one column."""

from dataclasses import dataclass

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, UNUSED
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.names import Names
from neurofit.wording import quote

from .evidence import Evidence
from .related_columns import related_columns
from .word_effects import word_effects

_EFFECT_ROWS, _EFFECT_POINTS, _EFFECT_LABELS = 150, 20, 50


@dataclass(frozen=True)
class Effect:
    """The mean prediction if every row had each of these values in one column. For text, the values
    are words, and `predictions` has how much each raises the prediction of a row that has it."""

    column: str
    target: str
    values: np.ndarray
    predictions: np.ndarray
    moved_along: tuple[str, ...]  # related columns, which were changed with it
    is_of_words: bool = False


def effect_of(evidence: Evidence, column: str | int) -> Effect:
    """Partial dependence. Related numbers follow along their regression lines, so that no row is
    asked about that could not exist, such as a larger house with floors of the same size."""
    table = evidence.data.table
    name = Names(table.names).find(column) if isinstance(column, str) else table.names[column]
    place = table.names.index(name)
    if any(one.source == place for one in evidence.model.encoder.words):
        return Effect(name, evidence.name, *word_effects(evidence, place), (), is_of_words=True)
    is_code = any(one.source == place and one.is_plain for one in evidence.model.encoder.codes)
    kind, x = evidence.model.encoder.columns[place].kind, table.values[:, place]
    present = x[x >= 0] if kind == CATEGORICAL else x[~np.isnan(x)]
    if kind == UNUSED or not len(present):
        raise NeurofitError(f"The model has no values of {quote(name)} to show the effect of.")
    grid = _grid(present, CATEGORICAL if is_code else kind)
    rows = (few := evidence.thinned(_EFFECT_ROWS)).data.table.values
    values = np.repeat(rows[np.newaxis].astype(float), len(grid), axis=0)
    group = next(group for group in related_columns(evidence) if place in group)
    ordered = [j for j in group if table.columns[j].kind in (NUMBER, DATE)]
    others = [j for j in ordered if j != place and place in ordered and not is_code]
    shifts = np.nan_to_num(grid[:, np.newaxis] - rows[:, place])
    for other in others:
        moved = rows[:, other] + _slope(x, table.values[:, other]) * shifts
        values[..., other] = moved.clip(*evidence.model.encoder.ranges[:, other])
    values[..., place] = grid[:, np.newaxis]

    # A forecaster's test rows are later rows only to the fits that did not see them.
    fits = few if evidence.model.does_forecast else few.shared_among_folds()
    predicted = fits.predict(values)
    means = np.average(predicted, axis=1, weights=few.data.weights)
    shown = np.array(table.columns[place].levels)[grid.astype(int)] if kind == CATEGORICAL else grid
    if is_code:
        shown = np.array([f"{code:.0f}" for code in grid])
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
