"""Who follows a run, and what limits it."""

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
    shares: np.ndarray  # of each network in the best blend so far


class Checkpointer(Protocol):
    """Where runs leave their state, so that a process that repeats them can catch up."""

    def begin_run(self) -> Snapshot:
        """The last that was kept of the run that starts now; empty if it is new."""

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

    def between(self, start: float, stop: float) -> Self:
        """The callbacks for a stage that takes the progress from `start` to `stop`."""
        if (tell := self.on_progress) is None:
            return self
        return replace(self, on_progress=lambda share: tell(start + share * (stop - start)))

    def begin_run(self) -> Snapshot:
        return self.checkpointer.begin_run() if self.checkpointer else {}

    def offer(self, snapshot: Callable[[], Snapshot], is_last: bool = False) -> None:
        if self.checkpointer:
            self.checkpointer.offer(snapshot, is_last)
