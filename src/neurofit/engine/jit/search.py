"""Searching an ascending array, inside a kernel."""

from typing import Any

import numpy as np

from .compile import inline


@inline
def last_up_to(ascending: np.ndarray, x: Any) -> Any:
    """The place of the last entry that is at most x, or 0.

    It halves without branches, on unsigned places, so that one search overlaps the next.
    """
    place, width = np.uint64(0), np.uint64(len(ascending))
    while width > 1:
        half = width >> np.uint64(1)
        place += half & -np.uint64(ascending[place + half] <= x)
        width -= half
    return place
