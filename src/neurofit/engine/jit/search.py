"""Searching an ascending array, inside a kernel."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from .compile import inline


@inline
def last_up_to(ascending: np.ndarray, x: Any) -> Any:
    """The place of the last entry that is at most x, or 0.

    It halves without branches, on unsigned places, so that one search overlaps the next.
    """
    place, width = np.uint64(0), np.uint64(len(ascending))
    while width > 1:
        half = width >> np.uint64(1)
        place = _either(ascending[place + half] <= x, place + half, place)
        width -= half
    return place


@intrinsic
def _either(typing: Any, condition: Any, if_so: Any, if_not: Any) -> Any:
    """Marked as unpredictable, or the compiler would turn the choice into a branch."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_so(condition, if_so, if_not), emit
