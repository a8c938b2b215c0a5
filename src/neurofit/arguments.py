"""A caller's numbers, arrays and seeds, or a clear error."""

from typing import Any

import numpy as np

from .errors import NeurofitError


def as_floats(values: Any, what: str, dtype: Any = np.float64) -> np.ndarray:
    try:
        return np.asarray(values, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise NeurofitError(f"{what} must be numbers ({error}).") from error


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise NeurofitError(
            "random_state must be a whole number from 0, a generator or None, not "
            f"{random_state!r}."
        ) from error


def as_number(value: Any, what: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise NeurofitError(f"{what} must be a number, not {value!r}.") from error


def seed_of(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(generator(random_state).integers(2**62))
