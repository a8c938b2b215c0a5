"""Gradient descent from the first epoch to the last: its schedule, and when it has settled."""

import time

import numpy as np

from .block_runner import BlockRounds
from .monitor import Monitor
from .thread_runner import Rounds

_FIRST_CHECK = 8  # epochs; whether a run has settled is checked each time it has doubled
_BLOWN_UP = 1e12


def descend_for(monitor: Monitor, epochs: int, *, anneal: bool, until_settled: bool) -> None:
    """Train the monitor's trainers for `epochs` epochs, or until something ends the run."""
    blocks = monitor.trainers[0].split.blocks
    rounds = BlockRounds(monitor, blocks, anneal) if blocks else Rounds(monitor)
    if kept := monitor.callbacks.begin_run():
        rounds.restore(kept)
    else:
        monitor.record([monitor.exact_cost()])
    if "is_over" not in kept:
        with rounds:
            _run_to_the_end(rounds, epochs, anneal, until_settled)
        if monitor.ending not in ("time", "interrupted") and not monitor.trainers[0].is_full_batch:
            monitor.history["cost"][-1] = monitor.exact_cost()
        if rounds.hurried and monitor.ending == "finished":
            monitor.ending = "time"
        if not monitor.interruption:
            monitor.callbacks.offer(
                lambda: rounds.snapshot() | {"is_over": np.ones(1)}, is_last=True
            )
    for trainer in monitor.trainers:
        trainer.remember()


def _run_to_the_end(rounds: Rounds, epochs: int, anneal: bool, until_settled: bool) -> None:
    monitor, callbacks, started = rounds.monitor, rounds.monitor.callbacks, time.monotonic()
    for trainer in monitor.trainers:
        trainer.state["ceiling"] = _BLOWN_UP * max(monitor.history["cost"][0], 1)
    while (done := monitor.n_epochs) < epochs:
        callbacks.offer(rounds.snapshot)
        if anneal and done and callbacks.seconds_left < np.inf:
            # Shorten the schedule, so that the rate still reaches zero in the time left.
            affordable = callbacks.seconds_left / ((time.monotonic() - started) / done)
            if affordable < epochs - done:
                epochs, rounds.hurried = done + max(1, int(affordable)), True
        for trainer in monitor.trainers if anneal else ():
            trainer.anneal_over(epochs, done)
        check_at = max(_FIRST_CHECK, 2 ** done.bit_length()) if until_settled else epochs
        length = 1 if monitor.needs_every_epoch or anneal else min(check_at, epochs) - done
        if not rounds.run(length, epochs):
            return
        if until_settled and monitor.n_epochs == check_at and _has_settled(monitor):
            monitor.ending = "settled"
            return


def _has_settled(monitor: Monitor) -> bool:
    """Whether doubling the epochs has gained next to nothing."""
    costs, n, trainer = monitor.history["cost"], monitor.n_epochs, monitor.trainers[0]
    before, now = np.mean(costs[3 * n // 8 : n // 2 + 1]), np.mean(costs[7 * n // 8 :])
    if n * trainer.state["n_batches"] < 200:
        return False
    tolerance = 1e-6 if trainer.is_full_batch else 2e-3
    return bool(before - now <= tolerance * now or now <= 1e-20 * costs[0])
