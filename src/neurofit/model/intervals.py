"""Conformal prediction intervals whose width follows the row.

A small model of the residuals' size gives each row a spread. Residuals of rows that the fit did
not learn from, divided by their spread, then say how many spreads an interval needs.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MOST_ROWS = 4000
_ROWS_PER_TERM = 40
_MOST_TERMS = 8
_GRID = np.linspace(-2.5, 2.5, 9)  # in standard deviations


@dataclass(frozen=True)
class Spread:
    """exp(Σ terms), each a broken line over one column of [prediction, encoded inputs]."""

    columns: np.ndarray
    knots: np.ndarray
    heights: np.ndarray

    def __call__(self, predicted: np.ndarray, X: np.ndarray) -> np.ndarray:
        logarithm = np.zeros(len(predicted))
        for column, knots, heights in zip(self.columns, self.knots, self.heights, strict=True):
            logarithm += np.interp(X[:, column - 1] if column else predicted, knots, heights)
        return np.exp(logarithm)


@dataclass(frozen=True)
class Intervals:
    spreads: tuple[Spread, ...]  # one for each target
    scores: np.ndarray  # rows × targets, each column ascending, and then NaN for blanks

    def half_widths(self, predicted: np.ndarray, X: np.ndarray, level: float) -> np.ndarray:
        """Infinite where there are too few residuals to promise that level."""
        widths = np.full(predicted.shape, np.inf)
        for k, (spread, n_scores) in enumerate(zip(self.spreads, self._n_scores, strict=True)):
            if (rank := math.ceil(level * (n_scores + 1) - 1e-9)) <= n_scores:
                widths[:, k] = spread(predicted[:, k], X) * self.scores[rank - 1, k]
        return widths

    @cached_property
    def _n_scores(self) -> list[int]:
        return (~np.isnan(self.scores)).sum(axis=0).tolist()


def calibration_size(n_features: int) -> int:
    """How many rows to calibrate on: fewer in a wide table, where each costs more."""
    return int(np.clip(200_000 / n_features, 1000, _MOST_ROWS))


def calibrate(
    predicted: np.ndarray,
    residuals: np.ndarray,
    X: np.ndarray,
    groups: np.ndarray | None,
    earlier: Intervals | None,
) -> Intervals:
    """From out-of-sample residuals, the predictions that left them, and the rows' encoded inputs.

    They are pooled with the `earlier` scores unless they outnumber those, and else replace them.
    """
    residuals = np.where(np.abs(residuals) < 1e150, residuals, np.nan)  # else too large to square
    known = ~np.isnan(residuals).all(axis=1)
    if not known.all():
        predicted, residuals, X = predicted[known], residuals[known], X[known]
    sizes = np.abs(residuals)
    if earlier is None or len(earlier.scores) < len(sizes):
        # A group's rows have correlated errors, so only one row of each group is used.
        rows = (
            slice(None)
            if groups is None
            else np.sort(np.unique(groups[known], return_index=True)[1])
        )
        spreads = tuple(
            _fit_spread(predicted[rows, k], X[rows], sizes[rows, k]) for k in range(sizes.shape[1])
        )
        earlier = Intervals(spreads, sizes[:0])
    scores = [sizes[:, k] / spread(predicted[:, k], X) for k, spread in enumerate(earlier.spreads)]
    pooled = np.sort(np.vstack([earlier.scores, np.column_stack(scores)]), axis=0)
    return Intervals(earlier.spreads, pooled[:: 1 + len(pooled) // (4 * _MOST_ROWS)].copy())


def _fit_spread(predicted: np.ndarray, X: np.ndarray, sizes: np.ndarray) -> Spread:
    """Add terms one at a time, while one explains more than chance would."""
    if (is_blank := np.isnan(sizes)).any():
        predicted, X, sizes = predicted[~is_blank], X[~is_blank], sizes[~is_blank]
    n_terms = min(_MOST_TERMS, len(sizes) // _ROWS_PER_TERM)
    none = Spread(np.zeros(0, int), np.zeros((0, len(_GRID))), np.zeros((0, len(_GRID))))
    if not n_terms or not sizes.mean() > 1e-300:
        return none
    candidates = _Candidates(predicted, X)
    sizes = sizes / sizes.mean()
    chosen: list[int] = []
    design, weights = np.ones((len(sizes), 1)), np.zeros(1)

    def surprise() -> np.ndarray:
        """The score of a gamma regression, capped so that no single row steers it."""
        return np.minimum(sizes * np.exp(-design @ weights), 6) - 1

    for _ in range(n_terms):
        errors = surprise()
        errors -= errors.mean()
        evidence = (errors.astype(np.float32) @ candidates.unit_columns) ** 2
        evidence[chosen] = 0
        best = int(evidence.argmax())
        if evidence[best] <= errors.var() * (2 * np.log(len(evidence)) + 5):
            break
        chosen.append(best)
        design, weights = np.column_stack([design, candidates.values[:, best]]), np.r_[weights, 0]
        step = np.linalg.inv(design.T @ design + np.eye(len(weights))) @ design.T
        for _ in range(4):
            weights += step @ surprise()
    if not chosen:
        return none
    columns, knots, heights = map(np.array, zip(*map(candidates.line, chosen), strict=True))
    heights = heights * weights[1:, np.newaxis]
    return Spread(columns, knots, heights) if np.isfinite([knots, heights]).all() else none


class _Candidates:
    """For each column, its z-score and that score's size; for the prediction, also its rank."""

    def __init__(self, predicted: np.ndarray, X: np.ndarray) -> None:
        columns = np.column_stack([predicted, X])
        self.n_columns = columns.shape[1]
        self.means = columns.mean(axis=0)
        columns -= self.means
        self.deviations = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns))
        columns /= np.where(self.deviations > 0, self.deviations, 1)
        z = columns.astype(np.float32).clip(_GRID[0], _GRID[-1])
        self.quantiles = np.sort(predicted)[np.linspace(0, len(z) - 1, len(_GRID)).astype(int)]
        ranks = np.interp(predicted, self.quantiles, _GRID).astype(np.float32)
        self.values = np.column_stack([z, np.abs(z), ranks])
        self.unit_columns = self.values - self.values.mean(axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->j", self.unit_columns, self.unit_columns))
        # A column that is nearly always the same has too few other rows to justify another width.
        self.unit_columns /= np.maximum(lengths, 0.5 * np.sqrt(len(z)))

    def line(self, candidate: int) -> tuple[int, np.ndarray, np.ndarray]:
        shape, column = divmod(candidate, self.n_columns)
        if shape == 2:
            return 0, self.quantiles, _GRID
        knots = self.means[column] + self.deviations[column] * _GRID
        return column, knots, np.abs(_GRID) if shape else _GRID
