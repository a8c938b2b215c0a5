"""Refusing values that a loss, a logarithm or an exposure cannot take, with the first such row."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from neurofit.engine.nn.objective import Objective
from neurofit.errors import NeurofitError
from neurofit.fronts import spelled
from neurofit.settings import Settings
from neurofit.tables.encoding.products import least_allowed
from neurofit.wording import figure, quote

from .dataset import Dataset
from .stated_columns import exposure_of, formula_of

type PlaceOf = Callable[[int], str]
_ABOVE_ZERO = math.ulp(0)


def require_domains(data: Dataset, settings: Settings, place_of: PlaceOf = "row {}".format) -> None:
    require_targets(data, settings.objective(), place_of)
    for name in data.target_names if settings.target_transform == "log" else ():
        if case := _first_outside(data, name, _ABOVE_ZERO, np.inf, place_of):
            raise NeurofitError(
                f"{spelled('target_transform', 'log')} needs a target above 0, but {case}. Leave "
                f"the setting out, or for counts use {spelled('loss', 'poisson')}."
            )
    table = data.table
    for one in (one for term in formula_of(settings, table).terms for one in term):
        least = least_allowed(one)
        if least > -np.inf and (
            case := _first_outside(data, table.names[one.source], least, np.inf, place_of)
        ):
            needs = (
                "a logarithm or a negative power needs numbers above 0"
                if least
                else "a root needs numbers from 0"
            )
            raise NeurofitError(f"A term with {needs}, but {case}.")
    place = exposure_of(settings, table)
    if place is not None and (
        case := _first_outside(data, table.names[place], _ABOVE_ZERO, np.inf, place_of, False)
    ):
        raise NeurofitError(f"An exposure must be above 0, but {case}. Leave such rows out.")


def require_targets(
    data: Dataset, objective: Objective, place_of: PlaceOf = "row {}".format
) -> None:
    low, high, purpose = objective.domain
    for name in data.target_names if low > -np.inf else ():
        if case := _first_outside(data, name, low, high, place_of):
            other = f"; with zeros, {spelled('loss', 'tweedie')}" if low else ""
            raise NeurofitError(
                f"The loss '{objective.name}' is for {purpose}, but {case}. Correct that, or use "
                f"another loss{other}."
            )


def _first_outside(
    data: Dataset, name: str, low: float, high: float, place_of: PlaceOf, may_be_blank: bool = True
) -> str:
    """That cell in words, or "" if there is none."""
    first_in = partial(_first_in, name, low, high, may_be_blank)
    if data.partitioned and may_be_blank and not first_in(data.partitioned.extremes)[1]:
        return ""  # what the scan saw spares a pass
    n_before = 0
    for size, found in data.parts(1).mapped(first_in).each():
        if found:
            row, place, value = found
            where = place_of(n_before + row if place is None else place)
            return f"{quote(name)} is {'blank' if np.isnan(value) else figure(value)} on {where}"
        n_before += size
    return ""


def _first_in(
    name: str, low: float, high: float, may_be_blank: bool, part: Dataset
) -> tuple[int, tuple[int, int | None, float] | None]:
    """The part's size, and the row, place and value of any such cell."""
    is_target = name in part.target_names
    x = part.y[:, part.target_names.index(name)] if is_target else part.table.column(name)
    is_bad = (x < low) | (x > high) if may_be_blank else ~((x >= low) & (x <= high))
    if not is_bad[row := int(is_bad.argmax())]:
        return len(x), None
    return len(x), (row, None if part.places is None else int(part.places[row]), float(x[row]))
