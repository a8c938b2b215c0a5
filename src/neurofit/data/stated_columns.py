"""The columns that the settings name, found in a table."""

from typing import Any

import numpy as np

from neurofit.errors import NeurofitError, both_directions
from neurofit.fronts import option_name
from neurofit.settings import Settings
from neurofit.tables.column import DATE, NUMBER
from neurofit.tables.encoding.formula import Formula, parse_terms
from neurofit.tables.encoding.products import least_allowed
from neurofit.tables.names import Names
from neurofit.tables.table import Table
from neurofit.wording import count, quote

from .roles import find_all


def column_named(table: Table, wanted: Any) -> str:
    """An array's column is named by its position."""
    is_position = str(wanted).isdigit() and not table.named
    return Names(table.names).find(f"x{wanted}" if is_position else str(wanted))


def directions_of(settings: Settings, table: Table) -> np.ndarray:
    """For each column: 1 if the prediction may only rise with it, -1 if only fall, or else 0."""
    given = settings.given("monotonic_cst", {})
    directions = np.zeros(len(table.columns), int)
    if hasattr(given, "keys"):
        names = Names(table.names)
        for wanted, direction in given.items():
            for name in (
                find_all(names, [str(wanted)]) if table.named else [column_named(table, wanted)]
            ):
                if directions[place := table.names.index(name)] * direction < 0:
                    raise both_directions(name)
                directions[place] = direction
    elif len(given) == len(directions):
        directions[:] = given
    else:
        raise NeurofitError(
            f"monotonic_cst has {count(len(given), 'value')}, but X has "
            f"{count(len(directions), 'column')}. Give one for each, or a mapping by name."
        )
    for place in np.flatnonzero(directions).tolist():
        if (column := table.columns[place]).kind not in (NUMBER, DATE):
            raise NeurofitError(
                f"The prediction cannot be made to rise or fall with {quote(column.name)}, since "
                "it holds labels or text, which have no order. Give the column as numbers."
            )
    return directions


def exposure_of(settings: Settings, table: Table) -> int | None:
    """The column's place."""
    if settings.exposure is None:
        return None
    place = table.names.index(name := column_named(table, settings.exposure))
    if table.columns[place].kind != NUMBER:
        raise NeurofitError(f"The exposure must be a number, and {quote(name)} is not.")
    if settings.objective().degree is None or settings.target_transform == "log":
        raise NeurofitError(
            f"{option_name('exposure')} cannot go with the Huber or log loss, or a target's "
            "logarithm."
        )
    return place


def formula_of(settings: Settings, table: Table) -> Formula:
    if not settings.stated_terms:
        return Formula()
    formula = parse_terms(settings.stated_terms, table.columns)
    directions = directions_of(settings, table)
    for term in formula.terms:
        is_rising = len(term) == 1 and least_allowed(term[0]) >= 0 and 0 < term[0].power <= 1
        if not is_rising and (
            names := [table.names[one.source] for one in term if directions[one.source]]
        ):
            raise NeurofitError(
                f"With a power or a product of {quote(names[0])}, predictions cannot be kept "
                "monotone in it. Only its logarithm and its roots can be terms."
            )
    if exposure_of(settings, table) in formula.places:
        raise NeurofitError("Predictions are in proportion to the exposure, so it is in no term.")
    return formula


def stated_columns(settings: Settings, table: Table) -> list[str]:
    """Those that must reach the model as they are."""
    places = [*np.flatnonzero(directions_of(settings, table)), *formula_of(settings, table).places]
    return [table.names[j] for j in (*places, exposure_of(settings, table)) if j is not None]
