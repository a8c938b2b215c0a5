"""Fitting neurons and networks by following the gradient."""

import numpy as np

from neurofit.engine.training.callbacks import Callbacks
from neurofit.model.model import Model

from . import convergence
from .ensemble import Ensemble
from .least_squares import equation_of, more_columns_than_rows
from .plan import TUNED
from .problem import Problem
from .run import Run

_MIXING_SHARE = 0.05  # of the progress, for a table in parts

Unseen = tuple[np.ndarray, np.ndarray]  # rows, and predictions that did not rest on them


def fit_by_gradient(problem: Problem, callbacks: Callbacks) -> tuple[Model, BaseException | None]:
    """The model, and the interruption that ended its training, if one did."""
    model, interruption, unseen = _trained(problem, callbacks)
    if unseen:  # only now that the examples are gone, since calibrating takes memory too
        rows, predicted = unseen
        model = model.calibrated(problem.data.take(rows), predicted)
    return model, interruption


def _trained(
    problem: Problem, callbacks: Callbacks
) -> tuple[Model, BaseException | None, Unseen | None]:
    method, encoder, target = problem.method, problem.encoder, problem.target
    data, validation, previous = problem.data, problem.validation, problem.previous
    mixing = _MIXING_SHARE * bool(data.partitioned)
    teams = Ensemble(problem, callbacks.between(0, mixing).on_progress)
    run = Run(teams)
    monitor, rate = run.until_stable(callbacks.between(mixing, 1))
    monitor.restore_best()

    trainers, settings = monitor.trainers, method.settings
    leader = trainers[int(monitor.shares.argmax())]
    findings = convergence.dead_units(leader)
    is_untouched = method.anneals and not any(
        map(settings.stated, ("learning_rate", "max_iter", "init"))
    )
    is_probed = not method.one_pass and not is_untouched and monitor.interruption is None
    line = convergence.probe(leader, settings.fit_intercept) if is_probed else None
    if not findings and not method.one_pass:
        findings = convergence.shortfall(method, monitor, line)
    if teams.alpha and not settings.stated("alpha"):
        findings.append(more_columns_than_rows(encoder.n_features, data.n_rows, teams.alpha))
    is_judged_fairly = monitor.early_stopping and (validation is not None or teams.held_out_from)
    is_floored = method.solver == TUNED and (target.lowest >= 0).any()
    model = Model(
        settings=settings,
        solver=method.solver,
        encoder=encoder,
        named=data.table.named,
        target=target,
        networks=[trainer.network for trainer in trainers],
        shares=previous.shares if previous and not is_judged_fairly else monitor.shares,
        floor=np.where(target.lowest >= 0, 0, -np.inf) if is_floored else None,
        history=run.whole_history(monitor),
        n_rows=data.n_rows + (previous.n_rows if previous and method.one_pass else 0),
        alpha=teams.alpha,
        kept_epoch=monitor.kept_epoch,
        findings=findings,
        equation=equation_of(leader.network, encoder, target) if method.is_neuron else None,
        memories=[trainer.memory for trainer in trainers],
        n_folds=len(teams.folds),
        held_out_from=teams.held_out_from,
        learning_rate=rate,
    )
    unseen = None
    if teams.held_out_from and len(monitor.validation_outputs):  # none, if they all overflowed
        unseen = monitor.validation_rows, model.in_user_units(monitor.validation_outputs)
    elif method.is_neuron and line:
        unseen = line.rows, target.unscaled(line.left_out)
    return model, monitor.interruption, unseen
