"""A barrier for the threads that share one network's batches."""

import os
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .compile import routine
from .simd import emit_pointer

_SPINS_BEFORE_YIELDING = 2000
_yield_processor = types.ExternalFunction(
    "sched_yield" if os.name == "posix" else "SwitchToThread", types.int32()
)


@intrinsic
def _add_atomically(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = emit_pointer(context, builder, array, *values)
        return builder.atomic_rmw("add", pointer, pointer.type.pointee(1), "acq_rel")

    return array.dtype(array, types.intp), emit


@intrinsic
def read_atomically(typing: Any, array: Any, index: Any) -> Any:
    """Read an integer that another thread may write."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(emit_pointer(context, builder, array, *values), "acquire", 8)

    return array.dtype(array, types.intp), emit


@routine
def barrier_wait(arrivals: np.ndarray, n_threads: int, stop: np.ndarray) -> bool:
    """Wait until all threads have arrived, and return True; or False if told to stop.

    It spins, because a step takes less time than waking a sleeping thread.
    """
    if n_threads > 1:
        everyone = (_add_atomically(arrivals, 0) // n_threads + 1) * n_threads
        spins = 0
        while read_atomically(arrivals, 0) < everyone and not read_atomically(stop, 0):
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                _yield_processor()
    return not read_atomically(stop, 0)
