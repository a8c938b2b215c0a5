"""Running epochs of gradient descent on threads, while Python stays free to hear Ctrl-C."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from .referee import Referee
from .threads import thread_count

_POLL_SECONDS = 0.1
_FIRST_CHECK = 8  # epochs; whether a run has settled is checked each time it has doubled
_BLOWN_UP = 1e12


def descend_for(referee: Referee, epochs: int, *, anneal: bool, until_settled: bool) -> None:
    """Train the referee's learners for `epochs` epochs, or until something ends the run."""
    learners, watch, costs = referee.learners, referee.watch, referee.history["cost"]
    referee.record([referee.exact_cost()])
    for learner in learners:
        learner.state["ceiling"] = _BLOWN_UP * max(costs[0], 1)
    started = time.monotonic()
    with _Rounds(referee) as rounds:
        while (done := referee.n_epochs) < epochs:
            if anneal and done and watch.seconds_left < np.inf:
                # Shorten the schedule, so that the rate still reaches zero in the time left.
                affordable = watch.seconds_left / ((time.monotonic() - started) / done)
                if affordable < epochs - done:
                    epochs, rounds.hurried = done + max(1, int(affordable)), True
            for learner in learners if anneal else ():
                learner.anneal_over(epochs)
            check_at = max(_FIRST_CHECK, 2 ** done.bit_length()) if until_settled else epochs
            length = 1 if referee.needs_every_epoch or anneal else min(check_at, epochs) - done
            if not rounds.run(length, epochs):
                break
            if until_settled and referee.n_epochs == check_at and _has_settled(referee):
                referee.ending = "settled"
                break
    if referee.ending not in ("time", "interrupted") and not learners[0].is_full_batch:
        costs[-1] = referee.exact_cost()
    if rounds.hurried and referee.ending == "finished":
        referee.ending = "time"
    for learner in learners:
        learner.remember()


def _has_settled(referee: Referee) -> bool:
    """Whether doubling the epochs has gained next to nothing."""
    costs, n, learner = referee.history["cost"], referee.n_epochs, referee.learners[0]
    before, now = np.mean(costs[3 * n // 8 : n // 2 + 1]), np.mean(costs[7 * n // 8 :])
    if n * learner.state["n_batches"] < 200:
        return False
    tolerance = 1e-6 if learner.is_full_batch else 2e-3
    return bool(before - now <= tolerance * now or now <= 1e-20 * costs[0])


class _Rounds:
    """Advances all learners by some epochs at a time."""

    def __init__(self, referee: Referee) -> None:
        self.referee, self.learners = referee, referee.learners
        self.n_threads = thread_count(referee.watch.n_jobs)
        self.pool = ThreadPoolExecutor(self.n_threads)
        self.hurried = False
        # The largest go first, so that no thread is left with a long job at the end.
        sizes = [len(learner.network.net.parameters) for learner in self.learners]
        self.largest_first = np.argsort(sizes, kind="stable")[::-1].tolist()

    def __enter__(self) -> "_Rounds":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        self._halt()
        self.pool.shutdown()
        if error is not None:  # Ctrl-C, or a callback's error: kept until the model is safe
            self.referee.ending, self.referee.interruption = "interrupted", error
        return True

    def run(self, length: int, epochs: int) -> bool:
        """Run `length` epochs and report them. Returns whether the run should go on."""
        referee, learners = self.referee, self.learners
        start = learners[0].epoch
        costs, outputs = np.zeros((len(learners), length)), {}
        queue = iter(self.largest_first)

        def take_turns() -> None:
            for index in queue:
                learners[index].jobs(costs[index], 1)[0]()
                if referee.validates:
                    outputs[index] = learners[index].validation_outputs()

        if learners[0].n_shards > 1:
            self._wait_for(learners[0].jobs(costs[0], self.n_threads), epochs)
        else:
            self._wait_for([take_turns] * min(self.n_threads, len(learners)), epochs)

        running = costs.mean(axis=0)[: min(learner.epoch for learner in learners) - start].tolist()
        is_whole = len(running) == length
        if learners[0].is_full_batch:  # a step's running cost is the exact cost before that step
            running = [*running[1:], referee.exact_cost()]
        elif not running:  # halted in its first epoch
            running = referee.history["cost"][-1:]
        going = referee.record(running, [outputs[index] for index in sorted(outputs)])
        return going and is_whole and running[-1] < learners[0].state["ceiling"]

    def _wait_for(self, jobs: list[Callable[[], None]], epochs: int) -> None:
        referee, watch = self.referee, self.referee.watch
        futures = []
        try:
            futures += [self.pool.submit(job) for job in jobs]
            while wait(futures, max(1e-3, min(_POLL_SECONDS, watch.seconds_left))).not_done:
                self._report_progress(epochs)
                if watch.seconds_left <= 0:
                    referee.ending = "time"
                    self._halt()
        except KeyboardInterrupt as interruption:
            referee.ending, referee.interruption = "interrupted", interruption
            self._halt()
        for future in futures:
            future.result()
        self._report_progress(epochs)
        if watch.seconds_left <= 0 and referee.ending == "finished":
            referee.ending = "time"

    def _report_progress(self, epochs: int) -> None:
        if on_progress := self.referee.watch.on_progress:
            epoch = sum(learner.epoch for learner in self.learners) / len(self.learners)
            on_progress((epoch - self.referee.first_epoch) / epochs)

    def _halt(self) -> None:
        for learner in self.learners:
            learner.halt()
