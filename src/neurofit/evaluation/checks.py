"""What a study's user should know of its test and of its standard errors."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import HoldoutFilter
from neurofit.data.job import Job
from neurofit.findings import Finding
from neurofit.model.model import Model
from neurofit.wording import count, quote

from .measurement import BASELINE, Measurement

_NOTABLE_OVERLAP = 0.05


def about_the_test(
    job: Job, measurement: Measurement | None, test_share: float | None
) -> list[Finding]:
    if measurement is None:
        message = (
            f"Too few different {'groups or ' * bool(job.cast.group)}rows ({job.data.n_rows:,} "
            "in all) to measure the error on any held-out ones."
        )
        return [] if test_share == 0 else [Finding("too_few_rows", message)]
    scores = zip(
        job.data.target_names, measurement.scores(), measurement.scores(BASELINE), strict=True
    )
    return [
        Finding(
            "no_better_than_mean",
            f"On held-out rows, {quote(name)} is predicted no better than by always guessing "
            "its mean.",
            (name,),
        )
        for name, own, baseline in scores
        if own.figures["mse"] >= 0.98 * baseline.figures["mse"] > 0
        and own.figures["mae"] >= 0.98 * baseline.figures["mae"]
    ]


def overlap(data: Dataset, test: Dataset) -> list[Finding]:
    """A test file's rows prove nothing if the model has learned from them, or from their groups."""
    n_met = int(HoldoutFilter.of(data).among(test, test.fingerprints()).sum())
    if n_met <= _NOTABLE_OVERLAP * len(test):
        return []
    message = (
        f"The test flatters the model: {n_met:,} of its {count(len(test), 'row')} are among the "
        f"training rows{', or share a group with them' * (test.groups is not None)}."
    )
    return [Finding("seen_test_rows", message)]


def with_valid_errors_only(model: Model, data: Dataset) -> Model:
    """Standard errors assume independent rows. In groups or in time, rows may be missed alike."""
    if not model.equation or model.equation.errors is None or _are_independent(model, data):
        return model
    because = "rows that are close in time, or in one group, are not independent"
    return replace(model, equation=model.equation.without_errors(because))


def _are_independent(model: Model, data: Dataset) -> bool:
    if data.groups is None and data.times is None:
        return True
    if data.partitioned and data.n_rows > len(data):  # neighbours seldom meet in a sample
        if data.groups is not None:
            return False
        (data,) = data.partitioned.parts.take([0]).each()
    residuals = data.y - model.predict(data.table)
    return not any(
        _are_missed_alike(residuals, keys) for keys in (data.groups, data.times) if keys is not None
    )


def _are_missed_alike(residuals: np.ndarray, keys: np.ndarray) -> bool:
    ordered = residuals[np.argsort(keys, kind="stable")]
    alike = (ordered[1:] * ordered[:-1]).sum(axis=0)
    threshold = max(0.1, 3 / np.sqrt(len(keys)))  # three standard errors of a correlation
    return bool((alike > threshold * (ordered**2).sum(axis=0)).any())
