"""Rows in groups or in time order are not independent, which standard errors assume."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.structure import Groups, Structure, find_structures
from neurofit.findings import ranked
from neurofit.fitting.cluster_errors import with_cluster_errors
from neurofit.model.model import Model

from .checks import found_structures
from .shifts import cautious_structure, measure_shifts, with_shifts


def allowing_for_structure(model: Model, data: Dataset, is_validated: bool) -> Model:
    """For a fit that no study tests. If it `is_validated` on rows that were given, those already
    stand for the rows to come."""
    if not (model.intervals or model.equation):
        return model
    structures = find_structures(data, model.settings)
    shifts = [] if is_validated else measure_shifts(data, structures, model.settings)
    model = with_valid_errors_only(with_shifts(model, data, shifts), data, structures)
    found = found_structures(
        model, shifts, cautious_structure(structures, shifts) if shifts else None, False
    )
    return replace(model, findings=ranked([*model.findings, *found]))


def with_valid_errors_only(model: Model, data: Dataset, structures: Sequence[Structure]) -> Model:
    """Standard errors become cluster-robust for stated groups, and for found ones whose residuals
    are alike. They are dropped if residuals are correlated over time."""
    if not model.equation or model.equation.errors is None:
        return model
    dependent = [
        one
        for one in structures
        if (isinstance(one, Groups) and one.is_stated)
        or not _are_independent(model, data.changed(one.applied))
    ]
    if groups := [one for one in dependent if isinstance(one, Groups)]:
        clustered = with_cluster_errors(model, data.changed(groups[0].applied))
        model = replace(model, equation=clustered)
    if model.equation and len(groups) < len(dependent):
        because = "rows that are close in time are not independent"
        return replace(model, equation=model.equation.without_errors(because))
    return model


def _are_independent(model: Model, data: Dataset) -> bool:
    if data.partitioned and data.n_rows > len(data):  # a sample seldom has two related rows
        (data,) = data.partitioned.parts.take([0]).each()
    residuals = np.nan_to_num(data.y - model.predict(data.table))
    return not any(
        _are_correlated(residuals, keys) for keys in (data.groups, data.times) if keys is not None
    )


def _are_correlated(residuals: np.ndarray, keys: np.ndarray) -> bool:
    # Shuffled first, since a file that is sorted by its target has like residuals side by side.
    shuffled = np.random.default_rng(0).permutation(len(keys))
    ordered = residuals[shuffled[np.argsort(keys[shuffled], kind="stable")]]
    alike = (ordered[1:] * ordered[:-1]).sum(axis=0)
    threshold = max(0.1, 3 / np.sqrt(len(keys)))  # three standard errors of a correlation
    return bool((alike > threshold * (ordered**2).sum(axis=0)).any())
