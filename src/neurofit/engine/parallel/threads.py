"""Running kernels side by side. No result depends on how many threads there are."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from neurofit.fronts import in_this_front


def thread_count(n_jobs: int | None) -> int:
    """Threads for an `n_jobs` setting. None is every core, or what OMP_NUM_THREADS allows,
    which is how joblib tells its workers their share."""
    if n_jobs == 1:
        return 1
    cores = _usable_cores(os.getpid())
    if n_jobs is None:
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(cores, int(allowed))) if allowed.isdigit() else cores
    return max(1, min(cores, n_jobs) if n_jobs > 0 else cores + 1 + n_jobs)


@cache
def _usable_cores(_process: int) -> int:
    """Those that this process may run on, within any CPU quota of its container."""
    from joblib import cpu_count

    return int(cpu_count())


def spans(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def spans_of(sizes: Iterable[int]) -> list[slice]:
    """Stretches of these sizes, end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def in_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    ahead: int | None = None,
) -> Iterable[Result]:
    """The results in the order of the items, made at most `ahead` of their use."""
    if len(items) < 2 or (n_threads := thread_count(n_jobs)) < 2:
        return map(function, items)
    return _on_threads(function, items, n_threads, ahead)


def _on_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int, ahead: int | None
) -> Iterator[Result]:
    # A pool of its own each time: a shared one would not survive a fork.
    pool, function = ThreadPoolExecutor(n_threads), in_this_front(function)
    try:
        yield from pool.map(function, items, buffersize=ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def for_each[Item](
    function: Callable[[Item], object], items: Sequence[Item], n_jobs: int | None
) -> None:
    for _ in in_parallel(function, items, n_jobs):
        pass


class _SerialBlas:
    """Holds BLAS to one thread, since how it splits a sum changes the last digits.

    The limit is process-wide, so the first holder sets it and the last one lifts it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limits: dict[Any, Any] = {}

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            self.holders += 1
            libraries = _blas_libraries("scipy.linalg" in sys.modules)
            if libraries not in self.limits:
                self.limits[libraries] = libraries.limit(limits=1)
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                while self.limits and not self.holders:
                    self.limits.popitem()[1].restore_original_limits()


@cache
def _blas_libraries(scipy_is_loaded: bool) -> Any:
    """Finding the libraries is slow, and needs redoing only once SciPy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
