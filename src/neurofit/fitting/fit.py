"""`fit_model`: the one way that every front trains."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.screen import screen_frame
from neurofit.engine.parallel.threads import serial_blas
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.errors import NeurofitError
from neurofit.findings import Finding, ranked
from neurofit.model.model import Model
from neurofit.model.target import Target, checked_targets, fit_target
from neurofit.settings import Settings
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.features import check_finite, fit_encoder
from neurofit.tables.statistics import summarise
from neurofit.tables.table import CATEGORICAL
from neurofit.wording import listing, quoted

from .gradient import fit_by_gradient
from .least_squares import fit_exactly
from .plan import Method, choose_method
from .problem import Problem
from .sufficiency import sampled, too_little_data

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
    callbacks: Callbacks = Callbacks(),  # noqa: B008 (it is frozen)
) -> Fit:
    """Train from the start, or onward from `previous`, which is left as it is."""
    started = time.monotonic()
    method = choose_method(settings, one_pass)
    deadline = started + (settings.time_limit or np.inf)
    callbacks = replace(
        callbacks, callback=settings.callback, deadline=deadline, n_jobs=settings.n_jobs
    )
    with serial_blas(), _overflow_explained():
        if previous is None:
            data, findings = screen_frame(data, one_pass)
            profile = data.profile(settings.n_jobs)
            encoder, pooled = fit_encoder(profile, data.table, data.weights, method.style)
            findings += pooled
            target = fit_target(data, settings, method.output_activation)
        else:
            _check_continuable(previous, method)
            encoder, target, findings = _widened(previous, data, settings)
        if validation is not None:
            check_finite(summarise(validation.table.values, None), validation.table.names)

        problem = Problem(method, encoder, target, data, validation, previous)
        if method.solver == "exact":
            fit = Fit(_with_one_epoch(fit_exactly(problem, callbacks.on_progress), validation))
        else:
            fit = Fit(*fit_by_gradient(problem, callbacks))
        model = fit.model if validation is None else fit.model.calibrated(validation)
        if not model.is_finite:
            raise FloatingPointError
    findings += [*model.findings, *method.ignored_settings(), *too_little_data(model, method)]
    named = previous.named if previous else model.named
    return replace(
        fit, model=replace(model, named=named, findings=ranked([*findings, *sampled(data)]))
    )


@contextmanager
def _overflow_explained() -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            yield
    except (np.linalg.LinAlgError, FloatingPointError) as error:
        raise NeurofitError(
            "The numbers are too large, too small or too far apart to compute with. Change the "
            "columns' units or take logarithms, and leave scale='auto'."
        ) from error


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


def _widened(
    previous: Model, data: Dataset, settings: Settings
) -> tuple[Encoder, Target, list[Finding]]:
    """Scales and labels stay as they were first learned; the ranges seen so far grow."""
    encoder, target, table = previous.encoder, previous.target, data.table
    statistics = data.profile(settings.n_jobs).statistics
    check_finite(statistics, table.names)
    low, high = (
        np.minimum(encoder.ranges[0], statistics.low),
        np.maximum(encoder.ranges[1], statistics.high),
    )
    labels = [place for place, column in enumerate(table.columns) if column.kind == CATEGORICAL]
    new = [table.names[place] for place in labels if statistics.low[place] < 0]
    message = (
        f"There are labels in {quoted(new)} that the first rows did not have. Labels are "
        "fixed by the first fit, so these all count as unknown."
    )
    return (
        replace(encoder, ranges=np.array([low, high])),
        replace(target, lowest=np.minimum(target.lowest, checked_targets(data, settings).low)),
        [Finding("new_labels", message, tuple(new))] if new else [],
    )
