"""Fitting by following the gradient, and again at a lower rate if that diverges."""

import hashlib
from dataclasses import replace

import numpy as np

from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.early_stopping import EarlyStopping
from neurofit.engine.training.lbfgs import minimise
from neurofit.engine.training.loop import Schedule, train
from neurofit.engine.training.monitor import Monitor, Stop, StopReason
from neurofit.engine.training.trainer import OptimizerState
from neurofit.errors import DivergenceError
from neurofit.fronts import spelled
from neurofit.model.member import Member
from neurofit.model.model import TrainingState
from neurofit.wording import count, figure

from . import convergence
from .descent_plan import DescentPlan
from .ensemble import Ensemble
from .equations import equation_of
from .logarithm import in_logs, with_means_kept
from .plan import FitPlan
from .rules import faded
from .smoothing import smooth_embeddings
from .solvers import TUNED
from .trained import Trained

_PREPARING_SHARE = 0.1  # of the progress
_RETRIES = 12
_TRIAL_EPOCHS = 30
_TRIAL_ROWS = 3_000_000  # rows × epochs for each trial of a rate to suggest
_LEAST_GAIN = 1e-4  # the share by which the training cost must fall to count as a gain


def fit_by_gradient(plan: FitPlan, descent: DescentPlan, callbacks: Callbacks) -> Trained:
    previous = plan.previous
    held_out_from = _mark_of_unseen_rows(plan, descent)
    if plan.validation is None and not held_out_from:  # no unseen rows could give rules a share
        descent = replace(descent, most_trees=0)
    prepared = _PREPARING_SHARE if plan.data.partitioned or descent.most_trees else 0
    ensemble = Ensemble(plan, descent, callbacks.between(0, prepared))
    monitor, stop, rate = _train_until_stable(ensemble, callbacks.between(prepared, 1))
    monitor.restore_best()

    if descent.smooths and len(monitor.validation_outputs) and stop.reason == StopReason.FINISHED:
        smooth_embeddings(monitor, plan.encoder, plan.directions)
    leader, line = monitor.leader, None
    findings = convergence.dead_units(leader)
    if not plan.one_pass:
        if descent.checks_convergence and not stop.interruption:
            line = convergence.probe(leader, plan.has_intercept)
        findings = findings or convergence.shortfall(plan, descent, monitor, stop.reason, line)

    outputs = monitor.validation_outputs
    n_rows = plan.data.n_rows + (previous.n_rows if previous and plan.one_pass else 0)
    rules = faded(previous.rules, previous.n_rows, n_rows) if previous and plan.one_pass else None
    # There are no validation outputs if they all overflowed.
    if ensemble.rules and len(outputs) and stop.reason != StopReason.CALLBACK:
        rules, outputs = ensemble.rules.blended(outputs)

    shares = monitor.shares.tolist()
    if previous and not (monitor.keeps_best and (plan.validation is not None or held_out_from)):
        shares = [member.share for member in previous.members]  # no unseen rows to choose new ones
    members = tuple(
        Member(trainer.network, share, descent.configs[number // descent.n_folds], trainer.view)
        for number, (trainer, share) in enumerate(zip(monitor.trainers, shares, strict=True))
    )
    if not (previous and plan.one_pass):
        members = with_means_kept(members, plan.data, plan.encoder, plan.target)
    unseen, equation = None, None
    if held_out_from and len(outputs):
        unseen = monitor.validation_rows, plan.target.unscaled(outputs)
    elif plan.kind == "neuron" and line:
        unseen = line.rows, plan.target.unscaled(members[0].view.shared_outputs(line.left_out))
    if plan.kind == "neuron":
        target = in_logs(plan.target, plan.logs) if plan.logs else plan.target
        equation = equation_of(leader.network, plan.encoder, target)
    optimizers = tuple(trainer.optimizer for trainer in monitor.trainers)
    if descent.prunes and not (stop.interruption or callbacks.observer):
        members, optimizers = _pruned(members, optimizers, descent.seed)
    return Trained(
        members=members,
        state=TrainingState(optimizers, descent.n_folds, held_out_from),
        history=monitor.history.curves(previous.history if previous else None),
        n_rows=n_rows,
        alpha=ensemble.alpha,
        findings=findings,
        equation=equation,
        rules=rules,
        kept_epoch=monitor.kept_epoch,
        learning_rate=rate,
        unseen=unseen,
        interruption=stop.interruption,
    )


def _pruned(
    members: tuple[Member, ...], optimizers: tuple[OptimizerState, ...], seed: int
) -> tuple[tuple[Member, ...], tuple[OptimizerState, ...]]:
    """Without the members that have no share, and without Adam's moments, which are twice the size
    of the weights and of no use once the rate has fallen to zero."""
    kept = [number for number, member in enumerate(members) if member.share]
    return tuple(members[number] for number in kept), tuple(
        OptimizerState(seed + place, optimizers[number].epoch) for place, number in enumerate(kept)
    )


def _mark_of_unseen_rows(plan: FitPlan, descent: DescentPlan) -> str | None:
    """Identifies the held-out rows. None if there are none, or an earlier fit trained on them."""
    if not descent.held_out:
        return None
    hashes = plan.data.fingerprints(plan.n_jobs)
    mark = hashlib.sha256(hashes.tobytes() + descent.held_out[0].tobytes()).hexdigest()
    return mark if plan.previous is None or plan.previous.state.held_out_from == mark else None


def _train_until_stable(
    ensemble: Ensemble, callbacks: Callbacks
) -> tuple[Monitor, Stop, float | None]:
    """A rate of our own choosing is lowered until it works; a stated one is not."""
    descent, rate = ensemble.descent, ensemble.descent.learning_rate
    if rate is None and ensemble.plan.solver not in (TUNED, "lbfgs"):
        rate = ensemble.default_rate()
    for retries_left in reversed(range(_RETRIES)):
        monitor, stop = _train_once(ensemble, rate, descent.schedule, callbacks)
        if not convergence.has_diverged(monitor, ensemble.plan.previous):
            return monitor, stop, rate
        if stop.interruption:
            raise stop.interruption
        if descent.is_rate_stated or not retries_left or ensemble.plan.solver == "lbfgs":
            break
        rate = (rate or ensemble.default_rate()) / 4
    raise _divergence(ensemble, monitor, rate or ensemble.default_rate())


def _train_once(
    ensemble: Ensemble, rate: float | None, schedule: Schedule, callbacks: Callbacks
) -> tuple[Monitor, Stop]:
    plan, descent, stopping = ensemble.plan, ensemble.descent, None
    if descent.early_stopping:
        stopping = EarlyStopping(descent.patience, descent.slack)
    elif descent.patience < np.inf:
        stopping = EarlyStopping(descent.patience, -_LEAST_GAIN)
    teams, unit = ensemble.trainers(rate), plan.target.unit
    monitor = Monitor(
        teams, unit, stopping, descent.early_stopping, callbacks, descent.team_patience
    )
    if plan.solver == "lbfgs":
        return monitor, minimise(monitor, schedule.epochs, plan.objective.has_kink)
    return monitor, train(monitor, schedule)


def _divergence(ensemble: Ensemble, monitor: Monitor, rate: float) -> DivergenceError:
    """The error, with a rate that was tried and worked."""
    plan, schedule, history = ensemble.plan, ensemble.descent.schedule, monitor.history
    quiet = Callbacks(deadline=monitor.callbacks.deadline, n_jobs=plan.n_jobs)
    most_epochs = np.clip(_TRIAL_ROWS // plan.data.n_rows, 1, max(_TRIAL_EPOCHS, history.n_epochs))
    trial = replace(schedule, epochs=min(schedule.epochs, int(most_epochs)))
    suggested = None if plan.solver == "lbfgs" else _working_rate(ensemble, rate, trial, quiet)
    end = figure(history.cost[-1], 3) if np.isfinite(history.cost[-1]) else "overflow"
    at_rate = "" if plan.solver == "lbfgs" else f" at a learning rate of {rate:g}"
    message = (
        f"Training diverged{at_rate}: the cost went from {figure(history.cost[0], 3)} to {end} "
        f"in {count(history.n_epochs, 'epoch')}."
    )
    if suggested:
        message += f" A learning rate of {suggested:g} works."
    if plan.style.scale is None:
        message += f" Scaling the data ({spelled('scale', 'auto')}) makes training more stable."
    return DivergenceError(
        message, history.curves(plan.previous.history if plan.previous else None), suggested
    )


def _working_rate(
    ensemble: Ensemble, failed: float, trial: Schedule, callbacks: Callbacks
) -> float | None:
    rate = min(ensemble.default_rate(), failed / 2)
    for _ in range(_RETRIES):
        rate = float(f"{rate:.2g}")
        monitor, stop = _train_once(ensemble, rate, trial, callbacks)
        if stop.interruption:
            raise stop.interruption
        if not convergence.has_diverged(monitor, ensemble.plan.previous):
            return rate
        rate /= 4
    return None
