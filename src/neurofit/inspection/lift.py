"""Rows in bands of like predictions, with what was predicted and what came about in each."""

from typing import NamedTuple

import numpy as np

from .evidence import Evidence

_MOST_BANDS, _ROWS_PER_BAND = 10, 15


class LiftTable(NamedTuple):
    """Each has about the same exposure. The figures are for one unit of it."""

    predicted: np.ndarray
    actual: np.ndarray
    standard_errors: np.ndarray  # of the actual means


def bands_by_prediction(evidence: Evidence) -> LiftTable:
    evidence = (evidence.unthinned or evidence).about(evidence.target)
    data = evidence.data
    exposures = evidence.model.exposures(evidence.data.table)[:, 0]
    weights = data.row_weights
    ranks = np.unique(evidence.predicted / np.maximum(exposures, 1e-300), return_inverse=True)[1]
    sizes = np.bincount(ranks, weights * exposures)
    n_bands = np.clip(len(data) // _ROWS_PER_BAND, 2, _MOST_BANDS)
    bands = np.unique(
        ((sizes.cumsum() - sizes / 2) * n_bands / sizes.sum()).astype(int), return_inverse=True
    )[1][ranks]
    totals = np.bincount(bands, weights * exposures)
    predicted, actual = (
        np.bincount(bands, weights * one) / totals for one in (evidence.predicted, evidence.truth)
    )
    scatter = np.bincount(bands, (weights * (evidence.truth - actual[bands] * exposures)) ** 2)
    return LiftTable(predicted, actual, np.sqrt(scatter) / totals)
