"""How large a network may be. The check comes before any memory is spent."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.fronts import option_name

MAX_WEIGHTS, MAX_ENSEMBLE_WEIGHTS = 50_000_000, 250_000_000
MAX_NEURONS, MAX_LAYERS = 1_000_000, 1000


def count_weights(sizes: Sequence[int]) -> int:
    return sum(int(inputs) * int(neurons) for inputs, neurons in pairwise(sizes))


def checked_sizes(sizes: Any) -> tuple[int, ...]:
    given = tuple(sizes) if np.iterable(sizes) else ()
    if len(given) < 2 or not all(isinstance(size, Integral) and int(size) > 0 for size in given):
        raise NeurofitError(
            "Sizes are positive whole numbers for the inputs and each layer, like [2, 4, 1]; "
            f"got {sizes!r}."
        )
    counts = tuple(map(int, given))
    for number, what, limit in (
        (count_weights(counts), "weights", MAX_WEIGHTS),
        (sum(counts), "inputs and neurons", MAX_NEURONS),
        (len(counts) - 1, "layers", MAX_LAYERS),
    ):
        if number > limit:
            raise NeurofitError(
                f"That network has {number:,} {what}, and the limit is {limit:,}. Use fewer "
                "or narrower layers."
            )
    return counts


def check_ensemble_size(members: Iterable[Sequence[int]]) -> None:
    if (
        n_weights := sum(count_weights(checked_sizes(sizes)) for sizes in members)
    ) > MAX_ENSEMBLE_WEIGHTS:
        raise NeurofitError(
            f"The members have {n_weights:,} weights between them, and the limit is "
            f"{MAX_ENSEMBLE_WEIGHTS:,}. Use fewer members ({option_name('n_members')}), or "
            "narrower layers."
        )
