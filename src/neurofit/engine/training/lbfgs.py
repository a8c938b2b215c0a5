"""L-BFGS, from SciPy, on the engine's own cost and gradient. One of its steps is an epoch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from neurofit.engine.nn.examples import Examples
from neurofit.engine.nn.layout import new_workspace
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.objective import Loss
from neurofit.engine.nn.optimizers import penalty, penalty_gradient
from neurofit.engine.nn.passes import loss_and_gradient
from neurofit.engine.parallel.partitions import added
from neurofit.engine.parallel.threads import in_parallel, serial_blas, spans

from .blocks import Block
from .member_view import MemberView
from .monitor import Monitor, Stop, StopReason
from .trainer import ROWS_PER_TASK, Trainer

# L-BFGS stalls at a kink, so the kink starts out rounded and is sharpened in stages.
_ROUNDINGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
_MOST_BYTES_KEPT = 200_000_000
_OPTIONS = {"ftol": 1e-13, "gtol": 1e-9, "maxcor": 20}


def minimise(monitor: Monitor, epochs: int, has_kink: bool) -> Stop:
    """Minimise the sum of the trainers' costs, and return why the run ended."""
    from scipy.optimize import Bounds, minimize  # slow to import, and only this solver needs it

    trainers, callbacks, history = monitor.trainers, monitor.callbacks, monitor.history
    vectors = [trainer.network.net.parameters for trainer in trainers]
    ends = np.cumsum([len(vector) for vector in vectors])
    stop = monitor.record([monitor.exact_cost()])
    accepted = np.concatenate(vectors)
    size = max(history.cost[0], 1e-300)  # SciPy's tolerances assume a cost near 1

    bounds = np.hstack([trainer.training.bounds for trainer in trainers])

    def assign(point: np.ndarray) -> None:
        for vector, own in zip(vectors, np.split(point, ends[:-1]), strict=True):
            vector[:] = own

    # SciPy's state cannot be saved, so a resumed run replays the saved costs and gradients.
    answers = list(callbacks.begin_run().get("answers", ()))
    known = iter(answers.copy())

    def cost_and_gradient(loss: Loss, point: np.ndarray) -> tuple[float, np.ndarray]:
        assign(point)
        if (answer := next(known, None)) is None:
            results = [_cost_and_gradient(one, loss, callbacks.n_jobs) for one in trainers]
            costs, gradients = zip(*results, strict=True)
            answer = np.concatenate([[sum(costs)], *gradients]) / size
            if callbacks.checkpointer and len(answers) * answer.nbytes < _MOST_BYTES_KEPT:
                answers.append(answer)
                callbacks.offer(lambda: {"answers": np.array(answers)})
        return answer[0], answer[1:].copy()

    def after_step(intermediate_result: Any) -> None:
        nonlocal stop
        accepted[:] = intermediate_result.x
        assign(accepted)
        callbacks.report(history.n_epochs / epochs)
        cost = intermediate_result.fun * size / len(trainers)
        if has_kink and monitor.early_stopping and not monitor.keeps_best:
            cost = monitor.exact_cost()  # costs under different roundings cannot be compared
        is_late = callbacks.seconds_left <= 0
        if stop := monitor.record([cost], stop=Stop(StopReason.TIME_LIMIT) if is_late else None):
            raise StopIteration

    # Only the steps see a rounded loss. Validation keeps the stated one.
    stated = trainers[0].loss
    rounded = [stated._replace(bends=np.full_like(stated.bends, width)) for width in _ROUNDINGS]
    try:
        for loss in rounded if has_kink else [stated]:
            if not stop and (left := epochs - history.n_epochs) > 0:
                with serial_blas():
                    minimize(
                        partial(cost_and_gradient, loss),
                        accepted.copy(),
                        method="L-BFGS-B",
                        jac=True,
                        bounds=Bounds(*bounds) if bounds.size else None,
                        callback=after_step,
                        options={"maxiter": left, "maxfun": 25 * left, **_OPTIONS},
                    )
    except BaseException as error:  # Ctrl-C, or an error in a callback
        stop = Stop(StopReason.INTERRUPTED, error)
    callbacks.offer(lambda: {"answers": np.array(answers)}, is_last=True)
    assign(accepted)
    stop = stop or Stop(StopReason.SETTLED if history.n_epochs < epochs else StopReason.FINISHED)
    if has_kink and not stop.interruption:
        history.cost[-1] = monitor.exact_cost()
    for trainer in trainers:
        trainer.optimizer.epoch += history.n_epochs
    return stop


def _cost_and_gradient(
    trainer: Trainer, loss: Loss, n_jobs: int | None
) -> tuple[float, np.ndarray]:
    net, groups, blocks = trainer.network.net, trainer.training.groups, trainer.split.blocks
    sum_over_rows = partial(_sum_over_rows, trainer.network, loss, 1 / trainer.n_rows)
    if blocks:
        of_block = partial(_sum_over_block, sum_over_rows, trainer.view, trainer.split.fold)
        summed = blocks.parts.fold(of_block, added)
        summed = summed * (trainer.n_rows / summed[-1])  # some rows may be held out
    else:
        summed = sum_over_rows(trainer.data, trainer.rows, n_jobs)
    is_free = np.repeat(groups["rate"] > 0, groups["stop"] - groups["start"])
    gradient = (summed[:-2] + penalty_gradient(net, groups)) * is_free
    return summed[-2] + penalty(net.parameters, groups), gradient


def _sum_over_block(
    sum_over_rows: Callable[..., Any], view: MemberView, fold: int, block: Block
) -> Any:
    return sum_over_rows(view.examples(block.for_kernels()), block.training_rows(fold), 1)


def _sum_over_rows(
    network: Network, loss: Loss, scale: float, data: Examples, rows: np.ndarray, n_jobs: int | None
) -> Any:
    """A vector: `scale` times the rows' summed gradient and summed loss, and then their number."""
    net, loss = network.net, loss._replace(bends=loss.bends.copy())

    def of_span(span: slice) -> np.ndarray:
        sums = np.full(len(net.parameters) + 2, float(span.stop - span.start))
        work = new_workspace(net)
        sums[-2] = scale * loss_and_gradient(net, work, loss, data, rows[span], scale, sums[:-2])
        return sums

    return sum(in_parallel(of_span, spans(len(rows), ROWS_PER_TASK), n_jobs))
