"""Whether training worked. A run that failed must not pass for one that converged."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.nn.examples import summed_loss
from neurofit.engine.nn.losses.squared_error import squared_loss
from neurofit.engine.nn.names import DEFAULT_LOSS, LOSSES
from neurofit.engine.nn.network import outputs_for
from neurofit.engine.nn.objective import Objective
from neurofit.engine.training.monitor import Monitor, StopReason
from neurofit.engine.training.trainer import Trainer
from neurofit.findings import Finding
from neurofit.fronts import option_name, spelled
from neurofit.model.model import Model
from neurofit.tables.splits import sample_rows
from neurofit.wording import count, figure

from .descent_plan import DescentPlan
from .plan import FitPlan

_GROWTH = 4  # a cost this many times that of no training at all has blown up
_SMALLEST_START = 0.125  # a lower first cost is too small to measure growth against
_SLIGHT_ALPHA = 0.003  # a larger penalty may hold a model back on purpose
_REACH = {"relu": (0, np.inf), "sigmoid": (0, 1), "tanh": (-1, 1), "exp": (0, np.inf)}
_CUT_SHORT = {
    StopReason.TIME_LIMIT: ("time_limit", "The time limit cut training short"),
    StopReason.INTERRUPTED: ("interrupted", "Training was interrupted"),
}
_MOST_PROBED_INPUTS = {"neuron": 1000, "network": 150}  # the probe's cost is cubic in them


def has_diverged(monitor: Monitor, previous: Model | None) -> bool:
    costs, trainer = monitor.history.cost, monitor.trainers[0]
    first_cost = previous.history["cost"][0] if previous else costs[0]
    if not all(np.isfinite(one.network.net.parameters).all() for one in monitor.trainers):
        return True
    if monitor.kept_epoch == monitor.first_epoch and max(costs) > _GROWTH**4 * max(
        first_cost, _SMALLEST_START
    ):
        return True  # early stopping found nothing better than the start of a run that blew up
    if costs[-1] <= costs[0] or len(costs) == 1:
        return False
    zeros = np.zeros((len(trainer.rows), trainer.data.y.shape[1]))
    untrained = summed_loss(squared_loss(zeros.shape[1]), trainer.data, trainer.rows, zeros)
    is_steady_rise = trainer.is_full_batch and len(costs) > 3 and costs[-1] > costs[-2] > costs[-3]
    if is_steady_rise and not trainer.config.use_adam and costs[-1] > 1.01 * first_cost:
        return True
    return not costs[-1] <= _GROWTH * max(
        first_cost, untrained / len(trainer.rows), _SMALLEST_START
    )


def dead_units(trainer: Trainer) -> list[Finding]:
    network = trainer.network
    rows = trainer.rows[sample_rows(len(trainer.rows), 256)]
    names = network.layer_activations
    if not {"relu", "sigmoid", "tanh"} & set(names):
        return []
    if np.ptp(trainer.data.y[rows], axis=0).max() == 0:
        return []
    for depth, (name, layer) in enumerate(
        zip(names, network.trace(trainer.data.X[rows]), strict=True)
    ):
        is_off = name == "relu" and (layer.sums <= 0).all()
        if is_off or (name in ("sigmoid", "tanh") and (np.abs(layer.sums) > 30).all()):
            which = "The neuron is" if len(names) == 1 else f"All neurons in layer {depth + 1} are"
            message = (
                f"{which} dead: the {name} activation is flat for every row, so nothing can be "
                f"learned. Use {spelled('init', 'auto')} and {spelled('scale', 'auto')}, and a "
                "lower learning rate."
            )
            return [Finding("dead_units", message)]
    return []


@dataclass(frozen=True)
class LineProbe:
    """What a straight line could still explain of a network's residuals, on a sample of rows."""

    rows: np.ndarray
    cost: float
    gain: float  # how much lower that line would bring the cost
    sure_gain: float  # the gain, less what a line would gain on pure noise
    variance: float  # half the target's variance, to match the cost
    left_out: np.ndarray  # for a linear neuron, each row's output had the row been left out


def probe(trainer: Trainer, has_intercept: bool) -> LineProbe | None:
    network, data, alpha = trainer.network, trainer.data, trainer.config.alpha
    n_inputs = network.embedding.n_direct if network.embedding else network.sizes[0]
    if n_inputs > _MOST_PROBED_INPUTS["neuron" if len(network.sizes) == 2 else "network"]:
        return None
    rows = trainer.rows[sample_rows(len(trainer.rows), max(2000, 5 * n_inputs))]
    outputs, y = outputs_for(network, data.X, rows), data.y[rows]
    roots = np.sqrt(data.weights_of(rows))[:, np.newaxis]
    terms = (
        np.column_stack([data.X[rows, :n_inputs], np.full(len(rows), float(has_intercept))]) * roots
    )
    terms[:, np.flatnonzero(trainer.config.directions[:n_inputs])] = 0  # a line may not go there
    residuals = np.where(np.isnan(y), 0, y - outputs) * roots
    curvature, slope = terms.T @ terms / len(rows), terms.T @ residuals / len(rows)
    if len(network.sizes) == 2 and alpha:
        curvature[:-1, :-1] += alpha * np.eye(n_inputs)
        slope[:-1] -= alpha * network.weights[0][:, :n_inputs].T
    slope[np.flatnonzero(trainer.config.directions[:n_inputs])] = 0
    # The small ridge only keeps dependent columns from making the matrix singular.
    inverse = np.linalg.inv(curvature + np.diag(1e-10 * np.diag(curvature) + 1e-300))
    cost = (residuals**2).sum() / (2 * len(rows))
    gain = (slope * (inverse @ slope)).sum() / 2
    by_chance = (n_inputs + 3 * np.sqrt(2 * n_inputs)) / len(rows)
    leverage = np.einsum("ij,ij->i", terms @ inverse, terms)[:, np.newaxis] / trainer.n_rows
    left_out = y - (y - outputs) / np.where(leverage < 1 - 1e-6, 1 - leverage, np.nan)
    return LineProbe(
        rows,
        cost,
        gain - by_chance * (1 - len(rows) / trainer.n_rows) * cost,
        gain - by_chance * cost,
        np.nansum(weighted_mean((y - weighted_mean(y, None)) ** 2, None)) / 2,
        left_out,
    )


def shortfall(
    plan: FitPlan,
    descent: DescentPlan,
    monitor: Monitor,
    reason: StopReason,
    line: LineProbe | None,
) -> list[Finding]:
    """A finding if the run ended before it had converged."""
    epochs = count(monitor.history.n_epochs, "epoch")
    if reason in _CUT_SHORT:
        kind, cause = _CUT_SHORT[reason]
        return [Finding(kind, f"{cause} after {epochs}; the model is the best so far.")]
    if reason is StopReason.CALLBACK or not np.ptp(monitor.leader.data.y, axis=0).any():
        return []
    if why := _why_not_converged(plan, descent, monitor, reason, line):
        return [Finding("not_converged", f"Training did not converge in {epochs}: {why}.")]
    if monitor.keeps_best and monitor.kept_epoch == 0:
        message = "No epoch predicted held-out rows better than the untrained start did."
        return [Finding("no_better_than_mean", message)]
    return []


def _why_not_converged(
    plan: FitPlan,
    descent: DescentPlan,
    monitor: Monitor,
    reason: StopReason,
    line: LineProbe | None,
) -> str:
    trainer = monitor.leader
    costs, y, activation = monitor.history.cost, trainer.data.y, plan.output_activation
    remedy = (
        f"Raise {option_name('n_iter_no_change' if reason is StopReason.NO_GAIN else 'max_iter')}"
    )
    if plan.solver != "lbfgs":
        remedy += f", or change {option_name('learning_rate')} or {option_name('init')}"
    low, high = _REACH.get(activation, (-np.inf, np.inf))
    if np.mean((y < low) | (y > high)) > 0.2:
        return (
            f"much of the target is out of the {activation} activation's reach. Use a linear "
            "output" + (f", or {spelled('scale', 'auto')}" if plan.is_scale_stated else "")
        )
    ran_to_the_end = not descent.schedule.anneals and monitor.kept_epoch == monitor.last_epoch
    if _is_least_squares_line(trainer) and line and ran_to_the_end:
        tolerance, negligible = (0.01, 1e-6) if trainer.is_full_batch else (0.05, 1e-4)
        if line.gain <= max(tolerance * line.cost, negligible * line.variance):
            return ""
        share = line.gain / max(line.cost, line.gain)
        return (
            f"about {share:.0%} of its cost ({figure(costs[-1], 3)}) is avoidable. Use "
            f"{spelled('solver', 'exact')}, or more epochs, or another "
            f"{option_name('learning_rate')}"
        )
    has_settled = reason in (StopReason.SETTLED, StopReason.NO_GAIN)
    if ran_to_the_end and not has_settled and _is_still_falling(costs, line):
        return f"its cost was still falling ({figure(costs[-1], 3)} at the end). {remedy}"
    if line is None or trainer.config.alpha > _SLIGHT_ALPHA:
        return ""
    against_constant = _loss_against_constant(plan.objective, trainer, line.rows)
    if against_constant > 1.05 and plan.has_intercept and monitor.kept_epoch:
        return f"it fits its own rows worse than a constant would. {remedy}"
    # The line is fitted by least squares. Under another loss, it shows a failure only if the
    # model has learned nothing.
    is_rival = _could_follow_a_line(trainer) or against_constant > 0.95
    if is_rival and line.sure_gain > 0.2 * line.cost + 0.02 * line.variance:
        return f"a straight line explains much of its remaining error. {remedy}"
    return ""


def _loss_against_constant(objective: Objective, trainer: Trainer, rows: np.ndarray) -> float:
    loss, data = trainer.loss, trainer.data
    constant = np.tile(data.best_constant(objective).astype(float), (len(rows), 1))
    own = summed_loss(loss, data, rows, outputs_for(trainer.network, data.X, rows))
    return own / max(summed_loss(loss, data, rows, constant), 1e-300)


def _has_squared_loss(trainer: Trainer) -> bool:
    return LOSSES[trainer.loss.kind] == DEFAULT_LOSS


def _is_least_squares_line(trainer: Trainer) -> bool:
    network = trainer.network
    is_line = len(network.sizes) == 2 and network.output_activation == "linear"
    return is_line and _has_squared_loss(trainer) and network.embedding is None


def _could_follow_a_line(trainer: Trainer) -> bool:
    network = trainer.network
    is_flexible = len(network.sizes) > 2 or network.output_activation != "relu"
    return is_flexible and _has_squared_loss(trainer)


def _is_still_falling(costs: list[float], line: LineProbe | None) -> bool:
    """Whether the last quarter of the run gained much of the final cost, or of the whole fall."""
    n = len(costs) - 1
    if n < 4:
        return True
    late, end = (np.median(costs[stop - max(1, n // 8) + 1 : stop + 1]) for stop in (3 * n // 4, n))
    gain = late - end
    is_small = line is not None and end < 1e-3 * line.variance
    fall = costs[0] - end
    return bool((gain > 0.05 * end and not is_small) or (fall > 0 and gain > 0.15 * fall))
