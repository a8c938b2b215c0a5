"""The unit that a column's numbers carry."""

import re

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.tables.names import key
from neurofit.tables.table import Column
from neurofit.wording import quote

_FEW_VALUES = 20
_MOST_UNITS = 4


def units_by_use(units: pl.Series, counts: np.ndarray) -> list[str]:
    """The units, commonest first, from each number's unit and count. A rare word is a stray."""
    uses = (
        pl.DataFrame({"unit": units, "n": counts})
        .filter(pl.col("unit") != "")
        .group_by(pl.col("unit").str.to_lowercase().alias("key"), maintain_order=True)
        .agg(pl.col("unit").first(), pl.col("n").sum())
        .sort("n", descending=True, maintain_order=True)
    )
    is_common = pl.col("n") > max(1, 0.02 * counts.sum())
    is_symbol, is_whole_column = (
        pl.col("unit").str.contains(r"[\p{Sc}%]"),
        pl.col("n").sum() == counts.sum(),
    )
    return uses.filter(is_common | is_symbol | (is_whole_column & (len(units) <= _FEW_VALUES)))[
        "unit"
    ].to_list()


def are_labels(units: list[str], n_values: int) -> bool:
    """Whether numbers with several endings are names, like 1Story and 1.5Fin, or 4A and 4B."""
    are_letters = all(re.fullmatch("[A-Z]", unit) for unit in units) and not set(units) <= set(
        "KMB"
    )
    return len(units) > 1 and (n_values <= _FEW_VALUES or len(units) > _MOST_UNITS or are_letters)


def fractions_as_percent(values: pl.Series, units: pl.Series) -> pl.Series:
    """Among 5% and 6%, a bare 0.07 is a cell that lost its format, and means 7%."""
    bare, marked = values.filter(units == "").abs(), values.filter(units == "%").abs()
    if not (bare < 1).all() or not (marked > 1).any() or 2 * (marked > 1).sum() < len(marked):
        return values
    return (values * 100).zip_with(units == "", values)


def in_known_unit(
    values: np.ndarray, unit: str, known: Column, is_workbook: bool, before: str
) -> np.ndarray:
    """Excel holds 5% as 0.05, so one table can come with percentages and another with fractions.

    `before` says where the `known` column was seen.
    """
    if known.unit and unit and key(unit) != key(known.unit):
        raise NeurofitError(
            f"Column {quote(known.name)} was in {quote(known.unit)} {before}, but here it is in "
            f"{quote(unit)}. Convert it first."
        )
    sizes = np.abs(values[np.abs(values) > 0])
    if known.magnitude is None or not len(sizes) or (unit == "%") == (known.unit == "%"):
        return values
    factor = 0.01 if unit == "%" else 100
    distance = np.log(np.median(sizes) / known.magnitude)
    if abs(distance + np.log(factor)) >= abs(distance):
        return values
    if unit == "%" or is_workbook:
        return values * factor
    raise NeurofitError(
        f"Column {quote(known.name)} was in percent {before}, and {sizes[0]:g} could mean "
        f"{sizes[0]:g}% or {100 * sizes[0]:g}%. Write it with a % sign."
    )
