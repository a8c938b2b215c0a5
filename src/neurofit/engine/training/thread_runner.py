"""Running epochs on threads, while Python stays free to handle Ctrl-C."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from neurofit.engine.parallel.threads import thread_count

from .callbacks import Callbacks
from .monitor import Stop, StopReason
from .runner import EpochResults, Epochs, largest_first
from .trainer import Snapshot, Trainer

_POLL_SECONDS = 0.1
# Other threads' CPU time is counted at clock ticks, so a shorter look would see too little.
_FIRST_POLL_SECONDS = 0.012 if os.name == "posix" else 0.1
_SHORTFALL = 0.75  # of a core, by which shards must get less than they ask for to be crowded
_PAUSE = 20  # times as long as it took to notice that


class ThreadRunner:
    """Gives each thread a member at a time, or a shard of each batch of a lone network."""

    runs_several_epochs = True

    def __init__(self, trainers: Sequence[Trainer], callbacks: Callbacks) -> None:
        self.trainers = trainers
        self.callbacks = callbacks
        self.order = largest_first(trainers)
        self.n_threads = thread_count(callbacks.n_jobs)
        self.pool = ThreadPoolExecutor(self.n_threads)
        self.crowded_until = 0.0

    def advance(self, epochs: Epochs, checkpoint: Callable[[], None]) -> EpochResults:
        trainers, queue, outputs = self.trainers, iter(self.order), {}
        costs = np.zeros((len(trainers), epochs.length))
        first_epoch = trainers[0].epoch - epochs.done

        def train_members() -> None:
            for index in queue:
                if trainers[index].is_retired:
                    costs[index], outputs[index] = trainers[index].last_results
                    trainers[index].state["epoch"] += epochs.length
                    continue
                (job,) = trainers[index].jobs(costs[index], 1)
                job()
                if len(trainers[index].validation_rows):
                    outputs[index] = trainers[index].validation_outputs()

        def report_progress() -> None:
            epoch = sum(trainer.epoch for trainer in trainers) / len(trainers)
            self.callbacks.report((epoch - first_epoch) / epochs.total)

        if trainers[0].n_shards > 1 and self.n_threads > 1:
            stop = self._run_in_shards(costs[0], report_progress)
        else:
            stop = self._run([train_members] * min(self.n_threads, len(trainers)), report_progress)
        return EpochResults(costs, [outputs[index] for index in sorted(outputs)], stop)

    def snapshot(self) -> Snapshot:
        return {}  # it stops only between epochs

    def restore(self, snapshot: Snapshot) -> None:
        pass

    def close(self) -> None:
        self._halt()
        self.pool.shutdown()

    def _run_in_shards(self, costs: np.ndarray, report_progress: Callable[[], None]) -> Stop | None:
        """Shards wait for each other at every step, which takes far longer than the step when other
        programs have the cores. Then one thread does them all for a while, to the same digits."""
        (trainer,), done, stop = self.trainers, 0, None
        while done < len(costs) and not stop:
            length = min(max(1, 3 * done), len(costs) - done)
            first_epoch = trainer.epoch
            is_crowded = time.perf_counter() < self.crowded_until
            jobs = trainer.jobs(costs[done : done + length], 1 if is_crowded else self.n_threads)
            stop = self._run(jobs, report_progress, len(jobs) > 1)
            done = done + length
            if (
                trainer.epoch < first_epoch + length
                or not costs[done - 1] < trainer.state["ceiling"]
            ):
                break  # it has blown up
        return stop

    def _run(
        self,
        jobs: list[Callable[[], None]],
        report_progress: Callable[[], None],
        are_shards: bool = False,
    ) -> Stop | None:
        callbacks, futures, stop = self.callbacks, [], None
        try:
            started, used = time.perf_counter(), time.process_time()
            futures += [self.pool.submit(job) for job in jobs]
            poll = _FIRST_POLL_SECONDS if are_shards else _POLL_SECONDS
            while wait(futures, max(1e-3, min(poll, callbacks.seconds_left))).not_done:
                seconds = time.perf_counter() - started
                poll = min(4 * poll, _POLL_SECONDS)
                if are_shards and time.process_time() - used < (len(jobs) - _SHORTFALL) * seconds:
                    self.trainers[0].go_on_alone()
                    self.crowded_until = time.perf_counter() + _PAUSE * seconds
                    are_shards = False
                report_progress()
                if callbacks.seconds_left <= 0:
                    stop = Stop(StopReason.TIME_LIMIT)
                    self._halt()
        except KeyboardInterrupt as interruption:
            stop = Stop(StopReason.INTERRUPTED, interruption)
            self._halt()
        for future in futures:
            future.result()
        report_progress()
        return stop

    def _halt(self) -> None:
        for trainer in self.trainers:
            trainer.halt()
