"""Gradient descent from the first epoch to the last: its schedule, and when it has settled."""

import time

import numpy as np

from .block_rounds import BlockRounds
from .referee import Referee
from .rounds import Rounds

_FIRST_CHECK = 8  # epochs; whether a run has settled is checked each time it has doubled
_BLOWN_UP = 1e12


def descend_for(referee: Referee, epochs: int, *, anneal: bool, until_settled: bool) -> None:
    """Train the referee's learners for `epochs` epochs, or until something ends the run."""
    blocks = referee.learners[0].assignment.blocks
    rounds = BlockRounds(referee, blocks, anneal) if blocks else Rounds(referee)
    if kept := referee.watch.begin_run():
        rounds.restore(kept)
    else:
        referee.record([referee.exact_cost()])
    if "is_over" not in kept:
        with rounds:
            _run_to_the_end(rounds, epochs, anneal, until_settled)
        if referee.ending not in ("time", "interrupted") and not referee.learners[0].is_full_batch:
            referee.history["cost"][-1] = referee.exact_cost()
        if rounds.hurried and referee.ending == "finished":
            referee.ending = "time"
        if not referee.interruption:
            referee.watch.offer(lambda: rounds.snapshot() | {"is_over": np.ones(1)}, is_last=True)
    for learner in referee.learners:
        learner.remember()


def _run_to_the_end(rounds: Rounds, epochs: int, anneal: bool, until_settled: bool) -> None:
    referee, watch, started = rounds.referee, rounds.referee.watch, time.monotonic()
    for learner in referee.learners:
        learner.state["ceiling"] = _BLOWN_UP * max(referee.history["cost"][0], 1)
    while (done := referee.n_epochs) < epochs:
        watch.offer(rounds.snapshot)
        if anneal and done and watch.seconds_left < np.inf:
            # Shorten the schedule, so that the rate still reaches zero in the time left.
            affordable = watch.seconds_left / ((time.monotonic() - started) / done)
            if affordable < epochs - done:
                epochs, rounds.hurried = done + max(1, int(affordable)), True
        for learner in referee.learners if anneal else ():
            learner.anneal_over(epochs, done)
        check_at = max(_FIRST_CHECK, 2 ** done.bit_length()) if until_settled else epochs
        length = 1 if referee.needs_every_epoch or anneal else min(check_at, epochs) - done
        if not rounds.run(length, epochs):
            return
        if until_settled and referee.n_epochs == check_at and _has_settled(referee):
            referee.ending = "settled"
            return


def _has_settled(referee: Referee) -> bool:
    """Whether doubling the epochs has gained next to nothing."""
    costs, n, learner = referee.history["cost"], referee.n_epochs, referee.learners[0]
    before, now = np.mean(costs[3 * n // 8 : n // 2 + 1]), np.mean(costs[7 * n // 8 :])
    if n * learner.state["n_batches"] < 200:
        return False
    tolerance = 1e-6 if learner.is_full_batch else 2e-3
    return bool(before - now <= tolerance * now or now <= 1e-20 * costs[0])
