"""A small model of how large a row's error tends to be."""

from dataclasses import dataclass

import numpy as np

_ROWS_PER_TERM = 40
_MOST_TERMS = 8
# As a share of the mean error. On a log scale, errors near 0 would decide the whole fit.
LEAST_SIZE = 0.1
_GRID = np.linspace(-2.5, 2.5, 9)  # in standard deviations


@dataclass(frozen=True)
class Spread:
    """exp(Σ terms), each a broken line over one column of [prediction, X]."""

    columns: np.ndarray
    knots: np.ndarray
    heights: np.ndarray

    def __call__(self, predicted: np.ndarray, X: np.ndarray) -> np.ndarray:
        logarithm = np.zeros(len(predicted))
        for column, knots, heights in zip(self.columns, self.knots, self.heights, strict=True):
            logarithm += np.interp(X[:, column - 1] if column else predicted, knots, heights)
        return np.exp(logarithm)


def fit_spread(predicted: np.ndarray, X: np.ndarray, sizes: np.ndarray) -> Spread:
    """Add terms one at a time, while one explains more than chance would."""
    n_terms = min(_MOST_TERMS, len(sizes) // _ROWS_PER_TERM)
    none = Spread(np.zeros(0, int), np.zeros((0, len(_GRID))), np.zeros((0, len(_GRID))))
    if not n_terms or not sizes.mean() > 1e-300:
        return none
    candidates = _Candidates(predicted, X)
    sizes = np.maximum(sizes / sizes.mean(), LEAST_SIZE)
    chosen: list[int] = []
    design, weights = np.ones((len(sizes), 1)), np.zeros(1)

    def scores() -> np.ndarray:
        """The score of a gamma regression, capped so that no single row steers it."""
        return np.minimum(sizes * np.exp(-design @ weights), 6) - 1

    for _ in range(n_terms):
        errors = scores()
        errors -= errors.mean()
        evidence = (errors.astype(np.float32) @ candidates.unit_columns) ** 2
        evidence[chosen] = 0
        best = int(evidence.argmax())
        if evidence[best] <= errors.var() * (2 * np.log(len(evidence)) + 5):
            break
        chosen.append(best)
        design = np.column_stack([design, candidates.values[:, best]])
        weights = np.r_[weights, 0]
        step = np.linalg.inv(design.T @ design + np.eye(len(weights))) @ design.T
        for _ in range(6):
            weights += step @ scores()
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
