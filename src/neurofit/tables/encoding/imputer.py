"""Filling a blank from the columns that determine it, as Celsius does Fahrenheit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurofit.tables.column import NUMBER
from neurofit.tables.table import Table

_SAMPLE_ROWS, _ROWS_PER_COLUMN, _FEWEST_ROWS = 1000, 3, 20
_MOST_COLUMNS = 256
_MOST_UNEXPLAINED = 0.05  # of a column's variance
_RIDGE = 1e-7
MOST_WEIGHT_ON_BLANKS = 0.2


@dataclass(frozen=True)
class Imputer:
    """A linear regression of each of the `filled` columns on the other `sources`, as z-scores."""

    sources: np.ndarray  # places in the table
    means: np.ndarray
    deviations: np.ndarray
    filled: np.ndarray  # places among the sources
    weights: np.ndarray  # sources × filled
    unexplained: np.ndarray  # the share of each filled column's variance

    @classmethod
    def of(cls, table: Table) -> Self | None:
        sources = np.flatnonzero([column.kind == NUMBER for column in table.columns])
        if not 2 <= len(sources) <= _MOST_COLUMNS:
            return None
        X = table.values[:: 1 + len(table) // _SAMPLE_ROWS, sources].astype(float, copy=False)
        is_blank = np.isnan(X)
        # Where a column is often blank, the model learns by itself what a blank means.
        is_usable = is_blank.mean(axis=0) < 0.25
        sources = sources[is_usable]
        X = X[:, is_usable][~is_blank[:, is_usable].any(axis=1)]
        if len(X) < max(_FEWEST_ROWS, _ROWS_PER_COLUMN * len(sources)):
            return None
        means, deviations = X.mean(axis=0), X.std(axis=0)
        if (varies := deviations > 1e-9 * np.abs(means)).sum() < 2:
            return None
        sources, means, deviations = sources[varies], means[varies], deviations[varies]
        z = (X[:, varies] - means) / deviations
        precision = np.linalg.inv(z.T @ z / len(z) + _RIDGE * np.eye(len(sources)))
        unexplained = len(z) / (len(z) - len(sources)) / np.diag(precision)
        if not len(filled := np.flatnonzero(unexplained < _MOST_UNEXPLAINED)):
            return None
        weights = np.eye(len(sources)) - precision / np.diag(precision)
        return cls(sources, means, deviations, filled, weights[:, filled], unexplained[filled])

    def fill(self, values: np.ndarray) -> np.ndarray:
        """A blank stays if a column that it is filled from is blank too."""
        places = self.sources[self.filled]
        if not len(rows := np.flatnonzero(np.isnan(values[:, places]).any(axis=1))):
            return values
        z = (values[rows][:, self.sources] - self.means) / self.deviations
        guesses = (
            np.nan_to_num(z) @ self.weights * self.deviations[self.filled] + self.means[self.filled]
        )
        guesses[np.isnan(z) @ np.abs(self.weights) > MOST_WEIGHT_ON_BLANKS] = np.nan
        values, cells = values.copy(), np.ix_(rows, places)
        values[cells] = np.where(np.isnan(values[cells]), guesses, values[cells])
        return values
