"""Values as people read them, with their column's unit, label or date."""

import numpy as np

from neurofit.reading.values.units import Unit
from neurofit.tables.column import CATEGORICAL, DATE, Column
from neurofit.tables.encoding.calendar import as_moments
from neurofit.tables.table import Table
from neurofit.wording import figure, shortened

_LONGEST_CELL = 40


def amount(value: float, column: Column, digits: int = 4) -> str:
    """A figure with the unit that its column carried."""
    text, unit = figure(value, digits), column.unit
    currency, measure = Unit.of(unit)
    if currency[-1:] in tuple("$€£¥₹"):
        text = f"{'-' if value < 0 else ''}{currency}{text.lstrip('-')}"
        unit = measure
    return f"{text}{' ' if unit[:1].isalpha() else ''}{unit}"


def cell_text(column: Column, value: float, is_id: bool = False) -> str:
    if np.isnan(value):
        return ""
    if column.kind == CATEGORICAL:
        return shortened(column.levels[int(value)], _LONGEST_CELL) if value >= 0 else "(new)"
    if column.kind == DATE:
        return str(as_moments(np.array(value))).replace("T", " ").removesuffix(" 00:00:00")
    is_year = not column.unit and value % 1 == 0 and (abs(value) < 10_000 or is_id)
    return figure(value).replace(",", "") if is_year else amount(value, column)


def cell_texts(table: Table, row: int) -> list[str]:
    return [
        shortened(table.cells(place, value[np.newaxis])[0], _LONGEST_CELL)
        if one.has_words
        else cell_text(one, value)
        for place, (one, value) in enumerate(zip(table.columns, table.values[row], strict=True))
    ]


def outcome_name(target: Column) -> str:
    """What a probability is of."""
    return f"{target.name} = {target.levels[1]}" if target.levels else target.name
