"""Rows in groups or in time order are not independent, which standard errors and a neuron's
leave-one-out residuals both assume."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.fitting.fit import finished_fit
from neurofit.model.model import Model

from .holdout import choose_holdout, splitter_for_tests

_MOST_REFITTED_ROWS = 50_000


def with_intervals_for_new_rows(model: Model, data: Dataset) -> Model:
    """Calibrate a neuron's intervals on groups, or later rows, that a refit has not seen."""
    data, settings = data.sample(_MOST_REFITTED_ROWS), replace(model.settings, callback=None)
    if (holdout := choose_holdout(data, splitter_for_tests(data, settings))) is None:
        return model
    predicted = [
        finished_fit(data.take(training), settings).predict(data.table.take(test))
        for training, test in holdout.splits
    ]
    return model.calibrated(data.take(holdout.test_rows), np.concatenate(predicted))


def with_valid_errors_only(model: Model, data: Dataset) -> Model:
    """Drop the standard errors if residuals are correlated within groups or over time."""
    if not model.equation or model.equation.errors is None or _are_independent(model, data):
        return model
    because = "rows that are close in time, or in one group, are not independent"
    return replace(model, equation=model.equation.without_errors(because))


def _are_independent(model: Model, data: Dataset) -> bool:
    if not data.has_dependent_rows:
        return True
    if data.partitioned and data.n_rows > len(data):  # a sample seldom has two related rows
        if data.groups is not None:
            return False
        (data,) = data.partitioned.parts.take([0]).each()
    residuals = np.nan_to_num(data.y - model.predict(data.table))
    return not any(
        _are_correlated(residuals, keys) for keys in (data.groups, data.times) if keys is not None
    )


def _are_correlated(residuals: np.ndarray, keys: np.ndarray) -> bool:
    ordered = residuals[np.argsort(keys, kind="stable")]
    alike = (ordered[1:] * ordered[:-1]).sum(axis=0)
    threshold = max(0.1, 3 / np.sqrt(len(keys)))  # three standard errors of a correlation
    return bool((alike > threshold * (ordered**2).sum(axis=0)).any())
