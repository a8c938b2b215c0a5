"""Running epochs on threads, while Python stays free to handle Ctrl-C."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from neurofit.engine.parallel.threads import thread_count

from .callbacks import Callbacks
from .monitor import Stop, StopReason
from .runner import EpochResults, Epochs, largest_first
from .trainer import Snapshot, Trainer

_POLL_SECONDS = 0.1


class ThreadRunner:
    """Gives each thread a member at a time, or a shard of each batch of a lone network."""

    runs_several_epochs = True

    def __init__(self, trainers: Sequence[Trainer], callbacks: Callbacks) -> None:
        self.trainers, self.callbacks, self.order = trainers, callbacks, largest_first(trainers)
        self.n_threads = thread_count(callbacks.n_jobs)
        self.pool = ThreadPoolExecutor(self.n_threads)

    def advance(self, epochs: Epochs, checkpoint: Callable[[], None]) -> EpochResults:
        trainers, queue, outputs = self.trainers, iter(self.order), {}
        costs, first_epoch = (
            np.zeros((len(trainers), epochs.length)),
            trainers[0].epoch - epochs.done,
        )

        def train_members() -> None:
            for index in queue:
                if last_results := trainers[index].last_results:
                    costs[index], outputs[index] = last_results
                    trainers[index].state["epoch"] += epochs.length
                    continue
                (job,) = trainers[index].jobs(costs[index], 1)
                job()
                if len(trainers[index].validation_rows):
                    outputs[index] = trainers[index].validation_outputs()

        def report_progress() -> None:
            epoch = sum(trainer.epoch for trainer in trainers) / len(trainers)
            self.callbacks.report((epoch - first_epoch) / epochs.total)

        if trainers[0].n_shards > 1:
            jobs = trainers[0].jobs(costs[0], self.n_threads)
        else:
            jobs = [train_members] * min(self.n_threads, len(trainers))
        stop = self._run(jobs, report_progress)
        return EpochResults(costs, [outputs[index] for index in sorted(outputs)], stop)

    def snapshot(self) -> Snapshot:
        return {}  # it stops only between epochs

    def restore(self, snapshot: Snapshot) -> None:
        pass

    def close(self) -> None:
        self._halt()
        self.pool.shutdown()

    def _run(
        self, jobs: list[Callable[[], None]], report_progress: Callable[[], None]
    ) -> Stop | None:
        callbacks, futures, stop = self.callbacks, [], None
        try:
            futures += [self.pool.submit(job) for job in jobs]
            while wait(futures, max(1e-3, min(_POLL_SECONDS, callbacks.seconds_left))).not_done:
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
