"""What follows a run from outside: callbacks, progress, checkpoints and the time limit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from neurofit.engine.nn.network import Network
from neurofit.engine.parallel.partitions import OnProgress

from .trainer import Snapshot


@dataclass(frozen=True)
class Epoch:
    """What a callback is told after each epoch. The networks are live: copy them to keep them."""

    epoch: int
    cost: float
    validation_mse: float | None
    networks: Sequence[Network]
    shares: np.ndarray  # of each network in the best ensemble so far


class Checkpointer(Protocol):
    """Where runs save their state, so that a later process can resume them."""

    def begin_run(self) -> Snapshot:
        """The saved state of the run that starts now; empty if there is none."""

    def offer(self, snapshot: Callable[[], Snapshot], is_last: bool = False) -> None:
        """The run could go on from here. `snapshot` is called only if it is time to save."""


@dataclass(frozen=True)
class Callbacks:
    callback: Callable[[Epoch], object] | None = None
    observer: Callable[[Epoch], None] | None = None  # also sees the start, and cannot stop the run
    on_progress: OnProgress = None  # told the share that is done
    checkpointer: Checkpointer | None = None
    deadline: float = np.inf  # on the clock of time.monotonic
    n_jobs: int | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def are_listening(self) -> bool:
        return bool(self.callback or self.observer or self.checkpointer)

    def observe(self, epoch: Epoch) -> None:
        if self.observer:
            self.observer(epoch)

    def asks_to_stop(self, epoch: Epoch) -> bool:
        """Only True stops a run, so that a callback may return whatever its last call gave."""
        answer = self.callback(epoch) if self.callback else None
        return isinstance(answer, bool | np.bool_) and bool(answer)

    def report(self, done: float) -> None:
        if self.on_progress:
            self.on_progress(done)

    def between(self, start: float, stop: float) -> Self:
        """The same, for a stage that takes the progress from `start` to `stop`."""
        if (tell := self.on_progress) is None:
            return self
        return replace(self, on_progress=lambda share: tell(start + share * (stop - start)))

    def begin_run(self) -> Snapshot:
        return self.checkpointer.begin_run() if self.checkpointer else {}

    def offer(self, snapshot: Callable[[], Snapshot], is_last: bool = False) -> None:
        if self.checkpointer:
            self.checkpointer.offer(snapshot, is_last)
