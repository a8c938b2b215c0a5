"""What a study's user should know of its test and of its standard errors."""

from dataclasses import replace

import numpy as np

from ..findings import Finding
from ..model.dataset import Dataset
from ..model.model import Model
from ..wording import quote
from .job import Job
from .measurement import BASELINE, Measurement


def about_the_test(
    job: Job, measurement: Measurement | None, test_share: float | None
) -> list[Finding]:
    if measurement is None:
        message = (
            f"Too few different {'groups or ' * bool(job.group_name)}rows ({job.data.n_rows:,} "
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


def with_valid_errors_only(model: Model, data: Dataset) -> Model:
    """Standard errors assume independent rows. In groups or in time, rows may be missed alike."""
    if not model.equation or model.equation.errors is None or _are_independent(model, data):
        return model
    because = "rows that are close in time, or in one group, are not independent"
    return replace(model, equation=model.equation.without_errors(because))


def _are_independent(model: Model, data: Dataset) -> bool:
    if data.groups is None and data.times is None:
        return True
    if data.whole and data.n_rows > len(data):  # neighbours seldom meet in a sample
        if data.groups is not None:
            return False
        (data,) = data.whole.parts.take([0]).each()
    keys = data.groups if data.times is None else data.times
    assert keys is not None
    residuals = (data.y - model.predict(data.table))[np.argsort(keys, kind="stable")]
    alike = (residuals[1:] * residuals[:-1]).sum(axis=0)
    threshold = max(0.1, 3 / np.sqrt(len(keys)))  # three standard errors of a correlation
    return bool((alike <= threshold * (residuals**2).sum(axis=0)).all())
