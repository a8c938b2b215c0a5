"""Whether training worked. A run that failed must not pass for one that converged."""

from dataclasses import dataclass

import numpy as np

from ..engine import losses
from ..engine.learner import Learner
from ..engine.passes import summed_loss
from ..engine.referee import Referee
from ..findings import Finding
from ..tables.splits import sample_rows
from ..wording import count, figure
from .method import Method

_GROWTH = 4  # a cost this many times that of no training at all has blown up
_MOST_PROBED_INPUTS = {"neuron": 1000, "network": 150}  # the probe's cost is cubic in them


def has_diverged(referee: Referee, first_cost: float) -> bool:
    """`first_cost` is from the very start, which for continued training is before this run."""
    costs, learner = referee.history["cost"], referee.learners[0]
    if not all(np.isfinite(one.network.net.parameters).all() for one in referee.learners):
        return True
    if costs[-1] <= costs[0] or len(costs) == 1:
        return False
    zeros = np.zeros((len(learner.rows), learner.data.y.shape[1]))
    untrained = summed_loss(losses.squared_loss(zeros.shape[1]), learner.data, learner.rows, zeros)
    is_steady_rise = learner.is_full_batch and len(costs) > 3 and costs[-1] > costs[-2] > costs[-3]
    if is_steady_rise and not learner.steps.use_adam and costs[-1] > 1.01 * first_cost:
        return True
    return not costs[-1] <= _GROWTH * max(first_cost, untrained / len(learner.rows), 0.125)


def dead_units(learner: Learner) -> list[Finding]:
    network, rows = learner.network, learner.rows[sample_rows(len(learner.rows), 256)]
    names = network.layer_activations
    if "relu" not in names and "sigmoid" not in names and "tanh" not in names:
        return []
    if np.ptp(learner.data.y[rows], axis=0).max() == 0:
        return []
    for depth, (name, layer) in enumerate(
        zip(names, network.trace(learner.data.X[rows]), strict=True)
    ):
        is_off = name == "relu" and (layer.sums <= 0).all()
        if is_off or (name in ("sigmoid", "tanh") and (np.abs(layer.sums) > 30).all()):
            which = "The neuron is" if len(names) == 1 else f"All neurons in layer {depth + 1} are"
            message = (
                f"{which} dead: the {name} activation is flat for every row, so nothing can be "
                "learned. Use init='auto' and scale='auto', and a lower learning rate."
            )
            return [Finding("dead_units", message)]
    return []


@dataclass(frozen=True)
class LineProbe:
    """What a straight line could still explain of a network's residuals, on a sample of rows."""

    rows: np.ndarray
    cost: float
    gain: float  # how much lower that line would bring the cost
    variance: float  # half the target's
    left_out: np.ndarray  # for a linear neuron, each row's output had the row been left out


def probe(learner: Learner, has_intercept: bool) -> LineProbe | None:
    network, data, alpha = learner.network, learner.data, learner.steps.alpha
    n_inputs = network.embedding.n_direct if network.embedding else network.sizes[0]
    if n_inputs > _MOST_PROBED_INPUTS["neuron" if len(network.sizes) == 2 else "network"]:
        return None
    rows = learner.rows[sample_rows(len(learner.rows), max(2000, 5 * n_inputs))]
    outputs, y = network.outputs_for(data.X, rows), data.y[rows]
    roots = np.sqrt(
        data.weights[rows, np.newaxis] if len(data.weights) else np.ones((len(rows), 1))
    )
    terms = (
        np.column_stack([data.X[rows, :n_inputs], np.full(len(rows), float(has_intercept))]) * roots
    )
    residuals = (y - outputs) * roots
    curvature, slope = terms.T @ terms / len(rows), terms.T @ residuals / len(rows)
    if len(network.sizes) == 2 and alpha:
        curvature[:-1, :-1] += alpha * np.eye(n_inputs)
        slope[:-1] -= alpha * network.weights[0][:, :n_inputs].T
    # The small ridge only keeps dependent columns from making the matrix singular.
    inverse = np.linalg.inv(curvature + np.diag(1e-10 * np.diag(curvature) + 1e-300))
    cost, gain = (residuals**2).sum() / (2 * len(rows)), (slope * (inverse @ slope)).sum() / 2
    by_chance = (n_inputs + 3 * np.sqrt(2 * n_inputs)) * (1 / len(rows) - 1 / len(learner.rows))
    leverage = np.einsum("ij,ij->i", terms @ inverse, terms)[:, np.newaxis] / len(learner.rows)
    left_out = y - (y - outputs) / np.where(leverage < 1 - 1e-6, 1 - leverage, np.nan)
    return LineProbe(rows, cost, gain - by_chance * cost, y.var(axis=0).sum() / 2, left_out)


def shortfall(method: Method, referee: Referee, line: LineProbe | None) -> list[Finding]:
    """A finding if the run ended before it had converged."""
    learner, costs, epochs = referee.learners[0], referee.history["cost"], referee.n_epochs
    if referee.ending in ("time", "interrupted"):
        kind, cause = {
            "time": ("time_limit", "The time limit cut training short"),
            "interrupted": ("interrupted", "Training was interrupted"),
        }[referee.ending]
        return [
            Finding(kind, f"{cause} after {count(epochs, 'epoch')}; the model is the best so far.")
        ]
    if referee.early_stopping and referee.kept_epoch == 0 and costs[0] > 0:
        message = "No epoch predicted held-out rows better than the untrained start did."
        return [Finding("no_better_than_mean", message)]
    has_peaked = referee.kept_epoch < referee.first_epoch + epochs
    if method.anneals or has_peaked or referee.ending == "callback" or costs[-1] == 0:
        return []

    more = (
        "Raise max_iter" if method.solver == "lbfgs" else "Raise max_iter, or change learning_rate"
    )
    reason = None
    if _is_least_squares_line(learner) and line:
        tolerance, negligible = (0.01, 1e-6) if learner.is_full_batch else (0.05, 1e-4)
        if line.gain > max(tolerance * line.cost, negligible * line.variance):
            share = line.gain / max(line.cost, line.gain)
            reason = f"about {share:.0%} of its cost ({figure(costs[-1], 3)}) is avoidable"
            more = "Use solver='exact', or more epochs, or another learning_rate"
    elif referee.ending != "settled" and _is_still_falling(costs, line):
        reason = f"its cost was still falling ({figure(costs[-1], 3)} at the end)"
    elif (
        line
        and _could_follow_a_line(learner)
        and line.gain > 0.2 * line.cost + 0.02 * line.variance
    ):
        reason = "a straight line explains much of its remaining error"
    if reason is None:
        return []
    return [
        Finding(
            "not_converged",
            f"Training did not converge in {count(epochs, 'epoch')}: {reason}. {more}.",
        )
    ]


def _is_least_squares_line(learner: Learner) -> bool:
    network = learner.network
    is_line = len(network.sizes) == 2 and network.output_activation == "linear"
    return is_line and learner.loss.kind == losses.SQUARED and network.embedding is None


def _could_follow_a_line(learner: Learner) -> bool:
    network = learner.network
    is_flexible = len(network.sizes) > 2 or network.output_activation != "relu"
    return is_flexible and learner.loss.kind == losses.SQUARED and not learner.steps.alpha


def _is_still_falling(costs: list[float], line: LineProbe | None) -> bool:
    """Whether the last quarter of the run gained much, or as much as any quarter before it."""
    n = len(costs) - 1
    if n < 4:
        return True
    late, end = (np.median(costs[stop - max(1, n // 8) + 1 : stop + 1]) for stop in (3 * n // 4, n))
    gain, is_small = late - end, line is not None and end < 1e-3 * line.variance
    return bool((gain > 0.05 * end and not is_small) or gain > 0.15 * (costs[0] - end) > 0)
