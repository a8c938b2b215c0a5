"""`fit_model`: the one way that every front trains."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.threads import serial_blas
from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.member_view import MemberView
from neurofit.errors import NeurofitError
from neurofit.findings import ranked
from neurofit.fronts import spelled
from neurofit.model.exposure import Exposure, as_rates
from neurofit.model.member import Member
from neurofit.model.model import Model
from neurofit.model.training_summary import PendingSummary, TrainingSummary
from neurofit.settings import Settings
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.features import check_finite
from neurofit.tables.statistics import summarise

from .balance import with_total_kept
from .calibration import calibrated, domain_of
from .glm import fit_glm
from .gradient import fit_by_gradient
from .label_effects import fit_sparsely
from .least_squares import fit_exactly
from .logarithm import in_logs, with_log_targets, with_means_kept
from .plan import FitPlan, plan_fit
from .solvers import TUNED
from .sufficiency import sampled, student_intervals, too_little_data
from .term_search import with_found_terms
from .trained import Trained


@dataclass(frozen=True)
class Fit:
    model: Model
    interruption: BaseException | None = None  # to be raised once the model is saved or kept


def fit_model(
    data: Dataset,
    settings: Settings,
    validation: Dataset | None = None,
    *,
    previous: Model | None = None,
    one_pass: bool = False,
    is_trial: bool = False,
    callbacks: Callbacks = Callbacks(),  # noqa: B008 (it is frozen)
) -> Fit:
    """Train from the start, or onward from `previous`, which is left as it is. If it `is_trial`,
    the model is one of several that are only tested, and may be smaller."""
    started = time.monotonic()
    with serial_blas(), _overflow_explained():
        rates = as_rates(data, settings), validation and as_rates(validation, settings)
        plan, own_settings = _planned(settings, *rates, previous, one_pass, is_trial)
        deadline = min(callbacks.deadline, started + (settings.time_limit or np.inf))
        callbacks = replace(
            callbacks, callback=settings.callback, deadline=deadline, n_jobs=plan.n_jobs
        )
        if validation is not None:
            check_finite(summarise(validation.table.values, None), validation.table.names)
        if plan.descent:
            trained = fit_by_gradient(plan, plan.descent, callbacks)
        else:
            trained = _solved(plan, callbacks)
        if own_settings is not settings and trained.equation:
            trained = replace(trained, equation=replace(trained.equation, was_sought=True))
        if not (model := _model_of(trained, plan, own_settings, data)).is_finite:
            raise FloatingPointError
        if _keeps_total(plan):
            model, factors = with_total_kept(model, data)
            if unseen := trained.unseen:
                trained = replace(trained, unseen=(unseen[0], factors * unseen[1]))
        model = _calibrated(model, trained, plan, data, validation)
    findings = [*plan.findings, *trained.findings, *sampled(data)]
    if not one_pass:
        is_held_back = plan.solver == TUNED or bool(plan.descent and plan.descent.early_stopping)
        findings += too_little_data(model, is_held_back) + student_intervals(model)
    return Fit(replace(model, findings=ranked(findings)), trained.interruption)


def finished_fit(
    data: Dataset, settings: Settings, validation: Dataset | None = None, **more: Any
) -> Model:
    """`fit_model`, for a caller that has no use for a model that was interrupted."""
    fit = fit_model(data, settings, validation, **more)
    if fit.interruption:
        raise fit.interruption
    return fit.model


def _planned(
    settings: Settings,
    data: Dataset,
    validation: Dataset | None,
    previous: Model | None,
    one_pass: bool,
    is_trial: bool,
) -> tuple[FitPlan, Settings]:
    """The plan and the settings. Those are new ones if a search has found an equation's terms."""
    if previous and previous.equation and previous.equation.was_sought:
        found = previous.settings if settings.seeks_terms else settings
        settings = replace(settings, terms=found.terms, target_transform=found.target_transform)
    plan = plan_fit(settings, data, validation, previous, one_pass, is_trial)
    may_search = settings.seeks_terms and not (previous or one_pass)
    if may_search and (with_terms := with_found_terms(plan, settings)):
        return plan_fit(with_terms, data, validation), with_terms
    return plan, settings


def _keeps_total(plan: FitPlan) -> bool:
    is_of_amounts = plan.objective.link == "exp" and plan.has_intercept
    return plan.solver == TUNED and is_of_amounts and not plan.one_pass


def _solved(plan: FitPlan, callbacks: Callbacks) -> Trained:
    """By Newton's method, or by least squares on the target or its logarithm."""
    if plan.objective.link:
        return fit_glm(plan, callbacks)
    solve = fit_sparsely if plan.encoder.has_effects else fit_exactly
    if (logs := plan.logs) is None:
        return solve(plan, callbacks)
    own_target = in_logs(plan.target, logs)
    validation = plan.validation
    own_plan = replace(
        plan,
        data=with_log_targets(plan.data),
        validation=validation and with_log_targets(validation),
        target=own_target,
    )
    trained = solve(own_plan, callbacks)
    members: tuple[Member, ...] = (replace(trained.members[0], view=MemberView(None, logs)),)
    if not (plan.previous and plan.one_pass):
        members = with_means_kept(members, plan.data, trained.encoder or plan.encoder, plan.target)
    assert trained.unseen is not None
    rows, left_out = trained.unseen
    outputs = members[0].view.shared_outputs(own_target.scaled(left_out))
    return replace(trained, members=members, unseen=(rows, plan.target.unscaled(outputs)))


def _model_of(trained: Trained, plan: FitPlan, settings: Settings, data: Dataset) -> Model:
    floor, ceiling = _limits(plan) if plan.solver == TUNED else (None, None)
    return Model(
        encoder=trained.encoder or plan.encoder,
        matching=plan.previous.matching if plan.previous else plan.data.table.matching,
        target=plan.target,
        members=trained.members,
        rules=trained.rules,
        floor=floor,
        ceiling=ceiling,
        intervals=None,
        settings=settings,
        solver=plan.solver,
        history=trained.history,
        n_rows=trained.n_rows,
        alpha=trained.alpha,
        learning_rate=trained.learning_rate,
        kept_epoch=trained.kept_epoch,
        findings=[],
        equation=trained.equation,
        state=trained.state,
        exposure=None
        if (place := plan.style.exposure) is None
        else Exposure(place, float(data.table.values[:, place].mean())),
        summary=_summary(plan, data, trained.encoder or plan.encoder),
    )


def _limits(plan: FitPlan) -> list[np.ndarray | None]:
    """The lowest and highest predictions of the default network: the ends of the targets' domains,
    and half the lowest target if that is not negative."""
    lowest = plan.target.lowest
    floor = np.where(lowest >= 0, lowest / 2, -np.inf)
    ceiling = np.full(len(floor), np.inf)
    if not plan.one_pass:  # a chunk cannot show the domain
        low, ceiling = np.transpose(list(map(domain_of, plan.data.y.T, lowest, strict=True)))
        floor = np.maximum(floor, low)
    return [one.copy() if np.isfinite(one).any() else None for one in (floor, ceiling)]


def _summary(
    plan: FitPlan, data: Dataset, encoder: Encoder
) -> TrainingSummary | PendingSummary | None:
    if not (previous := plan.previous) or not plan.one_pass:
        return PendingSummary(data, encoder)
    return previous.summary and previous.training_summary().pooled(previous.n_rows, data, encoder)


def _calibrated(
    model: Model, trained: Trained, plan: FitPlan, data: Dataset, validation: Dataset | None
) -> Model:
    if validation is not None:
        return calibrated(model, validation, training=data)
    if trained.unseen is None:
        return model
    rows, predicted = trained.unseen
    # The exact solver keeps the rows of every `partial_fit`, so their residuals still count.
    earlier = (
        plan.previous.intervals if plan.previous and plan.one_pass and not plan.descent else None
    )
    folds = None
    if plan.descent and plan.descent.held_out:
        sizes = [len(one) for one in islice(cycle(plan.descent.held_out), plan.descent.n_folds)]
        folds = np.repeat(np.arange(len(sizes)), sizes)
    unseen = data.take(rows)
    predicted = model.limited(predicted) * model.exposures(unseen.table)
    return calibrated(model, unseen, predicted, data, folds, earlier)


@contextmanager
def _overflow_explained() -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            yield
    except (np.linalg.LinAlgError, FloatingPointError) as error:
        raise NeurofitError(
            "The numbers are too large, too small or too far apart to compute with. Change the "
            f"columns' units or take logarithms, and leave {spelled('scale', 'auto')}."
        ) from error
