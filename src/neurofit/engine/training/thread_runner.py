"""Advancing trainers on threads, while Python stays free to hear Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self

import numpy as np

from neurofit.engine.parallel.threads import thread_count

from .monitor import Monitor
from .trainer import Snapshot

_POLL_SECONDS = 0.1


class Rounds:
    """Advances all of a monitor's trainers by some epochs at a time."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.trainers = monitor, monitor.trainers
        self.n_threads = thread_count(monitor.callbacks.n_jobs)
        self.pool = ThreadPoolExecutor(self.n_threads)
        self.hurried = False
        # The largest go first, so that no thread is left with a long job at the end.
        sizes = [len(trainer.network.net.parameters) for trainer in self.trainers]
        self.largest_first = np.argsort(sizes, kind="stable")[::-1].tolist()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        self._halt()
        self.pool.shutdown()
        if error is not None:  # Ctrl-C, or a callback's error: kept until the model is safe
            self.monitor.ending, self.monitor.interruption = "interrupted", error
        return True

    def run(self, length: int, epochs: int) -> bool:
        """Run `length` of the `epochs` and report them. Returns whether the run should go on."""
        monitor, trainers = self.monitor, self.trainers
        start, costs = trainers[0].epoch, np.zeros((len(trainers), length))
        outputs = self.advance(costs, epochs)
        if monitor.callbacks.seconds_left <= 0 and monitor.ending == "finished":
            monitor.ending = "time"

        running = costs.mean(axis=0)[: min(trainer.epoch for trainer in trainers) - start].tolist()
        is_whole = len(running) == length
        if trainers[0].is_full_batch:  # a step's running cost is the exact cost before that step
            running = [*running[1:], monitor.exact_cost()]
        elif not running:  # halted in its first epoch
            running = monitor.history["cost"][-1:]
        going = monitor.record(running, outputs)
        return going and is_whole and running[-1] < trainers[0].state["ceiling"]

    def snapshot(self) -> Snapshot:
        """All that is needed to go on from here."""
        return self.monitor.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self.monitor.restore(snapshot)

    def advance(self, costs: np.ndarray, epochs: int) -> list[np.ndarray]:
        """Train, and fill in each trainer's `costs`. Returns any validation outputs at hand."""
        trainers, queue, outputs = self.trainers, iter(self.largest_first), {}

        def take_turns() -> None:
            for index in queue:
                trainers[index].jobs(costs[index], 1)[0]()
                if self.monitor.validates:
                    outputs[index] = trainers[index].validation_outputs()

        if trainers[0].n_shards > 1:
            self._wait_for(trainers[0].jobs(costs[0], self.n_threads), epochs)
        else:
            self._wait_for([take_turns] * min(self.n_threads, len(trainers)), epochs)
        return [outputs[index] for index in sorted(outputs)]

    def report_progress(self, epochs: int, share_of_epoch: float = 0.0) -> None:
        if on_progress := self.monitor.callbacks.on_progress:
            epoch = sum(trainer.epoch for trainer in self.trainers) / len(self.trainers)
            on_progress((epoch + share_of_epoch - self.monitor.first_epoch) / epochs)

    def _wait_for(self, jobs: list[Callable[[], None]], epochs: int) -> None:
        monitor, callbacks = self.monitor, self.monitor.callbacks
        futures = []
        try:
            futures += [self.pool.submit(job) for job in jobs]
            while wait(futures, max(1e-3, min(_POLL_SECONDS, callbacks.seconds_left))).not_done:
                self.report_progress(epochs)
                if callbacks.seconds_left <= 0:
                    monitor.ending = "time"
                    self._halt()
        except KeyboardInterrupt as interruption:
            monitor.ending, monitor.interruption = "interrupted", interruption
            self._halt()
        for future in futures:
            future.result()
        self.report_progress(epochs)

    def _halt(self) -> None:
        for trainer in self.trainers:
            trainer.halt()
