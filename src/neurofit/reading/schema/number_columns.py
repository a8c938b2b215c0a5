"""Whether text is a column of numbers, in which unit, and what each of its cells then means."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from neurofit.fronts import spelled
from neurofit.reading.values.durations import HOUR, SECONDS_IN
from neurofit.reading.values.units import Unit, is_flag, split_ending, unit_key
from neurofit.tables.column import Column
from neurofit.tables.names import words_in
from neurofit.wording import quote

from .distinct_cells import Cells, DistinctCells
from .locale import (
    MARKS,
    OTHER_NOTATION,
    AmbiguityError,
    Locale,
    proven_marks,
    shows_another_locale,
)

NOT_A_NUMBER, OTHER_UNIT = "{} is not a number", "{} is in another unit than in training"
NEW_UNIT, LIMIT = "{} has a unit that training lacked", "{} is only a limit"
FRACTION = "{} has no % sign, and was taken as a fraction"

_RARE = 0.02  # of the rows: a unit with no more is a stray
_BARE_AMONG_FLAGS = 0.2  # letters after numbers are flags if this share of the rows has none
_FEW_VALUES = 20
_FLATS = re.compile(r"(?=.*B)\d\d?B?( \d\d?B?)*")  # or classes, or seats, but no billions
_PLAUSIBLE = 10  # times beyond the sizes in training
_MINUTE_WORDS = {"min", "mins", "minutes", "pace", "lap"}
_HOUR_WORDS = {"h", "hrs", "hour", "hours"}


class _Meaning(NamedTuple):
    factor: float = 1.0
    misfit: str = ""
    is_percent: bool = False


def infer_number(
    cells: DistinctCells, blank: Column, locale: Locale, is_wanted: bool
) -> Column | None:
    """`blank` with the cells' unit and notation, or None if they are text. If numbers are wanted,
    one cell that is a number is enough."""
    are_few = len(cells.text) <= min(_FEW_VALUES, cells.counts.sum() / 3)
    if are_few and not is_wanted and _FLATS.fullmatch(" ".join(cells.text)):
        return None
    column = _with_unit(cells, blank)
    misfits = _read(cells, column, cells.numbers["either"]).misfits
    is_read = ~(misfits[NOT_A_NUMBER] | misfits[OTHER_UNIT])
    n_foreign = cells.counts[misfits[OTHER_UNIT]].sum()
    mixes_units = n_foreign > (_RARE * cells.counts.sum() if len(cells.text) > _FEW_VALUES else 0)
    if not (is_read.any() if is_wanted else cells.are_mostly(is_read) and not mixes_units):
        return None
    column = replace(
        column,
        decimal=_infer_mark(cells, locale),
        separator=locale.sheet.separator,
        has_strays=not is_read.all(),
        has_limits=bool(misfits[LIMIT].any()),
    )
    # Where some cells have a % sign, only those show the usual size.
    is_typical = (cells.numbers["ending"].str.strip_chars() == "%").to_numpy() == (
        column.unit == "%"
    )
    return with_sizes(column, read_numbers(cells, column, locale).values[is_typical])


def with_sizes(column: Column, values: np.ndarray) -> Column:
    sizes = np.sort(np.abs(values[:: 1 + len(values) // 2000]))
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    return (
        replace(column, sizes=tuple(sizes[[0, len(sizes) // 2, -1]].tolist()))
        if len(sizes)
        else column
    )


def read_numbers(cells: DistinctCells, column: Column, locale: Locale) -> Cells:
    strays = _strays(cells, column, locale)
    values, misfits = _read(cells, column, _digits(cells, column, locale, strays))
    misfits = {**misfits, OTHER_NOTATION: strays}
    if locale.sheet.is_workbook:  # Excel holds 5% as 0.05, so there a fraction is no surprise
        return Cells(values, {note: own for note, own in misfits.items() if note != FRACTION})
    return Cells(values, misfits)


def seconds_in_unit(column: Column) -> float:
    return SECONDS_IN.get(column.unit.lower(), HOUR)


def _read(cells: DistinctCells, column: Column, digits: pl.Series) -> Cells:
    """`digits` is each cell's number as it is written."""
    endings = cells.numbers.select(pl.concat_str("currency", "ending", separator="|")).to_series()
    distinct = endings.unique()
    meanings = [_meaning(column, *one.split("|")) for one in distinct]
    of_cell = endings.cast(pl.Enum(distinct)).to_physical().to_numpy()
    factor, misfit, is_percent = (np.array([one[j] for one in meanings])[of_cell] for j in range(3))
    values = np.where(misfit == OTHER_UNIT, np.nan, digits.to_numpy() * factor)
    is_amount = digits.is_not_null().to_numpy()

    has_time_unit = column.unit.lower() in SECONDS_IN
    if (column.clock or has_time_unit) and np.isnan(values).any():
        times = cells.durations[column.clock or "h:m"].to_numpy() / seconds_in_unit(column)
        values = np.where(np.isnan(values) & (has_time_unit | ~is_amount), times, values)

    is_fraction = np.zeros(len(values), bool)
    if column.sizes and column.unit == "%":
        size, (_, usual, greatest) = np.abs(values), column.sizes
        is_fraction = (
            (endings == "|").to_numpy()
            & (size > 0)
            & (size < min(usual / 10, max(1, greatest / 50)))
        )
        values = np.where(is_fraction, 100 * values, values)
    elif column.sizes and column.sizes[1] <= 1:  # trained on fractions, as Excel holds percentages
        values = np.where(is_percent, values / 100, values)

    is_missing = np.isnan(values)
    misfits = {
        NOT_A_NUMBER: is_missing & ~is_amount,
        OTHER_UNIT: is_missing & is_amount,
        NEW_UNIT: ~is_missing & (misfit == NEW_UNIT),
        LIMIT: ~is_missing & cells.numbers["is_limit"].to_numpy(),
        FRACTION: is_fraction,
    }
    return Cells(values, misfits)


def _meaning(column: Column, currency: str, ending: str) -> _Meaning:
    known, suffixes = Unit.of(column.unit), dict(column.suffixes)
    if ending in suffixes:
        factor, unit = suffixes[ending], Unit(currency)
    elif known.measure and unit_key(ending) == unit_key(known.measure):  # so 300 K can be kelvin
        factor, unit = 1.0, Unit(currency, known.measure)
    else:
        factor, unit = split_ending(currency, ending, is_money=bool(known.currency))
    # Beside 1A and 2A, 1B is no billion.
    is_letter = factor != 1 and len(known.measure) == 1 and known.measure.isupper()
    if unit.fits(known) and not is_letter:
        return _Meaning(factor)
    if unit.measure == "%" and not column.unit:
        return _Meaning(factor, is_percent=True)
    is_addition = not column.unit or (not known.measure and Unit(unit.currency).fits(known))
    return _Meaning(factor, NEW_UNIT if is_addition else OTHER_UNIT)


def _with_unit(cells: DistinctCells, column: Column) -> Column:
    numbers = cells.numbers.with_columns(rows=cells.counts).filter(pl.col("either").is_not_null())
    uses = (
        numbers.group_by("currency", "ending", maintain_order=True).agg(pl.col("rows").sum()).rows()
    )
    n_rows = int(cells.counts.sum())
    endings = {ending for _, ending, _ in uses}
    if timed := _as_times(cells, column, endings):
        return timed
    if len(uses) == 1 and not uses[0][0] and uses[0][1] in (" K", " M", " B"):  # kelvin or molar
        return replace(column, unit=uses[0][1].strip())

    n_bare = sum(rows for _, ending, rows in uses if not ending)
    flags = [ending for ending in endings if is_flag(ending)]
    are_flags = n_bare >= _BARE_AMONG_FLAGS * n_rows or set("".join(flags)) <= set(" bepr*†()[]")
    suffixes = dict.fromkeys(sorted(flags) if are_flags else (), 1.0)
    if "m" in endings and endings & {"k", "K"}:
        suffixes["m"] = 1e6
    is_money = any(
        split_ending(currency, ending, False)[1].currency for currency, ending, _ in uses
    )
    units = [
        (
            Unit(currency) if ending in suffixes else split_ending(currency, ending, is_money)[1],
            rows,
        )
        for currency, ending, rows in uses
    ]

    def commonest(part: int, fewest: float) -> str:
        rows_of: Counter[str] = Counter()
        for unit, rows in units:
            rows_of[unit_key(unit[part])] += rows if unit[part] else 0
        best = max(units, key=lambda use: (rows_of[unit_key(use[0][part])], use[1]), default=None)
        return best[0][part] if best and rows_of[unit_key(best[0][part])] > fewest else ""

    is_percent = any(unit.measure == "%" for unit, _ in units)
    fewest = 0 if is_percent or not n_bare else max(1, _RARE * n_rows)
    unit = Unit(commonest(0, 0), commonest(1, fewest))
    return replace(column, unit=str(unit), suffixes=tuple(suffixes.items()))


def _as_times(cells: DistinctCells, column: Column, endings: set[str]) -> Column | None:
    """As a column of clock times or durations, if most cells are such, and not in one unit."""
    times = cells.durations
    is_time = times["h:m"].is_not_null().to_numpy()
    is_amount = cells.numbers["point"].is_not_null().to_numpy()
    scales = {
        SECONDS_IN.get(ending.strip().lower(), 60 if ending.strip() == "m" else 0)
        for ending in endings
    }
    if 2 * cells.counts[is_time].sum() <= cells.counts.sum():
        return None
    if not (is_time & ~is_amount).any() and len(scales - {0}) < 2:
        return None

    # 52:32 is too late for a time of day. A timesheet has such hours, but in round minutes.
    short = times.filter("is_short")["m:s"].to_numpy()
    words = set(words_in(cells.name))
    is_stopwatch = len(short) and 25 * 60 <= short.max() < 100 * 60
    is_stopwatch = is_stopwatch and ((short % 5).any() or len(short) < is_time.sum())
    if len(short) and (words & _MINUTE_WORDS or (is_stopwatch and not words & _HOUR_WORDS)):
        return replace(column, clock="m:s", unit="min" if len(short) == is_time.sum() else "h")
    return replace(column, clock="h:m", unit="h" if times["is_worded"].any() else "")


def _first_in_dispute(cells: DistinctCells) -> int | None:
    disputed = (cells.numbers["point"] != cells.numbers["comma"]).arg_true()
    return disputed[0] if len(disputed) else None


def _ambiguity(cells: DistinctCells, at: int) -> AmbiguityError:
    point, comma = (cells.numbers[mark][at] for mark in MARKS)
    message = (
        f"In column {quote(cells.name)}, {quote(cells.text[at])} could be {point:g} or {comma:g}."
    )
    return AmbiguityError(message, "decimal", MARKS)


def _infer_mark(cells: DistinctCells, locale: Locale) -> str | None:
    """From the user, the column's own cells, the sheet's other columns, or its separator."""
    proven = proven_marks(cells.numbers)
    disputed = _first_in_dispute(cells)
    separator = locale.sheet.separator
    if locale.options.decimal or len(proven) == 1 or disputed is None:
        return locale.options.decimal or (proven.pop() if len(proven) == 1 else None)
    if not proven and locale.decimal:
        return locale.decimal
    has_point = "." in cells.text[disputed]
    if proven or not (separator == "," or (has_point and separator != ";")):
        raise _ambiguity(cells, disputed)
    if not has_point:
        example = f"{quote(cells.text[disputed])} in {quote(cells.name)}"
        remedy = f"; {spelled('decimal', 'comma')} reads it as a decimal"
        locale.remarks[f"Took the comma of {example} as a thousands mark{remedy}."] = None
    return "point"


def _strays(cells: DistinctCells, column: Column, locale: Locale) -> np.ndarray:
    """In a frame, or a file like the training file, the odd cells with the other decimal mark."""
    none = np.zeros(len(cells.text), bool)
    is_alike = locale.sheet.is_typed or (
        column.decimal and locale.sheet.separator == column.separator
    )
    if locale.options.decimal or not is_alike:
        return none
    is_number = cells.numbers["either"].is_not_null()
    is_foreign = (is_number & cells.numbers[column.decimal or "point"].is_null()).to_numpy()
    return none if shows_another_locale(is_foreign) else is_foreign


def _digits(cells: DistinctCells, column: Column, locale: Locale, strays: np.ndarray) -> pl.Series:
    """Each cell's number. Most can be read in one way only; the mark is for those like 1.234."""
    numbers, separator = cells.numbers, locale.sheet.separator
    proven = proven_marks(numbers.filter(~strays))
    disputed = _first_in_dispute(cells)
    mark = locale.options.decimal or (min(proven) if len(proven) == 1 else None)
    is_guess = False
    if mark is None and disputed is not None:
        if strays.any() or (column.decimal and separator in (column.separator, None)):
            mark = column.decimal or "point"
        elif not (mark := locale.decimal):  # another kind of file than in training, with no clue
            mark = {",": "point", ";": "comma"}.get(separator or "", column.decimal or "point")
            is_guess = True
            if not column.sizes and separator != ",":
                raise _ambiguity(cells, disputed)
    if mark == "comma" and not is_guess:
        locale.remarks["Numbers have decimal commas."] = None
    preferred, other = (pl.col(one) for one in (MARKS[::-1] if mark == "comma" else MARKS))
    if is_guess and column.sizes:
        low = column.sizes[0] / _PLAUSIBLE
        high = column.sizes[-1] * _PLAUSIBLE
        is_odd = ~preferred.abs().is_between(low, high) & other.abs().is_between(low, high)
        preferred = pl.when(is_odd).then(other).otherwise(preferred)
    return numbers.select(pl.coalesce(preferred, other)).to_series()
