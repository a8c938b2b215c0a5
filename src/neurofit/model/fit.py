"""`fit_model`: the one way that every front trains."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..engine.referee import Epoch, Watch
from ..engine.threads import serial_blas
from ..errors import NeurofitError
from ..findings import Finding, ranked
from ..settings import Settings
from ..tables.encoder import Encoder
from ..tables.features import check_finite, fit_encoder
from ..tables.statistics import summarise
from ..tables.table import LABEL
from ..wording import listing, quoted
from .dataset import Dataset
from .exact_fit import fit_exactly
from .gradient_fit import fit_by_gradient
from .method import Method, choose_method
from .model import Model
from .screening import screen_frame, too_little_data
from .target import Target, check_targets, fit_target

# Settings that shape the networks or the encoder, so that training cannot continue across them.
_STRUCTURE = (
    *("activation", "output_activation", "hidden_layer_sizes", "n_members", "embedding"),
    *("effort", "scale", "fit_intercept"),
)


@dataclass(frozen=True)
class Fit:
    model: Model
    interruption: BaseException | None = None  # to be raised once the model is in safe hands


def fit_model(
    data: Dataset,
    settings: Settings,
    validation: Dataset | None = None,
    *,
    previous: Model | None = None,
    one_pass: bool = False,
    observer: Callable[[Epoch], None] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Fit:
    """Train from the start, or onward from `previous`, which is left as it is."""
    started = time.monotonic()
    method = choose_method(settings, one_pass)
    check_targets(data, settings)
    deadline = started + (settings.time_limit or np.inf)
    watch = Watch(settings.callback, observer, on_progress, deadline, settings.n_jobs)
    with serial_blas():
        if previous is None:
            data, findings = screen_frame(data, one_pass)
            encoder, pooled = fit_encoder(data.table, data.weights, method.style, settings.n_jobs)
            findings += pooled
            target = fit_target(data, settings, method.output_activation)
        else:
            _check_continuable(previous, method)
            encoder, target, findings = _widened(previous, data)
        if validation is not None:
            check_finite(summarise(validation.table.values, None), validation.table.names)

        if method.solver == "exact":
            earlier = previous if one_pass else None
            fit = Fit(
                _with_one_epoch(fit_exactly(method, encoder, target, data, earlier), validation)
            )
        else:
            fit = Fit(*fit_by_gradient(method, encoder, target, data, validation, previous, watch))
        model = fit.model if validation is None else fit.model.calibrated(validation)
    findings += [*model.findings, *method.ignored_settings(), *too_little_data(model, method)]
    named = previous.named if previous else model.named
    return replace(fit, model=replace(model, named=named, findings=ranked(findings)))


def _with_one_epoch(model: Model, validation: Dataset | None) -> Model:
    """An exact solve counts as one epoch, for the history and for a callback."""
    mse = None
    if validation is not None:
        mse = model.evaluate(validation)["mse"]
        assert model.factor is not None
        model.history["validation_mse"] = [
            float(np.mean((validation.y - model.factor.y_centres) ** 2)),
            mse,
        ]
    if model.settings.callback:
        model.settings.callback(
            Epoch(1, model.history["cost"][-1], mse, model.networks, model.shares)
        )
    return model


def _check_continuable(previous: Model, method: Method) -> None:
    before, now = previous.settings.as_dict(), method.settings.as_dict()
    changed = [
        name for name in _STRUCTURE if not np.array_equal(before.get(name, 0), now.get(name, 0))
    ]
    if not changed and method.output_activation != previous.networks[0].output_activation:
        changed.append("loss")
    if method.style.embedded != (previous.networks[0].embedding is not None):
        changed.append("solver")
    if method.solver == "exact" and method.one_pass and previous.factor is None:
        changed.append("solver")
    if changed:
        raise NeurofitError(
            f"Training cannot continue after a change of {listing(dict.fromkeys(changed))}. "
            "Start afresh: call fit with warm_start=False."
        )


def _widened(previous: Model, data: Dataset) -> tuple[Encoder, Target, list[Finding]]:
    """Scales and labels stay as they were first learned; the ranges seen so far grow."""
    encoder, target, table = previous.encoder, previous.target, data.table
    statistics = summarise(table.values, None)
    check_finite(statistics, table.names)
    low, high = (
        np.minimum(encoder.ranges[0], statistics.low),
        np.maximum(encoder.ranges[1], statistics.high),
    )
    labels = [place for place, column in enumerate(table.columns) if column.kind == LABEL]
    new = [table.names[place] for place in labels if statistics.low[place] < 0]
    message = (
        f"There are labels in {quoted(new)} that the first rows did not have. Labels are "
        "fixed by the first "
        "fit, so these all count as unknown."
    )
    return (
        replace(encoder, ranges=np.array([low, high])),
        replace(target, lowest=np.minimum(target.lowest, data.y.min(axis=0))),
        [Finding("new_labels", message, tuple(new))] if new else [],
    )
