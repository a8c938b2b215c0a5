"""The training loop: epochs of gradient descent, until there is a reason to stop."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from .block_runner import BlockRunner
from .monitor import Monitor, Stop, StopReason
from .runner import Epochs, Runner
from .thread_runner import ThreadRunner
from .trainer import Snapshot

_FIRST_CHECK = 8  # epochs; whether a run has settled is checked each time it has doubled
_BLOWN_UP = 1e12  # times the first cost


@dataclass(frozen=True)
class Schedule:
    epochs: int
    anneals: bool  # whether the rate rises and then falls to zero
    until_settled: bool  # whether to end once more epochs gain next to nothing


def train(monitor: Monitor, schedule: Schedule) -> Stop:
    """Train the monitor's trainers, from a checkpoint if there is one, and return why it ended."""
    trainers, callbacks = monitor.trainers, monitor.callbacks
    runner: Runner = (
        BlockRunner(trainers, callbacks, blocks, schedule.anneals)
        if (blocks := trainers[0].split.blocks)
        else ThreadRunner(trainers, callbacks)
    )

    def snapshot() -> Snapshot:
        return monitor.snapshot() | runner.snapshot()

    if saved := callbacks.begin_run():
        monitor.restore(saved)
        runner.restore(saved)
    else:
        monitor.record([monitor.exact_cost()])
    if "stop" in saved:
        stop = Stop(StopReason(saved["stop"].item()))
    else:
        try:
            with closing(runner):
                stop = _run_epochs(monitor, runner, schedule, lambda: callbacks.offer(snapshot))
        except BaseException as error:  # Ctrl-C, or an error in a callback
            stop = Stop(StopReason.INTERRUPTED, error)
        if not stop.interruption:
            if callbacks.seconds_left > 0 and not trainers[0].is_full_batch:
                monitor.history.cost[-1] = monitor.exact_cost()
            ending = {"stop": np.array([stop.reason.value])}
            callbacks.offer(lambda: snapshot() | ending, is_last=True)
    for trainer in trainers:
        trainer.store_counts()
    return stop


def _run_epochs(
    monitor: Monitor, runner: Runner, schedule: Schedule, checkpoint: Callable[[], None]
) -> Stop:
    trainers, history, callbacks = monitor.trainers, monitor.history, monitor.callbacks
    total, started = schedule.epochs, time.monotonic()
    ceiling = _BLOWN_UP * max(history.cost[0], 1)
    for trainer in trainers:
        trainer.state["ceiling"] = ceiling
    is_stepwise = monitor.needs_every_epoch or schedule.anneals or not runner.runs_several_epochs

    while (done := history.n_epochs) < total:
        checkpoint()
        if schedule.anneals:
            total = _affordable(total, done, time.monotonic() - started, callbacks.seconds_left)
            for trainer in trainers:
                trainer.anneal_over(total, done)
        check_at = max(_FIRST_CHECK, 2 ** done.bit_length()) if schedule.until_settled else total
        length = 1 if is_stepwise else min(check_at, total) - done

        costs, outputs, stop = runner.advance(Epochs(done, length, total), checkpoint)

        if not stop and callbacks.seconds_left <= 0:
            stop = Stop(StopReason.TIME_LIMIT)
        n_run = min(trainer.epoch for trainer in trainers) - monitor.last_epoch
        if stop := monitor.record(_epoch_costs(monitor, costs[:, :n_run]), outputs, stop):
            return stop
        if n_run < length or not history.cost[-1] < ceiling:
            return Stop(StopReason.BLOWN_UP)
        is_due = schedule.until_settled and history.n_epochs == check_at
        if is_due and history.has_settled(int(trainers[0].state["n_batches"])):
            return Stop(StopReason.SETTLED)
    return Stop(StopReason.FINISHED if total == schedule.epochs else StopReason.TIME_LIMIT)


def _affordable(total: int, done: int, seconds_used: float, seconds_left: float) -> int:
    """The epochs in all, cut so that the rate still reaches zero within the time limit."""
    if not done or seconds_left == np.inf:
        return total
    return min(total, done + max(1, int(seconds_left * done / seconds_used)))


def _epoch_costs(monitor: Monitor, running_means: np.ndarray) -> list[float]:
    """What the history notes for the epochs just run; one entry, if none was completed."""
    costs = running_means.mean(axis=0).tolist()
    if monitor.trainers[0].is_full_batch:  # a step's running cost is the exact cost before it
        return [*costs[1:], monitor.exact_cost()]
    return costs or monitor.history.cost[-1:]
