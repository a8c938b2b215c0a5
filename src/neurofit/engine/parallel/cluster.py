"""`Partitions` on Dask: a pure task for each part, so that Dask's own retries cover failures."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np

from neurofit.errors import NeurofitError, missing_extra
from neurofit.fronts import in_this_front, option_name

from .partitions import (
    Merge,
    OnProgress,
    Partitions,
    merged_in_order,
    read_back,
    reported,
)
from .spill import Spill
from .threads import serial_blas

try:
    import dask
    import dask.array
    import distributed
except ImportError as error:
    raise missing_extra("Working with Dask", "dask") from error

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_FETCHED_AHEAD, _FEW_PARTS = 32, 8
# Each round sends the members' weights on purpose, so Dask need not warn of a large graph.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "10 GB"}


@dataclass(frozen=True)
class DaskPartitions[Part](Partitions[Part]):
    parts: Sequence[Any]  # a Delayed each

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def jobs_each(self) -> int:
        return 1  # Dask already runs a task on each of a worker's threads

    def take(self, numbers: Iterable[int]) -> Partitions[Part]:
        return DaskPartitions([self.parts[number] for number in numbers])

    def mapped[Result](
        self, function: Callable[..., Result], *extras: Sequence[Any]
    ) -> DaskPartitions[Result]:
        task = _task(function, is_shared=len(self) > _FEW_PARTS)
        return DaskPartitions([task(*own) for own in zip(self.parts, *extras, strict=True)])

    def each(self, on_progress: OnProgress = None) -> Iterator[Part]:
        if client := _client():
            futures = _looking_ahead(map(client.compute, self.parts), _FETCHED_AHEAD)
            parts = (future.result() for future in futures)
        else:
            parts = (part.compute() for part in self.parts)
        return reported(parts, len(self), on_progress)

    def fold_each[Result](
        self,
        functions: Sequence[Callable[[Part], Result]],
        merge: Merge[Result],
        on_progress: OnProgress = None,
    ) -> list[Result]:
        results = [self.mapped(function).parts for function in functions]
        roots = [merged_in_order(own, len(own), _task(merge)) for own in results]
        return _computed(roots, results[0], on_progress)

    def regrouped[Result](
        self,
        shapes: Sequence[tuple[int, int, int]],
        dtype: Any,
        finish: Callable[[np.ndarray], Result],
        on_progress: OnProgress = None,
    ) -> Partitions[Result]:
        if _client() is None:  # Dask's threads would hold all the parts in memory
            spill = Spill(shapes, dtype)
            dask.compute(*self.mapped(spill.write, range(len(self))).parts, scheduler="threads")
            return read_back(spill, None).mapped(finish)
        arrays = [
            dask.array.from_delayed(*pair, dtype) for pair in zip(self.parts, shapes, strict=True)
        ]
        by_place = dask.array.concatenate(arrays, axis=1).rechunk((1, -1, -1), method="tasks")
        places = DaskPartitions[np.ndarray](by_place.to_delayed().ravel().tolist())
        kept = dask.persist(*places.mapped(_without_first_axis).mapped(finish).parts)
        _computed([], kept, on_progress)
        return DaskPartitions(kept)


def from_makers[Part](makers: Sequence[Callable[[], Part]]) -> Partitions[Part]:
    return DaskPartitions([_task(make)() for make in makers])


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within this, tasks go to the scheduler at that address."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise NeurofitError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    with client:
        if not client.nthreads():
            logging.getLogger("neurofit").warning("Waiting for a worker to join the cluster.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise NeurofitError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from error
        try:
            yield
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise NeurofitError(
                f"The cluster could not finish the work ({error}). If workers run out of "
                f"memory, lower {option_name('chunk_rows')}."
            ) from error


def _task(function: Callable[..., Any], is_shared: bool = False) -> Callable[..., Any]:
    """Named after the function, since Dask shares out work by the time that a name has taken.

    A function can hold a model. If it `is_shared`, workers get it from each other, and the
    scheduler need not send it with every task.
    """
    name = dask.utils.funcname(function).strip("_")
    function = in_this_front(function)
    run = dask.delayed(_run if is_shared else partial(_run, function))
    shared = [_task(partial(_same, function))()] if is_shared else []
    return lambda *arguments: run(*shared, *arguments, dask_key_name=f"{name}-{uuid4().hex}")


def _same(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def _nothing(_step: object) -> None:
    """Ends when its step has, and fetches no result."""


def _run[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with serial_blas():
        return function(*arguments)


def _without_first_axis(array: np.ndarray) -> np.ndarray:
    return array[0]


def _client() -> Any:
    try:
        return distributed.Client.current()
    except ValueError:
        return None


def _computed(roots: list[Any], steps: Sequence[Any], on_progress: OnProgress) -> list[Any]:
    """The values of the `roots`. The progress is that of some `steps` on the way to them."""
    with dask.config.set(_QUIET):
        if on_progress is None or (client := _client()) is None:
            return list(dask.compute(*roots))
        futures = client.compute([*roots, *(_task(_nothing)(step) for step in steps)])
        finishing = distributed.as_completed(futures[len(roots) :])
        for done in reported(finishing, len(steps), on_progress):
            done.result()
        return client.gather(futures[: len(roots)])


def _looking_ahead[Task](tasks: Iterator[Task], ahead: int) -> Iterator[Task]:
    """A task starts when it is taken from `tasks`. Keep `ahead` of them started."""
    pending = deque(islice(tasks, ahead))
    while pending:
        pending.extend(islice(tasks, 1))
        yield pending.popleft()
