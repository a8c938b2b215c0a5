"""L-BFGS, from SciPy, on the engine's own cost and gradient."""

from functools import partial
from typing import Any

import numpy as np

from neurofit.engine.nn.layout import new_workspace
from neurofit.engine.nn.losses import ABSOLUTE, QUANTILE, Loss
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.optimizers import penalty, penalty_gradient
from neurofit.engine.nn.passes import Examples, loss_and_gradient
from neurofit.engine.parallel.partitions import added
from neurofit.engine.parallel.threads import in_parallel, serial_blas, spans

from .blocks import Block
from .monitor import Monitor
from .trainer import ROWS_PER_TASK, Trainer

# L-BFGS stalls at a kink, so the kink starts out rounded and is sharpened in stages.
_ROUNDINGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
_MOST_BYTES_KEPT = 200_000_000
_OPTIONS = {"ftol": 1e-13, "gtol": 1e-9, "maxcor": 20}


def minimise(monitor: Monitor, iterations: int) -> None:
    """Train the monitor's trainers as one problem: the sum of their costs."""
    from scipy.optimize import minimize  # slow to import, and only this solver needs it

    trainers, callbacks = monitor.trainers, monitor.callbacks
    vectors = [trainer.network.net.parameters for trainer in trainers]
    ends = np.cumsum([len(vector) for vector in vectors])
    monitor.record([monitor.exact_cost()])
    accepted = np.concatenate(vectors)
    size = max(monitor.history["cost"][0], 1e-300)  # SciPy's tolerances assume a cost near 1

    def assign(point: np.ndarray) -> None:
        for vector, part in zip(vectors, np.split(point, ends[:-1]), strict=True):
            vector[:] = part

    # SciPy's state cannot be saved, but the same answers lead it to the same place again.
    answers = list(callbacks.begin_run().get("answers", ()))
    known = iter(answers.copy())

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        assign(point)
        if (answer := next(known, None)) is None:
            costs, gradients = zip(
                *(_cost_and_gradient(one, callbacks.n_jobs) for one in trainers), strict=True
            )
            answer = np.concatenate([[sum(costs)], *gradients]) / size
            if callbacks.checkpointer and len(answers) * answer.nbytes < _MOST_BYTES_KEPT:
                answers.append(answer)
                callbacks.offer(lambda: {"answers": np.array(answers)})
        return answer[0], answer[1:].copy()

    def after_step(intermediate_result: Any) -> None:
        accepted[:] = intermediate_result.x
        assign(accepted)
        if callbacks.on_progress:
            callbacks.on_progress(monitor.n_epochs / iterations)
        if callbacks.seconds_left <= 0:
            monitor.ending = "time"
        if not monitor.record([intermediate_result.fun * size / len(trainers)]):
            raise StopIteration

    bends = trainers[0].loss.bends
    stated_bends = bends.copy()
    has_kink = trainers[0].loss.kind in (ABSOLUTE, QUANTILE)
    try:
        for rounding in _ROUNDINGS if has_kink else (stated_bends,):
            if monitor.ending == "finished" and (left := iterations - monitor.n_epochs) > 0:
                bends[:] = rounding
                limits = {"maxiter": left, "maxfun": 25 * left, **_OPTIONS}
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
        monitor.ending, monitor.interruption = "interrupted", interruption
    callbacks.offer(lambda: {"answers": np.array(answers)}, is_last=True)
    assign(accepted)
    bends[:] = stated_bends
    if monitor.ending == "finished" and monitor.n_epochs < iterations:
        monitor.ending = "settled"
    if has_kink and monitor.ending != "interrupted":
        monitor.history["cost"][-1] = monitor.exact_cost()
    for trainer in trainers:
        trainer.memory.epoch += monitor.n_epochs


def _cost_and_gradient(trainer: Trainer, n_jobs: int | None) -> tuple[float, np.ndarray]:
    net, groups, blocks = trainer.network.net, trainer.training.groups, trainer.split.blocks
    summing = trainer.network, trainer.loss, 1 / trainer.n_rows
    if blocks:
        of_block = partial(_sum_over_block, *summing, trainer.split.fold)
        summed = blocks.parts.fold(of_block, added)
        summed = summed * (trainer.n_rows / summed[-1])  # some rows may be held out
    else:
        summed = _sum_over_rows(*summing, trainer.data, trainer.rows, n_jobs)
    is_free = np.repeat(groups["rate"] > 0, groups["stop"] - groups["start"])
    gradient = (summed[:-2] + penalty_gradient(net, groups)) * is_free
    return summed[-2] + penalty(net.parameters, groups), gradient


def _sum_over_block(network: Network, loss: Loss, share: float, fold: int, block: Block) -> Any:
    return _sum_over_rows(network, loss, share, block.for_kernels(), block.training_rows(fold), 1)


def _sum_over_rows(
    network: Network, loss: Loss, share: float, data: Examples, rows: np.ndarray, n_jobs: int | None
) -> Any:
    """A vector: `share` times the rows' summed gradient and summed loss, and then their number."""
    net, loss = network.net, loss._replace(bends=loss.bends.copy())

    def of_span(span: slice) -> np.ndarray:
        sums = np.full(len(net.parameters) + 2, float(span.stop - span.start))
        work = new_workspace(net)
        sums[-2] = share * loss_and_gradient(net, work, loss, data, rows[span], share, sums[:-2])
        return sums

    return sum(in_parallel(of_span, spans(len(rows), ROWS_PER_TASK), n_jobs))
