"""Numbers that stand for 'no value', such as -200 or 9999."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled
from neurofit.reading.options import ReadOptions
from neurofit.tables.column import Column
from neurofit.tables.names import words_in
from neurofit.wording import figure, listing, quote

from .units import Unit

_FEWEST_OTHER_VALUES = 5
_FAR_ABOVE = 4  # times the other values' range
_PRICE_WORDS = {"price", "cost", "fee", "fare", "rent", "amount", "preis", "prix", "precio", "msrp"}


def find_missing_codes(column: Column, values: np.ndarray) -> list[float]:
    """Extreme values that repeat, look made up, and lie far from all the others."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ():
        if np.isfinite(extreme) and _looks_made_up(extreme):
            is_code = values == extreme
            others = values[~is_code & ~np.isnan(values)]
            if (
                is_code.sum() > 1
                and _is_far(extreme, others)
                and not _may_be_price(column, extreme, others)
            ):
                return [float(extreme), *find_missing_codes(column, others)]
    return []


def _looks_made_up(value: float) -> bool:
    nines = re.fullmatch(r"-?9{2,}[89]?(\.9+|\.0)", str(float(value)))
    return bool(nines) or (value < 0 and value == round(value))


def _is_far(code: float, others: np.ndarray) -> bool:
    if len(np.unique(others[:: 1 + len(others) // 10_000])) < _FEWEST_OTHER_VALUES:
        return False
    low, high = others.min(), others.max()
    if code > 0:
        return bool(code - high > _FAR_ABOVE * (high - low) and code > 2 * high)
    # Under a column that is never negative, a long upper tail says nothing about the gap.
    is_below_zero = code <= -9 and low >= 0 and low - code > np.quantile(others, 0.25) - low
    return bool(max(low - code, code - high) > high - low or is_below_zero)


def _may_be_price(column: Column, value: float, others: np.ndarray) -> bool:
    """Prices end in nines on purpose."""
    is_money = Unit.of(column.unit).currency or _PRICE_WORDS & set(words_in(column.name))
    others_end_in_nine = np.mean((np.floor(others) % 10 == 9) | np.isclose(others % 1, 0.99)) > 0.5
    return bool(0 < value < 100 * others.max() and (is_money or others_end_in_nine))


def stated_codes(options: ReadOptions) -> tuple[float, ...]:
    if not options.missing:
        return ()
    written = pl.Series([code.replace(",", ".") for code in options.missing], dtype=pl.String)
    return tuple(written.cast(pl.Float64, strict=False).drop_nulls().drop_nans())


def with_found_codes(
    column: Column, values: np.ndarray, options: ReadOptions, is_typed: bool, is_target: bool
) -> tuple[Column, list[str]]:
    """With the codes for 'missing' that nobody declared, and remarks on them. Typed numbers are
    taken as they are, and in a target a code is too much to guess."""
    if "none" in map(str.lower, options.missing) or not (
        found := find_missing_codes(column, values)
    ):
        return column, []
    name = quote(column.name)
    code = found[0]
    keeps = spelled("missing", "none")
    if is_typed:
        remedy = f"If it means 'missing', add {spelled('missing', code)}."
        return column, [f"Kept {figure(code, 10)} in {name}. {remedy}"]
    if is_target:
        others = values[values != code]
        raise NeurofitError(
            f"The target {name} is {code:.10g} again and again, far from its other values "
            f"({figure(np.nanmin(others))} to {figure(np.nanmax(others))}). If that means "
            "'missing', "
            f"add {spelled('missing', code)}. If it is real, add {keeps}."
        )
    remark = (
        f"Read {listing(figure(one, 10) for one in found)} as missing in {name}; {keeps} keeps it."
    )
    return replace(column, missing_codes=(*column.missing_codes, *found)), [remark]
