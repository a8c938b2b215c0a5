"""Forecasts for the rows that come after a series' last value.

    forecast = start + scale · (a line through the lags + a model's correction of that)

A series has few independent stretches of time, however many rows it has. So the line is held back
hard, and of the correction only what is large or well tested counts in full.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurofit.tables.series.past import Forecasts, Inputs, SeriesPast
from neurofit.tables.table import Table

from .intervals.conformal import conformal_quantile

# What forecasts are made by. A season's name stands for its same period, a season before.
MODEL, LAST_VALUE, NO_FORECAST = "model", "last value", "none"
_LEAST_POWER, _LEAST_POWER_BEYOND = 0.05, 0.5
_MOST_SCORES = 2000

type Corrector = Callable[[Table], np.ndarray]


@dataclass(frozen=True)
class Bands:
    """Conformal intervals. A score is an error over the series' scale times `growth`."""

    scores: np.ndarray
    power: float
    tested: int  # periods ahead

    @classmethod
    def of(cls, errors: np.ndarray, ahead: np.ndarray, margin: float = 1.0) -> Self:
        """From errors in units of their series' scale."""
        distances = np.log(ahead) - np.log(ahead).mean()
        sizes = np.abs(errors)
        logs = np.log(sizes + 0.5 * np.median(sizes) + 1e-12)
        slope = 1.5 * distances @ logs / (distances @ distances + 1e-9)  # the offset flattens it
        bands = cls(np.zeros(0), float(np.clip(slope, _LEAST_POWER, 1)), int(ahead.max()))
        scores = np.sort(margin * sizes / bands.growth(ahead))
        return replace(bands, scores=scores[::-1][:: 1 + len(scores) // _MOST_SCORES].copy())

    def growth(self, ahead: np.ndarray) -> np.ndarray:
        beyond = np.maximum(ahead / self.tested, 1) ** max(self.power, _LEAST_POWER_BEYOND)
        return np.minimum(ahead, self.tested) ** self.power * beyond

    def reach(self, ahead: np.ndarray, level: float) -> np.ndarray:
        return self.growth(ahead) * conformal_quantile(
            self.scores, np.ones(len(self.scores)), level
        )


@dataclass(frozen=True)
class Forecaster:
    past: SeriesPast
    method: str
    line: np.ndarray
    trust: float  # the share of a small correction that is used
    noise: float  # the size of what the corrections leave, in units of a series' scale
    bands: Bands | None = None
    table_share: float = 0.0  # of a forecast that is left to the model of the table

    def predict(
        self, table: Table, forecasts: Forecasts, corrector: Corrector | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The forecasts, and their series' scales."""
        past, (_, series, origins, ahead) = self.past, forecasts
        if self.method == LAST_VALUE:
            return past.lags.history.mean(series, origins), past.lags.scale(series, origins)
        if self.method != MODEL:
            repeated = past.lags.season_before(series, origins, ahead, self.method)
            return repeated, past.lags.scale(series, origins)
        lags = (inputs := past.inputs(table, forecasts)).lags
        total = self.along_line(inputs)
        if corrector:
            correction = corrector(inputs.table)[:, 0]
            sureness = correction**2 / (correction**2 + (3 * self.noise) ** 2)
            total += correction * (self.trust + (1 - self.trust) * sureness)
        predicted = lags.start + lags.scale * total
        return np.maximum(predicted, 0) if past.is_amount else predicted, lags.scale

    def along_line(self, inputs: Inputs) -> np.ndarray:
        return (np.c_[inputs.of_lags, inputs.of_columns] * self.line).sum(axis=1)

    def bounds(
        self, predicted: np.ndarray, scales: np.ndarray, ahead: np.ndarray, level: float
    ) -> np.ndarray:
        reach = scales * (self.bands.reach(ahead, level) if self.bands else np.inf)
        lower = predicted - reach
        is_cut = self.past.is_amount & np.isfinite(lower)
        return np.c_[np.where(is_cut, np.maximum(lower, 0), lower), predicted + reach]
