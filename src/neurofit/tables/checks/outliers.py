"""Gross outliers: a few values far beyond all the rest, as a slipped decimal point leaves."""

from collections.abc import Callable, Sequence

import numpy as np

from neurofit.findings import Finding
from neurofit.wording import figure, listing, quote

_SAMPLE_ROWS = 2000
_FEWEST_VALUES = 10
_MOST_OUTLIERS = 10
_SPREADS = 8
TARGET_JUMP, INPUT_JUMP = 2.5, 5.0  # how many times further out than the next value
SLIP_JUMP = 8.0  # beyond what a long tail gives
KEPT = "They are kept; correct them if they are mistakes."


def find_outliers(
    columns: Sequence[tuple[str, np.ndarray, float]], place_of: Callable[[int], str]
) -> list[Finding]:
    """Each column comes as its name, its values and the jump that counts as gross."""
    cases = [
        (name, f"{quote(name)} is {figure(values[row])} {place_of(row)}")
        for name, values, jump in columns
        for row in gross_rows(values, jump)
    ]
    if not cases:
        return []
    message = f"Far from all other values: {listing((case for _, case in cases), 4)}. {KEPT}"
    return [Finding("outliers", message, tuple(dict.fromkeys(name for name, _ in cases)))]


def gross_rows(values: np.ndarray, jump: float) -> list[int]:
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS])
    sample = sample[~np.isnan(sample)]
    if np.count_nonzero(np.diff(sample)) < _FEWEST_VALUES:
        return []
    lower, median, upper = (sample[len(sample) * k // 4] for k in (1, 2, 3))
    reach = _SPREADS * (upper - lower)
    if not reach or max(np.fmax.reduce(values) - median, median - np.fmin.reduce(values)) < reach:
        return []
    distances = np.nan_to_num(np.abs(values - median))
    most = int(np.clip(len(values) // 25, 1, _MOST_OUTLIERS))
    furthest = np.argpartition(-distances, most)[: most + 1]
    furthest = furthest[np.argsort(-distances[furthest], kind="stable")]
    sizes = distances[furthest]
    jumps = np.flatnonzero((sizes[:-1] > jump * sizes[1:]) & (sizes[:-1] > reach))
    return furthest[: jumps[-1] + 1].tolist() if len(jumps) else []
