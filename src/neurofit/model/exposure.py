"""Exposure: a column that the expected target is proportional to."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.stated_columns import exposure_of
from neurofit.errors import NeurofitError
from neurofit.settings import Settings
from neurofit.tables.statistics import Statistics, merged_statistics, summarise
from neurofit.wording import figure


@dataclass(frozen=True)
class Exposure:
    place: int
    usual: float  # for a blank

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        """Rows × 1."""
        own = values[:, self.place : self.place + 1]
        if (own < 0).any():
            raise NeurofitError(
                f"An exposure cannot be negative, and one is {figure(np.nanmin(own))}."
            )
        return np.where(np.isnan(own), self.usual, own)


def as_rates(data: Dataset, settings: Settings) -> Dataset:
    """With the target divided by any exposure, and weights that leave each row's loss as it was.
    Fitting this is the same as fitting with an offset of log(exposure)."""
    if (place := exposure_of(settings, data.table)) is None:
        return data
    rates = data.changed(partial(_rates, place, settings.objective().degree))
    if (partitioned := rates.partitioned) is None:
        return rates
    targets = partitioned.parts.fold(_target_statistics, merged_statistics)
    return replace(rates, partitioned=replace(partitioned, targets=targets, factor=None))


def _rates(place: int, degree: Any, data: Dataset) -> Dataset:
    exposures = data.table.values[:, place].astype(float)
    weights = exposures**degree * (1 if data.weights is None else data.weights)
    return replace(data, y=data.y / exposures[:, np.newaxis], weights=weights)


def _target_statistics(part: Dataset) -> Statistics:
    return summarise(part.y, part.weights)
