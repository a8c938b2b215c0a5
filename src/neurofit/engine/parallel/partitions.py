"""Rows that come in parts, because they do not fit in memory together.

Work on them is pure functions of one part, whose results are merged in a fixed order. So it can
run anywhere, be repeated after a failure, and give the same digits on any number of workers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from .spill import Spill
from .threads import in_parallel, thread_count

type Merge[Result] = Callable[[list[Result]], Result]
type OnProgress = Callable[[float], None] | None

_MERGED_AT_ONCE = 8


class Partitions[Part](ABC):
    """The parts, each made when it is needed."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def jobs_each(self) -> int | None:
        """The `n_jobs` for work on one part."""

    @abstractmethod
    def take(self, numbers: Iterable[int]) -> Partitions[Part]: ...

    @abstractmethod
    def mapped[Result](
        self, function: Callable[..., Result], *extras: Sequence[Any]
    ) -> Partitions[Result]:
        """Each part as `function(part, *its extras)`. Nothing runs yet."""

    @abstractmethod
    def each(self, on_progress: OnProgress = None) -> Iterator[Part]:
        """The parts in order, a few in memory at a time."""

    @abstractmethod
    def fold_each[Result](
        self,
        functions: Sequence[Callable[[Part], Result]],
        merge: Merge[Result],
        on_progress: OnProgress = None,
    ) -> list[Result]:
        """For each function, its results on all parts, merged. A lone result is left as it is."""

    @abstractmethod
    def regrouped[Result](
        self,
        shapes: Sequence[tuple[int, int, int]],
        dtype: Any,
        finish: Callable[[np.ndarray], Result],
        on_progress: OnProgress = None,
    ) -> Partitions[Result]:
        """From parts that are arrays of these `shapes`, to a part for each place on their first
        axis: `finish` of all the rows there. They are stored, since they will be read often."""

    def fold[Result](
        self,
        function: Callable[[Part], Result],
        merge: Merge[Result],
        on_progress: OnProgress = None,
    ) -> Result:
        return self.fold_each([function], merge, on_progress)[0]


def reported[Result](
    items: Iterable[Result], n_items: int, on_progress: OnProgress
) -> Iterator[Result]:
    """The items, with the progress told after each has been used."""
    for number, item in enumerate(items, 1):
        yield item
        if on_progress:
            on_progress(number / n_items)


def merged_in_order[Result](
    results: Iterable[Result], n_results: int, merge: Merge[Result]
) -> Result:
    """Merge in a tree whose shape depends on the number of results alone."""
    level = iter(results)
    while n_results > 1:
        level = map(merge, map(list, batched(level, _MERGED_AT_ONCE, strict=False)))
        n_results = -(-n_results // _MERGED_AT_ONCE)
    (root,) = level
    return root


@dataclass(frozen=True)
class LocalPartitions[Part](Partitions[Part]):
    """Parts that this process makes in turn."""

    makers: Sequence[Callable[[], Part]]
    n_jobs: int | None = None
    at_once: int = 2  # bounds the memory, however many cores there are

    def __len__(self) -> int:
        return len(self.makers)

    @property
    def jobs_each(self) -> int | None:
        if len(self) == 1:
            return self.n_jobs
        return max(1, thread_count(self.n_jobs) // min(self.at_once, len(self)))

    def take(self, numbers: Iterable[int]) -> LocalPartitions[Part]:
        return replace(self, makers=[self.makers[number] for number in numbers])

    def mapped[Result](
        self, function: Callable[..., Result], *extras: Sequence[Any]
    ) -> Partitions[Result]:
        def make(number: int) -> Result:
            return function(self.makers[number](), *(values[number] for values in extras))

        makers = [partial(make, number) for number in range(len(self))]
        return LocalPartitions(makers, self.n_jobs, self.at_once)

    def each(self, on_progress: OnProgress = None) -> Iterator[Part]:
        n_threads = min(self.at_once, thread_count(self.n_jobs))
        parts = in_parallel(lambda make: make(), self.makers, n_threads, ahead=n_threads)
        return reported(parts, len(self), on_progress)

    def fold_each[Result](
        self,
        functions: Sequence[Callable[[Part], Result]],
        merge: Merge[Result],
        on_progress: OnProgress = None,
    ) -> list[Result]:
        # Where the functions can fill the threads, one part in memory is enough.
        own = replace(
            self, at_once=min(self.at_once, -(-thread_count(self.n_jobs) // len(functions)))
        )

        def of_part(part: Part) -> list[Result]:
            return list(in_parallel(lambda function: function(part), functions, own.jobs_each))

        def merge_each(group: list[list[Result]]) -> list[Result]:
            return [merge(list(results)) for results in zip(*group, strict=True)]

        return merged_in_order(own.mapped(of_part).each(on_progress), len(self), merge_each)

    def regrouped[Result](
        self,
        shapes: Sequence[tuple[int, int, int]],
        dtype: Any,
        finish: Callable[[np.ndarray], Result],
        on_progress: OnProgress = None,
    ) -> Partitions[Result]:
        spill = Spill(shapes, dtype)
        for _ in self.mapped(spill.write, range(len(self))).each(on_progress):
            pass
        return read_back(spill, self.n_jobs).mapped(finish)


def read_back(spill: Spill, n_jobs: int | None) -> Partitions[np.ndarray]:
    makers = [partial(spill.read, place) for place in range(spill.n_places)]
    return LocalPartitions(makers, n_jobs, at_once=4)


def added(arrays: list[np.ndarray]) -> np.ndarray:
    return sum(arrays[1:], arrays[0])


def held[Part](part: Part, n_jobs: int | None = None) -> Partitions[Part]:
    """One part that is in memory already."""
    return LocalPartitions([lambda: part], n_jobs)
