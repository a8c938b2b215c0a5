"""Advancing trainers through blocks of rows, wherever those are kept.

In a round, each trainer steps through a block. On a very large table it steps through several
side by side, from the same start, and the outcomes are averaged.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from neurofit.engine.nn.losses import Loss
from neurofit.engine.nn.network import Network
from neurofit.engine.parallel.partitions import added

from .blocks import Block, Blocks
from .monitor import Monitor
from .thread_runner import Rounds
from .trainer import OptimizerConfig, OptimizerState, Snapshot, Trainer, TrainValidationSplit

# Averaging leaves fewer steps that build on each other. An epoch keeps at least this many.
_STEPS_IN_SEQUENCE, _ROUNDS_IN_SEQUENCE = 5000, 20


@dataclass(frozen=True)
class _Turn:
    """A trainer's part in a round."""

    network: Network
    snapshot: Snapshot
    steps: OptimizerConfig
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
    def __init__(self, monitor: Monitor, blocks: Blocks, anneal: bool) -> None:
        super().__init__(monitor)
        self.blocks, self.anneal = blocks, anneal
        self.n_done = 0  # rounds of this epoch
        self.totals = np.zeros((len(self.trainers), 2))  # each one's summed cost in them, and rows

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
        monitor, rounds = self.monitor, self._rounds()
        try:
            while self.n_done < len(rounds) and not self._has_blown_up():
                if monitor.callbacks.seconds_left <= 0 and self.n_done:
                    return []
                monitor.callbacks.offer(self.snapshot)
                number = monitor.n_epochs * len(rounds) + self.n_done
                self._play(rounds[self.n_done], number, epochs * len(rounds) * self.anneal)
                self.n_done += 1
                self.report_progress(epochs, self.n_done / len(rounds))
        except KeyboardInterrupt as interruption:
            monitor.ending, monitor.interruption = "interrupted", interruption
            return []
        costs[:, 0] = self.totals[:, 0] / self.totals[:, 1]
        self.n_done, self.totals[:] = 0, 0
        for trainer in self.trainers:
            trainer.state["epoch"] += 1
        return []

    def _rounds(self) -> list[np.ndarray]:
        """This epoch's blocks, round by round. The workers have no say in it."""
        trainer, n_blocks = self.trainers[0], len(self.blocks.parts)
        n_steps, order = int(trainer.state["n_batches"]), np.arange(n_blocks)
        if not self.blocks.are_mixed:
            return np.array_split(order, min(n_blocks, n_steps))
        width = max(1, min(n_steps // _STEPS_IN_SEQUENCE, n_blocks // _ROUNDS_IN_SEQUENCE))
        np.random.default_rng([trainer.memory.seed, trainer.epoch]).shuffle(order)
        # A batch may span blocks. Averaging their steps is exact for descent, and near for Adam.
        return np.array_split(order, min(n_blocks // width, n_steps))

    def _play(self, chosen: np.ndarray, number: int, cycle: int) -> None:
        turns = [
            partial(_take_turn, self._turn_of(self.trainers[index], number, cycle))
            for index in self.largest_first
        ]
        outcomes = self.blocks.parts.take(chosen).fold_each(turns, _averaged)
        for index, outcome in zip(self.largest_first, outcomes, strict=True):
            trainer, epoch = self.trainers[index], self.trainers[index].epoch
            trainer.restore(outcome.snapshot)
            trainer.state["epoch"] = epoch
            self.totals[index] += outcome.cost * outcome.n_rows, outcome.n_rows

    def _has_blown_up(self) -> bool:
        costs, rows = self.totals.sum(axis=0)
        return not costs <= self.trainers[0].state["ceiling"] * rows

    def _turn_of(self, trainer: Trainer, number: int, cycle: int) -> _Turn:
        own = trainer.network, trainer.snapshot(), trainer.steps, trainer.loss
        seed = trainer.memory.seed + (self.n_done << 32)
        return _Turn(*own, seed, trainer.split.fold, trainer.n_rows, number, cycle)


def _take_turn(turn: _Turn, block: Block) -> _Outcome:
    rows, steps = block.training_rows(turn.fold), turn.steps
    if not len(rows):
        return _Outcome(turn.snapshot, 0.0, 0)
    if steps.n_batches:
        steps = replace(steps, n_batches=max(1, round(steps.n_batches * len(rows) / turn.n_rows)))
    loss = turn.loss._replace(bends=turn.loss.bends.copy())
    split = TrainValidationSplit(block.for_kernels(), rows, rows[:0])
    trainer = Trainer(turn.network.copy(), OptimizerState(turn.seed), steps, loss, split)
    trainer.restore(turn.snapshot)
    trainer.anneal_over(turn.cycle, done=turn.number)
    cost = np.zeros(1)
    trainer.jobs(cost, 1)[0]()
    return _Outcome(trainer.snapshot(), float(cost[0]), len(rows))


def _averaged(outcomes: list[_Outcome]) -> _Outcome:
    if not (n_rows := sum(one.n_rows for one in outcomes)):
        return outcomes[0]
    with np.errstate(all="ignore"):  # a diverging run is reported later
        snapshot = {
            name: added([one.n_rows / n_rows * one.snapshot[name] for one in outcomes])
            for name in outcomes[0].snapshot
        }
    return _Outcome(snapshot, sum(one.n_rows / n_rows * one.cost for one in outcomes), n_rows)
