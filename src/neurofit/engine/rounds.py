"""Advancing learners on threads, while Python stays free to hear Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self

import numpy as np

from .learner import Snapshot
from .referee import Referee
from .threads import thread_count

_POLL_SECONDS = 0.1


class Rounds:
    """Advances all of a referee's learners by some epochs at a time."""

    def __init__(self, referee: Referee) -> None:
        self.referee, self.learners = referee, referee.learners
        self.n_threads = thread_count(referee.watch.n_jobs)
        self.pool = ThreadPoolExecutor(self.n_threads)
        self.hurried = False
        # The largest go first, so that no thread is left with a long job at the end.
        sizes = [len(learner.network.net.parameters) for learner in self.learners]
        self.largest_first = np.argsort(sizes, kind="stable")[::-1].tolist()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        self._halt()
        self.pool.shutdown()
        if error is not None:  # Ctrl-C, or a callback's error: kept until the model is safe
            self.referee.ending, self.referee.interruption = "interrupted", error
        return True

    def run(self, length: int, epochs: int) -> bool:
        """Run `length` of the `epochs` and report them. Returns whether the run should go on."""
        referee, learners = self.referee, self.learners
        start, costs = learners[0].epoch, np.zeros((len(learners), length))
        outputs = self.advance(costs, epochs)
        if referee.watch.seconds_left <= 0 and referee.ending == "finished":
            referee.ending = "time"

        running = costs.mean(axis=0)[: min(learner.epoch for learner in learners) - start].tolist()
        is_whole = len(running) == length
        if learners[0].is_full_batch:  # a step's running cost is the exact cost before that step
            running = [*running[1:], referee.exact_cost()]
        elif not running:  # halted in its first epoch
            running = referee.history["cost"][-1:]
        going = referee.record(running, outputs)
        return going and is_whole and running[-1] < learners[0].state["ceiling"]

    def snapshot(self) -> Snapshot:
        """All that is needed to go on from here."""
        return self.referee.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self.referee.restore(snapshot)

    def advance(self, costs: np.ndarray, epochs: int) -> list[np.ndarray]:
        """Train, and fill in each learner's `costs`. Returns any validation outputs at hand."""
        learners, queue, outputs = self.learners, iter(self.largest_first), {}

        def take_turns() -> None:
            for index in queue:
                learners[index].jobs(costs[index], 1)[0]()
                if self.referee.validates:
                    outputs[index] = learners[index].validation_outputs()

        if learners[0].n_shards > 1:
            self._wait_for(learners[0].jobs(costs[0], self.n_threads), epochs)
        else:
            self._wait_for([take_turns] * min(self.n_threads, len(learners)), epochs)
        return [outputs[index] for index in sorted(outputs)]

    def report_progress(self, epochs: int, share_of_epoch: float = 0.0) -> None:
        if on_progress := self.referee.watch.on_progress:
            epoch = sum(learner.epoch for learner in self.learners) / len(self.learners)
            on_progress((epoch + share_of_epoch - self.referee.first_epoch) / epochs)

    def _wait_for(self, jobs: list[Callable[[], None]], epochs: int) -> None:
        referee, watch = self.referee, self.referee.watch
        futures = []
        try:
            futures += [self.pool.submit(job) for job in jobs]
            while wait(futures, max(1e-3, min(_POLL_SECONDS, watch.seconds_left))).not_done:
                self.report_progress(epochs)
                if watch.seconds_left <= 0:
                    referee.ending = "time"
                    self._halt()
        except KeyboardInterrupt as interruption:
            referee.ending, referee.interruption = "interrupted", interruption
            self._halt()
        for future in futures:
            future.result()
        self.report_progress(epochs)

    def _halt(self) -> None:
        for learner in self.learners:
            learner.halt()
