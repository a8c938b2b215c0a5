"""What the training loop asks of whatever runs the epochs: threads, or blocks of a large table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .monitor import Stop
from .trainer import Snapshot, Trainer


class Epochs(NamedTuple):
    """The next `length` epochs of a run of `total`, of which some are `done`."""

    done: int
    length: int
    total: int


class EpochResults(NamedTuple):
    costs: np.ndarray  # trainers × epochs: each epoch's running mean
    outputs: list[np.ndarray]  # each trainer's validation outputs, if they were computed
    stop: Stop | None  # if the epochs were cut short


class Runner(Protocol):
    runs_several_epochs: bool  # whether `advance` takes more than one at a time

    def advance(self, epochs: Epochs, checkpoint: Callable[[], None]) -> EpochResults:
        """Train every member. `checkpoint` may be called wherever `snapshot` is complete."""

    def snapshot(self) -> Snapshot:
        """Its progress within an epoch."""

    def restore(self, snapshot: Snapshot) -> None: ...

    def close(self) -> None: ...


def largest_first(trainers: Sequence[Trainer]) -> list[int]:
    """The order in which to start them, so that no thread is left with a large one at the end."""
    sizes = [len(trainer.network.net.parameters) for trainer in trainers]
    return np.argsort(sizes, kind="stable")[::-1].tolist()
