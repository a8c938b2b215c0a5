"""Dates and periods as people write them. A period is read as its first day."""

import re
from datetime import date

import numpy as np
import polars as pl

from neurofit.tables.names import words_in

from .months import month_number
from .zones import MICROSECONDS_PER_DAY

DATE_ORDERS = ("day-first", "month-first", "year-first")
_SERIAL = r"[2-5]\d{4}(?:\.\d+)?"  # Excel's days since 1899, for 1954 to 2064
_SERIAL_OF_1970 = 25_569
_EPOCH = date(1970, 1, 1).toordinal()
_FEWEST_UNNAMED = 12  # different values, if only they show that digits are dates
_DATE_WORDS = {"datum", "fecha", "day", "dt", "timestamp", "month", "period", "yyyymm", "yyyymmdd"}

_TIME = (
    r"^(?<date>.+?)(?:(?:t|,? (?:at |um |à )?)(?<hour>[0-2]?[0-9]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?<half>[ap]m)?"
    r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[0-9][0-9]?):?(?<minutes>[0-9][0-9])?)?)?$"
)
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


class Dates:
    """Cells that may be dates, taken apart once so that they can be read in several ways."""

    def __init__(self, text: pl.Series) -> None:
        tidy = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        tidy = tidy.str.replace(r"^([0-9]{8})t?([0-9]{2})([0-9]{2})([0-9]{2})", "$1 $2:$3:$4")
        parts = tidy.str.extract_groups(_TIME).struct.unnest()
        days = parts["date"].fill_null("")
        distinct = days.unique(maintain_order=True)
        self._fields = [_fields_of(one) for one in distinct]
        self._of_cell = days.cast(pl.Enum(distinct)).to_physical().to_numpy()

        def number(name: str) -> pl.Expr:
            return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

        half, hour = pl.col("half"), number("hour")
        hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        offset = (number("hours") * 60 + number("minutes")) * pl.when(sign="-").then(
            -60e6
        ).otherwise(60e6)
        self._times, self.offsets = (
            parts.select(
                time=(((hours * 60 + number("minute")) * 60 + number("second")) * 1e6).round(),
                offset=pl.when(pl.col("utc").is_not_null() | pl.col("sign").is_not_null()).then(
                    offset
                ),
            )
            .to_numpy()
            .T
        )  # in microseconds; an offset is NaN where the cell has none

    def clock(self, order: str, last_year: int) -> np.ndarray:
        """Each cell in microseconds since 1970, on its own clock; NaN where it is no date."""
        days = np.array([_days(fields.get(order), last_year) for fields in self._fields])
        return np.round(days[self._of_cell] * MICROSECONDS_PER_DAY) + self._times

    def short_years(self, order: str) -> set[int]:
        own = (fields[order] for fields in self._fields if order in fields)
        return {int(one["year"]) for one in own if len(one.get("year", "")) == 2}

    @property
    def depend_on_order(self) -> bool:
        return any(
            fields and fields.get("day-first") is not fields.get("year-first")
            for fields in self._fields
        )


def _fields_of(text: str) -> dict[str, dict[str, str]]:
    """By date order, the year, month and day that the text would have."""
    if re.fullmatch(_SERIAL, text):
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


def _days(fields: dict[str, str] | None, last_year: int) -> float:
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


def names_a_date(name: str) -> bool:
    """As order_date and BirthDate do, but not candidate_salary or spend_to_date."""
    words = words_in(name)
    if "to" in words[:-1] or {"per", "by"} & set(words):
        return False
    ends = {*words[:1], *words[-1:]}
    is_date = r"(?!(candi|vali|man|consoli|up|accommo)date)(\w*dates?|date(time|key|id))"
    return any(re.fullmatch(is_date, word) for word in ends) or bool(_DATE_WORDS & set(words[-1:]))


def are_packed_dates(text: pl.Series) -> bool:
    """Whether bare digits are dates: 20240131 or 202401 if the name or many values say so, and
    Excel's 45322 if the name does."""
    digits = r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d{6})?)?"
    if not len(text) or not re.fullmatch(f"{digits}|{_SERIAL}", text[0].strip()):
        return False
    text, is_named = text.str.strip_chars(), names_a_date(text.name)
    if text.str.contains(f"^({digits})$").all():
        return is_named or (text.n_unique() >= _FEWEST_UNNAMED and text.str.head(4).n_unique() > 1)
    is_period = words_in(text.name)[-1:] in (["month"], ["period"])  # as in spend_month
    return is_named and not is_period and text.str.contains(f"^({digits}|{_SERIAL})$").all()
