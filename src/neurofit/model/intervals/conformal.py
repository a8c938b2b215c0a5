"""Conformal bounds for one target.

A score is the residual of a row that the fit did not learn from, divided by that row's spread.
The scores' quantiles then say how many spreads an interval needs on each side.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .spread import LEAST_SIZE, Spread

_WINDOW_ROWS, _MOST_WINDOWS = 500, 9
_FEWEST_MISSES = 10  # expected, for a quantile of part of a window


@dataclass(frozen=True)
class Conformal:
    spread: Spread
    # For each calibration row, in order of its prediction:
    predicted: np.ndarray
    scores: np.ndarray
    spreads: np.ndarray
    weights: np.ndarray
    at_ends: np.ndarray  # −1 where the target was at the low end of its domain, and 1 at the high
    domain: np.ndarray  # the lowest and highest value that the target can have
    is_symmetric: bool = True

    def multiples(self, predicted: np.ndarray, level: float) -> np.ndarray:
        """Each row's lower and upper bound, in spreads from its prediction. They are infinite
        where there are too few scores to promise that level."""
        centres, multiples, _ = self._by_window(level)
        return np.column_stack([np.interp(predicted, centres, side) for side in multiples.T])

    def within_domain(self, predicted: np.ndarray, bounds: np.ndarray, level: float) -> np.ndarray:
        """A bound reaches an end of the domain where many such rows had exactly that value, as
        most claims are 0. A prediction far out of the domain shows that it does not apply."""
        if np.isinf(self.domain).all():
            return bounds
        centres, _, shares = self._by_window(level)
        at_end = np.column_stack([np.interp(predicted, centres, side) for side in shares.T])
        reaching = np.where(at_end > 1.5 * (1 - level), self.domain, bounds)
        lowest, highest = self._usual_predictions
        applies = np.column_stack([predicted >= lowest, predicted <= highest])
        low, high = np.where(applies, self.domain, [-np.inf, np.inf]).T[..., np.newaxis]
        return np.where(np.isfinite(bounds), reaching.clip(low, high), bounds)

    @cached_property
    def _usual_predictions(self) -> tuple[float, float]:
        margin = np.ptp(self.predicted) / 4
        return min(self.domain[0], self.predicted[0] - margin), max(
            self.domain[1], self.predicted[-1] + margin
        )

    @cached_property
    def _are_foregone(self) -> np.ndarray:
        """Rows on an end of the domain that were predicted all but exactly. Any interval covers
        them, which would hide the misses among the rest."""
        sizes = np.abs(self.scores * self.spreads)
        return (self.at_ends != 0) & (sizes < LEAST_SIZE * sizes.mean())

    @cached_property
    def _known(self) -> dict[float, tuple[np.ndarray, ...]]:
        return {}

    def _by_window(self, level: float) -> tuple[np.ndarray, ...]:
        """Overlapping windows of rows with like predictions, so that low and high ones are both
        covered: each one's middle prediction, its multiples, and for each end the share of
        rows that lie on it, among those whose bound stops short of it."""
        if level not in self._known:
            n_rows = len(self.scores)
            n_windows = int(np.clip(2 * n_rows // _WINDOW_ROWS - 1, 1, _MOST_WINDOWS))
            is_enough = 2 * n_rows / (n_windows + 1) * (1 - level) >= 20
            n_windows = n_windows if is_enough and not self.is_symmetric else 1
            edges = np.linspace(0, n_rows, n_windows + 2).astype(int).tolist()
            windows = [
                self._of_rows(slice(*ends), level) for ends in zip(edges, edges[2:], strict=False)
            ]
            self._known[level] = tuple(map(np.array, zip(*windows, strict=True)))
        return self._known[level]

    def _of_rows(self, rows: slice, level: float) -> tuple[float, list[float], list[float]]:
        is_telling = ~self._are_foregone[rows]
        counted = is_telling if is_telling.sum() * (1 - level) >= _FEWEST_MISSES else slice(None)
        scores, weights = self.scores[rows][counted], self.weights[rows][counted]
        below, above = (
            conformal_quantile(sign * scores, weights, (1 + level) / 2) for sign in (-1, 1)
        )
        if self.is_symmetric or np.isinf(above):
            below = above = conformal_quantile(np.abs(scores), weights, level)
        predicted, spreads = self.predicted[rows], self.spreads[rows]
        low, high = self.domain
        stop_short = predicted - below * spreads > low, predicted + above * spreads < high
        shares = [
            ((self.at_ends[rows] == end) & is_short).sum() / (is_short.sum() + 1)
            for end, is_short in zip((-1, 1), stop_short, strict=True)
        ]
        return predicted[len(predicted) // 2], [-below, above], shares


def conformal_quantile(scores: np.ndarray, weights: np.ndarray, level: float) -> float:
    """The score that a new row of the mean weight stays under, with at least that chance."""
    order = np.argsort(scores)
    reached = np.cumsum(weights[order] / weights.mean())
    place = np.searchsorted(reached, level * (len(scores) + 1) - 1e-7)
    return float(scores[order[place]]) if place < len(scores) else np.inf
