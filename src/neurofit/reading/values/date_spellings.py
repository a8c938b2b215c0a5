"""One day or period as people write it. A period is read as its first day."""

import re
from datetime import date

import numpy as np

from .months import month_number

MICROSECONDS_PER_DAY = 86_400e6
DATE_ORDERS = ("day-first", "month-first", "year-first")
SERIAL = r"[2-5]\d{4}(?:\.\d+)?"  # Excel's days since 1899, for 1954 to 2064
_SERIAL_OF_1970 = 25_569
_EPOCH = date(1970, 1, 1).toordinal()
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?", r"(?P<name>[^\W\d_]{3,12})\.?"
_YEAR, _FULL_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling)
    for spelling in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?",
        rf"{_FULL_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)?",
        rf"{_FULL_YEAR}(?:[-/]|[- ]?m)(?P<month>[01]\d)",
        _FULL_YEAR,
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)/\d{4}-\d\d-\d\d",
        rf"{_FULL_YEAR}[m年](?P<month>\d\d?)月?",
        rf"(?P<month>[01]?\d)[-/]{_FULL_YEAR}",
        rf"{_FULL_YEAR}[-/ :]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ']+{_YEAR}",
        rf"(?P<quarter>[1-4])q ?{_YEAR}",
        rf"{_FULL_YEAR}[- ]?w(?P<week>\d\d?)(?:-(?P<day>[1-7]))?",
        rf"(?:[^\W\d]{{2,}}\.?,? )?{_DAY}\.?(?: de | of |[-/ ])?"
        rf"{_NAME},?(?: de |[-/ ])?{_YEAR}(?: \u0433\.)?",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"{_NAME},?(?: de |[-/ ]){_FULL_YEAR}",
        rf"{_NAME}-(?P<year>\d\d)",
        rf"{_FULL_YEAR}\.?[-/ ]{_NAME}(?:[-/ ]?{_DAY}\.?)?",
    )
]
_THREE_NUMBERS = re.compile(_WEEKDAY + r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)")


def fields_of(text: str) -> dict[str, dict[str, str]]:
    """By date order, the year, month and day that the text would have."""
    if re.fullmatch(SERIAL, text):
        return dict.fromkeys(DATE_ORDERS, {"serial": text})  # noqa: RUF024 (nothing changes it)
    if match := _THREE_NUMBERS.fullmatch(text):
        first, mark, middle, last = match.groups()
        fields = {"day-first": {"day": first, "month": middle, "year": last}}
        if mark != ".":
            fields["month-first"] = {"month": first, "day": middle, "year": last}
        if len(first) == len(last) == 2:
            fields["year-first"] = {"year": first, "month": middle, "day": last}
        return fields
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    return dict.fromkeys(DATE_ORDERS, match.groupdict("")) if match else {}


def days_of(fields: dict[str, str] | None, last_year: int) -> float:
    if not fields:
        return np.nan
    if "serial" in fields:
        return float(fields["serial"]) - _SERIAL_OF_1970
    year, day = int(fields["year"]), int(fields.get("day") or 1)
    if len(fields["year"]) == 2:
        year = last_year - (last_year - year) % 100
    try:
        if "week" in fields:
            return date.fromisocalendar(year, int(fields["week"]), day).toordinal() - _EPOCH
        if "quarter" in fields:
            month = 3 * int(fields["quarter"]) - 2
        elif "name" in fields:
            month = month_number(fields["name"]) or 0
        else:
            month = int(fields.get("month", 1))
        return date(year, month, day).toordinal() - _EPOCH
    except ValueError:
        return np.nan


def day_of(text: str, order: str | None, last_year: int) -> float | None:
    """For a date of digits alone, if it is one in that order, or in the same way in any."""
    if not re.fullmatch(r"[0-9]+[-/.][0-9]+[-/.][0-9]+", text):
        return None
    fields = fields_of(text)
    is_open = fields.get("day-first") is not fields.get("year-first")
    days = days_of(fields.get(order or "") if is_open else fields.get("day-first"), last_year)
    return None if np.isnan(days) else float(days)
