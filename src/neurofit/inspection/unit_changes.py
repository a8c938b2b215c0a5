"""Guessing whether a column that has moved is now in another unit."""

from collections.abc import Iterator

import numpy as np

# The first unit is that many of the second.
_CONVERSIONS = (
    ("square metres", "square feet", 10.7639),
    ("miles", "kilometres", 1.609344),
    ("metres", "feet", 3.28084),
    ("inches", "centimetres", 2.54),
    ("inches", "millimetres", 25.4),
    ("kilograms", "pounds", 2.20462),
    ("ounces", "grams", 28.3495),
    ("US gallons", "litres", 3.78541),
    ("hectares", "acres", 2.47105),
    ("kilowatts", "horsepower", 1.35),
    ("bars", "psi", 14.5038),
    ("metres a second", "kilometres an hour", 3.6),
    ("years", "months", 12.0),
    ("years", "days", 365.25),
    ("days", "hours", 24.0),
    ("hours", "minutes", 60.0),
    ("hours", "seconds", 3600.0),
)
_POWERS_OF_TEN = (10, 100, 1000, 1_000_000)
_MUCH_CLOSER, _AS_CLOSE = 0.4, 1.3  # ratios of distances
_LARGEST_GAP = 0.5  # between quantiles, as a share of their mean distance from the median


def guess_unit(before: np.ndarray, now: np.ndarray) -> str:
    """From the quantiles in training and now: the change in words, or "" if none fits."""

    def distance(quantiles: np.ndarray) -> float:
        return float(np.abs(quantiles - before)[len(before) // 10 : -len(before) // 10].mean())

    spread = np.abs(before - np.median(before)).mean()
    most = min(_MUCH_CLOSER * distance(now), _LARGEST_GAP * spread)
    fits = sorted((distance(undone), words) for words, undone in _undone(now))
    return " or ".join(words for gap, words in fits[:2] if gap <= min(most, _AS_CLOSE * fits[0][0]))


def _undone(now: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    for large, small, factor in _CONVERSIONS:
        yield f"{small} in place of {large}", now / factor
        yield f"{large} in place of {small}", now * factor
    for factor in _POWERS_OF_TEN:
        yield f"a unit {factor:,} times as small", now / factor
        yield f"a unit {factor:,} times as large", now * factor
    yield "Fahrenheit in place of Celsius", (now - 32) / 1.8
    yield "Celsius in place of Fahrenheit", now * 1.8 + 32
    yield "kelvins in place of Celsius", now - 273.15
    yield "Celsius in place of kelvins", now + 273.15
