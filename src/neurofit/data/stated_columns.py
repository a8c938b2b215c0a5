"""The columns that the settings name, found in a table."""

from typing import Any

import numpy as np

from neurofit.errors import NeurofitError, both_directions
from neurofit.settings import Settings
from neurofit.tables.column import DATE, NUMBER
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
    given, directions = settings.given("monotonic_cst", {}), np.zeros(len(table.columns), int)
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
                "it holds labels, which have no order. Give the column as numbers."
            )
    return directions


def stated_columns(settings: Settings, table: Table) -> list[str]:
    """Those that must reach the model as the numbers that they are."""
    return [table.names[place] for place in np.flatnonzero(directions_of(settings, table))]
