"""L-BFGS, from SciPy, on the engine's own cost and gradient."""

from typing import Any

import numpy as np

from .layout import new_workspace
from .learner import ROWS_PER_TASK, Learner
from .losses import ABSOLUTE, QUANTILE
from .passes import differentiate
from .referee import Referee
from .threads import in_parallel, serial_blas, spans
from .updates import penalty, penalty_gradient

# L-BFGS stalls at a kink, so the kink starts out rounded and is sharpened in stages.
_ROUNDINGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)


def minimise(referee: Referee, iterations: int) -> None:
    """Train the referee's learners as one problem: the sum of their costs."""
    from scipy.optimize import minimize  # slow to import, and only this solver needs it

    learners, watch = referee.learners, referee.watch
    vectors = [learner.network.net.parameters for learner in learners]
    ends = np.cumsum([len(vector) for vector in vectors])
    referee.record([referee.exact_cost()])
    accepted = np.concatenate(vectors)
    size = max(referee.history["cost"][0], 1e-300)  # SciPy's tolerances assume a cost near 1

    def assign(point: np.ndarray) -> None:
        for vector, part in zip(vectors, np.split(point, ends[:-1]), strict=True):
            vector[:] = part

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        assign(point)
        costs, gradients = zip(
            *(_cost_and_gradient(one, watch.n_jobs) for one in learners), strict=True
        )
        return sum(costs) / size, np.concatenate(gradients) / size

    def after_step(intermediate_result: Any) -> None:
        accepted[:] = intermediate_result.x
        assign(accepted)
        if watch.on_progress:
            watch.on_progress(referee.n_epochs / iterations)
        if watch.seconds_left <= 0:
            referee.ending = "time"
        if not referee.record([intermediate_result.fun * size / len(learners)]):
            raise StopIteration

    bends = learners[0].loss.bends
    stated_bends = bends.copy()
    has_kink = learners[0].loss.kind in (ABSOLUTE, QUANTILE)
    try:
        for rounding in _ROUNDINGS if has_kink else (stated_bends,):
            if referee.ending == "finished" and (left := iterations - referee.n_epochs) > 0:
                bends[:] = rounding
                limits = {
                    "maxiter": left,
                    "maxfun": 25 * left,
                    "ftol": 1e-13,
                    "gtol": 1e-9,
                    "maxcor": 20,
                }
                with serial_blas():
                    minimize(
                        objective,
                        accepted.copy(),
                        method="L-BFGS-B",
                        jac=True,
                        callback=after_step,
                        options=limits,
                    )
    except BaseException as interruption:  # kept until the model is safe
        referee.ending, referee.interruption = "interrupted", interruption
    assign(accepted)
    bends[:] = stated_bends
    if referee.ending == "finished" and referee.n_epochs < iterations:
        referee.ending = "settled"
    if has_kink and referee.ending != "interrupted":
        referee.history["cost"][-1] = referee.exact_cost()
    for learner in learners:
        learner.memory.epoch += referee.n_epochs


def _cost_and_gradient(learner: Learner, n_jobs: int | None) -> tuple[float, np.ndarray]:
    net, rows, groups = learner.network.net, learner.rows, learner.training.groups

    def of_span(span: slice) -> np.ndarray:
        both = np.empty(len(net.parameters) + 1)
        work, share = new_workspace(net), 1 / len(rows)
        both[-1] = share * differentiate(
            net, work, learner.loss, learner.data, rows[span], share, both[:-1]
        )
        return both

    summed: Any = sum(in_parallel(of_span, spans(len(rows), ROWS_PER_TASK), n_jobs))
    is_free = np.repeat(groups["rate"] > 0, groups["stop"] - groups["start"])
    gradient = (summed[:-1] + penalty_gradient(net, groups)) * is_free
    return summed[-1] + penalty(net.parameters, groups), gradient
