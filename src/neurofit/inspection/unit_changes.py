"""Guessing whether a column that has moved is now in another unit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurofit.tables.column import Column
from neurofit.tables.names import words_in


class _Conversion(NamedTuple):
    """A number in the first unit, times the factor and plus the offset, is in the second."""

    first: str
    second: str
    factor: float
    hints: str  # the words that such a column's name or unit has
    offset: float = 0.0


_AREA = r".*area|sq\w*|.*sf|m2|ft2|size|surface|living|lot|land"
_LENGTH = "length|height|width|depth|diameter|girth|altitude|elevation|ft|feet|m|cm|mm|in"
_TIME = "age|time|duration|tenure|term|years?|months?|days?|hours?|minutes?|seconds?"
_WEIGHT, _HEAT = "weight|mass|wt|kg|lbs?|g|oz", r"\w?temp\w*|heat|c|f|celsius|fahrenheit"
_CONVERSIONS = (
    _Conversion("square metres", "square feet", 10.7639, _AREA),
    _Conversion("hectares", "acres", 2.47105, f"{_AREA}|ha|acres?"),
    _Conversion(
        "miles", "kilometres", 1.609344, r"km\w*|kilomet\w+|mile\w*|odo\w*|dist\w*|speed|mph"
    ),
    _Conversion("metres", "feet", 3.28084, _LENGTH),
    _Conversion("inches", "centimetres", 2.54, _LENGTH),
    _Conversion("inches", "millimetres", 25.4, f"{_LENGTH}|rain\\w*"),
    _Conversion("kilograms", "pounds", 2.20462, _WEIGHT),
    _Conversion("ounces", "grams", 28.3495, _WEIGHT),
    _Conversion("US gallons", "litres", 3.78541, r"volume|fuel|tank|gal\w*|l|lit\w+"),
    _Conversion("kilowatts", "horsepower", 1.35, r"\w*power|kw|b?hp|ps"),
    _Conversion("bars", "psi", 14.5038, "pressure|bar|psi"),
    _Conversion("metres a second", "kilometres an hour", 3.6, r"\w*speed|wind|velocity"),
    _Conversion("years", "months", 12, _TIME),
    _Conversion("years", "days", 365.25, _TIME),
    _Conversion("days", "hours", 24, _TIME),
    _Conversion("hours", "minutes", 60, _TIME),
    _Conversion("hours", "seconds", 3600, _TIME),
    _Conversion("Celsius", "Fahrenheit", 1.8, _HEAT, 32),
    _Conversion("Celsius", "kelvins", 1, _HEAT, 273.15),
)
_POWERS_OF_TEN = (10, 100, 1000, 1_000_000)
_FEWEST_VALUES = 8
_PLAIN_FACTOR = 5  # a smaller one could be a real change, unless the column's name speaks for it
_MUCH_CLOSER, _AS_CLOSE, _UNHINTED = 0.4, 1.3, 2.0  # ratios of distances
_LEAST_TOLERANCE, _BY_CHANCE = 0.1, 3.5  # of the spread; the second falls with the root of the rows


def guess_unit(column: Column, before: np.ndarray, now: np.ndarray, n_rows: float) -> str:
    """From the quantiles in training and now: the change in words, or "" if none fits."""

    def distance(quantiles: np.ndarray) -> float:
        return float(np.abs(quantiles - before)[len(before) // 10 : -len(before) // 10].mean())

    if len(np.unique(before)) < _FEWEST_VALUES:
        return ""
    spread = np.abs(before - np.median(before)).mean()
    most = min(
        _MUCH_CLOSER * distance(now), spread * (_LEAST_TOLERANCE + _BY_CHANCE / np.sqrt(n_rows))
    )
    most = min(most, distance(now - np.median(now) + np.median(before)) + _LEAST_TOLERANCE * spread)
    fits = sorted(
        (distance(undone) * (1 if is_hinted else _UNHINTED), words)
        for words, undone, is_hinted in _undone(now, words_in(f"{column.name} {column.unit}"))
        if distance(undone) <= most
    )
    return " or ".join(words for gap, words in fits[:2] if gap <= _AS_CLOSE * fits[0][0])


def _undone(now: np.ndarray, name: list[str]) -> Iterator[tuple[str, np.ndarray, bool]]:
    for first, second, factor, hints, offset in _CONVERSIONS:
        is_hinted = any(re.fullmatch(hints, word) for word in name)
        if is_hinted or factor > _PLAIN_FACTOR:
            yield f"{second} in place of {first}", (now - offset) / factor, is_hinted
            yield f"{first} in place of {second}", now * factor + offset, is_hinted
    for factor in _POWERS_OF_TEN:
        yield f"a unit {factor:,} times as small", now / factor, factor > 10
        yield f"a unit {factor:,} times as large", now * factor, factor > 10
