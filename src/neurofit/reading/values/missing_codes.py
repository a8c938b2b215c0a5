"""Numbers that stand for 'no value', such as -200 or 9999."""

import re

import numpy as np

_FEWEST_OTHER_VALUES = 5


def find_missing_codes(values: np.ndarray) -> list[float]:
    """Extreme values that repeat, look made up, and lie far from all the others."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ():
        if np.isfinite(extreme) and _looks_made_up(extreme):
            is_code = values == extreme
            others = values[~is_code & ~np.isnan(values)]
            if is_code.sum() > 1 and _is_far(extreme, others):
                return [float(extreme), *find_missing_codes(others)]
    return []


def _looks_made_up(value: float) -> bool:
    nines = re.fullmatch(r"-?9{2,}[89]?(\.9+|\.0)", str(float(value)))
    return bool(nines) or (value < 0 and value == round(value))


def _is_far(code: float, others: np.ndarray) -> bool:
    if len(np.unique(others[:: 1 + len(others) // 10_000])) < _FEWEST_OTHER_VALUES:
        return False
    low, high = others.min(), others.max()
    gap = max(low - code, code - high)
    if gap > high - low:
        return True
    # Under a column that is never negative, a long upper tail says nothing about the gap.
    return bool(code <= -9 and low >= 0 and gap > np.quantile(others, 0.25) - low)
