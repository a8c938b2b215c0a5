"""Advancing learners through blocks of rows, wherever those are kept.

In a round, each learner steps through a block. On a very large table it steps through several
side by side, from the same start, and the outcomes are averaged.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .blocks import Block, Blocks
from .learner import Assignment, Learner, Memory, Snapshot, Steps
from .losses import Loss
from .network import Network
from .partitions import added
from .referee import Referee
from .rounds import Rounds

# Averaging leaves fewer steps that build on each other. An epoch keeps at least this many.
_STEPS_IN_SEQUENCE, _ROUNDS_IN_SEQUENCE = 5000, 20


@dataclass(frozen=True)
class _Turn:
    """A learner's part in a round."""

    network: Network
    snapshot: Snapshot
    steps: Steps
    loss: Loss
    seed: int
    fold: int
    n_rows: int  # in all the blocks
    number: int  # of the round, in this run
    cycle: int  # rounds over which the rate rises and falls, or 0


@dataclass(frozen=True)
class _Outcome:
    snapshot: Snapshot
    cost: float
    n_rows: int


class BlockRounds(Rounds):
    def __init__(self, referee: Referee, blocks: Blocks, anneal: bool) -> None:
        super().__init__(referee)
        self.blocks, self.anneal = blocks, anneal
        self.n_done = 0  # rounds of this epoch
        self.totals = np.zeros((len(self.learners), 2))  # each one's summed cost in them, and rows

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {
            "rounds": np.array([self.n_done]),
            "totals": self.totals.copy(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.n_done, self.totals[:] = int(snapshot["rounds"][0]), snapshot["totals"]

    def advance(self, costs: np.ndarray, epochs: int) -> list[np.ndarray]:
        """Train for one epoch."""
        referee, rounds = self.referee, self._rounds()
        try:
            while self.n_done < len(rounds) and not self._has_blown_up():
                if referee.watch.seconds_left <= 0 and self.n_done:
                    return []
                referee.watch.offer(self.snapshot)
                number = referee.n_epochs * len(rounds) + self.n_done
                self._play(rounds[self.n_done], number, epochs * len(rounds) * self.anneal)
                self.n_done += 1
                self.report_progress(epochs, self.n_done / len(rounds))
        except KeyboardInterrupt as interruption:
            referee.ending, referee.interruption = "interrupted", interruption
            return []
        costs[:, 0] = self.totals[:, 0] / self.totals[:, 1]
        self.n_done, self.totals[:] = 0, 0
        for learner in self.learners:
            learner.state["epoch"] += 1
        return []

    def _rounds(self) -> list[np.ndarray]:
        """This epoch's blocks, round by round. The workers have no say in it."""
        learner, n_blocks = self.learners[0], len(self.blocks.parts)
        n_steps, order = int(learner.state["n_batches"]), np.arange(n_blocks)
        if not self.blocks.are_mixed:
            return np.array_split(order, min(n_blocks, n_steps))
        width = max(1, min(n_steps // _STEPS_IN_SEQUENCE, n_blocks // _ROUNDS_IN_SEQUENCE))
        np.random.default_rng([learner.memory.seed, learner.epoch]).shuffle(order)
        # A batch may span blocks. Averaging their steps is exact for descent, and near for Adam.
        return np.array_split(order, min(n_blocks // width, n_steps))

    def _play(self, chosen: np.ndarray, number: int, cycle: int) -> None:
        turns = [
            partial(_take_turn, self._turn_of(self.learners[index], number, cycle))
            for index in self.largest_first
        ]
        outcomes = self.blocks.parts.take(chosen).fold_each(turns, _averaged)
        for index, outcome in zip(self.largest_first, outcomes, strict=True):
            learner, epoch = self.learners[index], self.learners[index].epoch
            learner.restore(outcome.snapshot)
            learner.state["epoch"] = epoch
            self.totals[index] += outcome.cost * outcome.n_rows, outcome.n_rows

    def _has_blown_up(self) -> bool:
        costs, rows = self.totals.sum(axis=0)
        return not costs <= self.learners[0].state["ceiling"] * rows

    def _turn_of(self, learner: Learner, number: int, cycle: int) -> _Turn:
        own = learner.network, learner.snapshot(), learner.steps, learner.loss
        seed = learner.memory.seed + (self.n_done << 32)
        return _Turn(*own, seed, learner.assignment.fold, learner.n_rows, number, cycle)


def _take_turn(turn: _Turn, block: Block) -> _Outcome:
    rows, steps = block.training_rows(turn.fold), turn.steps
    if not len(rows):
        return _Outcome(turn.snapshot, 0.0, 0)
    if steps.n_batches:
        steps = replace(steps, n_batches=max(1, round(steps.n_batches * len(rows) / turn.n_rows)))
    loss = turn.loss._replace(bends=turn.loss.bends.copy())
    assignment = Assignment(block.for_kernels(), rows, rows[:0])
    learner = Learner(turn.network.copy(), Memory(turn.seed), steps, loss, assignment)
    learner.restore(turn.snapshot)
    learner.anneal_over(turn.cycle, done=turn.number)
    cost = np.zeros(1)
    learner.jobs(cost, 1)[0]()
    return _Outcome(learner.snapshot(), float(cost[0]), len(rows))


def _averaged(outcomes: list[_Outcome]) -> _Outcome:
    if not (n_rows := sum(one.n_rows for one in outcomes)):
        return outcomes[0]
    with np.errstate(all="ignore"):  # a diverging run is reported later
        snapshot = {
            name: added([one.n_rows / n_rows * one.snapshot[name] for one in outcomes])
            for name in outcomes[0].snapshot
        }
    return _Outcome(snapshot, sum(one.n_rows / n_rows * one.cost for one in outcomes), n_rows)
