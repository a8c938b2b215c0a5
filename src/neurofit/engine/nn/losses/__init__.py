"""The losses. Each is one file here, under the name that the setting `loss` takes.

A file holds the loss's formula and its `Objective`. Nothing else needs to know of it.
"""

from importlib import import_module
from typing import Any

import numpy as np

from neurofit.engine.jit.compile import inline
from neurofit.engine.nn.names import LOSSES
from neurofit.engine.nn.objective import Loss, Objective


def _objective_in(name: str) -> type[Objective]:
    module = import_module(f"{__name__}.{name}")
    (objective,) = (
        value
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
    )
    return objective


OBJECTIVES = {name: _objective_in(name) for name in LOSSES}


def _formulas_from(first: int) -> Any:
    """Compile `if kind == first: its formula, else: …`, since a kernel cannot index functions."""
    formula = OBJECTIVES[LOSSES[first]].formula
    if first == len(LOSSES) - 1:
        return inline(
            lambda kind, predicted, y, parameter, bend: formula(predicted, y, parameter, bend)
        )
    later = _formulas_from(first + 1)

    @inline
    def choose(kind: int, predicted: float, y: float, parameter: float, bend: float) -> Any:
        if kind == first:
            return formula(predicted, y, parameter, bend)
        return later(kind, predicted, y, parameter, bend)

    return choose


_any_formula = _formulas_from(0)


@inline
def loss_and_slope(loss: Loss, target: int, predicted: float, y: float) -> tuple[float, float]:
    """One prediction's loss, and that loss's slope in the prediction."""
    if np.isnan(y):  # a blank target, in a row that has others
        return 0.0, 0.0
    bend = loss.bends[target]
    return _any_formula(loss.kind, np.float64(predicted), np.float64(y), loss.parameter, bend)
