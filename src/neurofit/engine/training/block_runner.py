"""Running epochs over blocks of rows, wherever those are kept.

In a round, each member steps through a block. On a very large table it steps through several
side by side, from the same start, and the outcomes are averaged (local SGD).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from neurofit.engine.nn.network import Network
from neurofit.engine.nn.objective import Loss
from neurofit.engine.parallel.partitions import added

from .blocks import Block, Blocks
from .callbacks import Callbacks
from .member_view import MemberView
from .monitor import Stop, StopReason
from .runner import EpochResults, Epochs, largest_first
from .trainer import OptimizerConfig, OptimizerState, Snapshot, Trainer, TrainValidationSplit

# Averaging leaves fewer steps that build on each other. An epoch keeps at least this many.
_STEPS_IN_SEQUENCE, _ROUNDS_IN_SEQUENCE = 5000, 20


@dataclass(frozen=True)
class _Task:
    """All that a worker needs to train one member on one block."""

    network: Network
    snapshot: Snapshot
    config: OptimizerConfig
    loss: Loss
    view: MemberView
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


class BlockRunner:
    runs_several_epochs = False

    def __init__(
        self, trainers: Sequence[Trainer], callbacks: Callbacks, blocks: Blocks, anneals: bool
    ) -> None:
        self.trainers = trainers
        self.callbacks = callbacks
        self.order = largest_first(trainers)
        self.blocks, self.anneals = blocks, anneals
        self.n_done = 0  # rounds of this epoch
        self.totals = np.zeros((len(trainers), 2))  # each one's summed cost in them, and its rows

    def advance(self, epochs: Epochs, checkpoint: Callable[[], None]) -> EpochResults:
        rounds = self._rounds()
        no_costs = np.zeros((len(self.trainers), 0))
        cycle = epochs.total * len(rounds) if self.anneals else 0
        try:
            while self.n_done < len(rounds) and not self._has_blown_up():
                if self.callbacks.seconds_left <= 0 and self.n_done:
                    return EpochResults(no_costs, [], Stop(StopReason.TIME_LIMIT))
                checkpoint()
                self._run_round(rounds[self.n_done], epochs.done * len(rounds) + self.n_done, cycle)
                self.n_done += 1
                self.callbacks.report((epochs.done + self.n_done / len(rounds)) / epochs.total)
        except KeyboardInterrupt as interruption:
            return EpochResults(no_costs, [], Stop(StopReason.INTERRUPTED, interruption))
        costs = self.totals[:, :1] / self.totals[:, 1:]
        self.n_done, self.totals[:] = 0, 0
        for trainer in self.trainers:
            trainer.state["epoch"] += 1
        return EpochResults(costs, [], None)

    def snapshot(self) -> Snapshot:
        return {"rounds": np.array([self.n_done]), "totals": self.totals.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self.n_done = int(snapshot["rounds"][0])
        self.totals[:] = snapshot["totals"]

    def close(self) -> None:
        pass

    def _rounds(self) -> list[np.ndarray]:
        """This epoch's blocks, round by round. They do not depend on the number of workers."""
        trainer, n_blocks = self.trainers[0], len(self.blocks.parts)
        n_steps = int(trainer.state["n_batches"])
        order = np.arange(n_blocks)
        if not self.blocks.are_mixed:
            return np.array_split(order, min(n_blocks, n_steps))
        width = max(1, min(n_steps // _STEPS_IN_SEQUENCE, n_blocks // _ROUNDS_IN_SEQUENCE))
        np.random.default_rng([trainer.optimizer.seed, trainer.epoch]).shuffle(order)
        # A batch may span blocks. Averaging their steps is exact for SGD, and close for Adam.
        return np.array_split(order, min(n_blocks // width, n_steps))

    def _run_round(self, chosen: np.ndarray, number: int, cycle: int) -> None:
        active = [index for index in self.order if not self.trainers[index].is_retired]
        for index, trainer in enumerate(self.trainers):
            if trainer.is_retired:
                self.totals[index] = trainer.last_results[0], 1
        tasks = [
            partial(_train_on_block, self._task_of(self.trainers[index], number, cycle))
            for index in active
        ]
        outcomes = self.blocks.parts.take(chosen).fold_each(tasks, _averaged) if tasks else []
        for index, outcome in zip(active, outcomes, strict=True):
            trainer, epoch = self.trainers[index], self.trainers[index].epoch
            trainer.restore(outcome.snapshot)
            trainer.state["epoch"] = epoch
            self.totals[index] += outcome.cost * outcome.n_rows, outcome.n_rows

    def _has_blown_up(self) -> bool:
        costs, rows = self.totals.sum(axis=0)
        return not costs <= self.trainers[0].state["ceiling"] * rows

    def _task_of(self, trainer: Trainer, number: int, cycle: int) -> _Task:
        own = trainer.network, trainer.snapshot(), trainer.config, trainer.loss, trainer.view
        seed = trainer.optimizer.seed + (self.n_done << 32)
        return _Task(*own, seed, trainer.split.fold, trainer.n_rows, number, cycle)


def _train_on_block(task: _Task, block: Block) -> _Outcome:
    rows, config = block.training_rows(task.fold), task.config
    if not len(rows):
        return _Outcome(task.snapshot, 0.0, 0)
    if config.n_batches:
        config = replace(
            config, n_batches=max(1, round(config.n_batches * len(rows) / task.n_rows))
        )
    loss = task.loss._replace(bends=task.loss.bends.copy())  # a copy is never read-only
    split = TrainValidationSplit(block.for_kernels(), rows, rows[:0])
    trainer = Trainer(
        task.network.copy(), OptimizerState(task.seed), config, loss, split, task.view
    )
    trainer.restore(task.snapshot)
    trainer.anneal_over(task.cycle, done=task.number)
    cost = np.zeros(1)
    (run_epoch,) = trainer.jobs(cost, 1)
    run_epoch()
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
