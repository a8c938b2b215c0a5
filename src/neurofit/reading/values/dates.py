"""Columns of dates, with their times of day and offsets."""

import re

import numpy as np
import polars as pl

from neurofit.tables.names import words_in

from .date_spellings import MICROSECONDS_PER_DAY, SERIAL, days_of, fields_of

_FEWEST_UNNAMED = 12  # different values, if only they show that digits are dates
_DATE_WORDS = {"datum", "fecha", "day", "dt", "timestamp", "month", "period", "yyyymm", "yyyymmdd"}

_TIME = (
    r"^(?<date>.+?)(?:(?:t|,? (?:at |um |à )?)(?<hour>[0-2]?[0-9]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?<half>[ap]m)?"
    r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[0-9][0-9]?):?(?<minutes>[0-9][0-9])?)?)?$"
)


class Dates:
    """Cells that may be dates, taken apart once so that they can be read in several ways."""

    def __init__(self, text: pl.Series) -> None:
        tidy = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        tidy = tidy.str.replace(r"^([0-9]{8})t?([0-9]{2})([0-9]{2})([0-9]{2})", "$1 $2:$3:$4")
        parts = tidy.str.extract_groups(_TIME).struct.unnest()
        days = parts["date"].fill_null("")
        distinct = days.unique(maintain_order=True)
        self._fields = [fields_of(one) for one in distinct]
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
        days = np.array([days_of(fields.get(order), last_year) for fields in self._fields])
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
    if not len(text) or not re.fullmatch(f"{digits}|{SERIAL}", text[0].strip()):
        return False
    text, is_named = text.str.strip_chars(), names_a_date(text.name)
    if text.str.contains(f"^({digits})$").all():
        return is_named or (text.n_unique() >= _FEWEST_UNNAMED and text.str.head(4).n_unique() > 1)
    is_period = words_in(text.name)[-1:] in (["month"], ["period"])  # as in spend_month
    return is_named and not is_period and text.str.contains(f"^({digits}|{SERIAL})$").all()
