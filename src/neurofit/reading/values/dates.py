"""Dates as people write them."""

import polars as pl

MICROSECONDS_PER_DAY = 86_400e6
EXCEL_SERIAL = r"[2-5][0-9]{4}(?:\.[0-9]+)?"  # days since 1899, for 1954 to 2064
_SERIAL_OF_1970 = 25_569

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, month in enumerate(_MONTHS.split(), 1)
    for spelling in (month, month[:3], month[:4])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?)?"  # the local clock counts, so a zone is passed over
)
_DAY, _NAME = r"(?<day>\d\d?)(?:st|nd|rd|th)?", r"(?<month>[a-z]{3,9})\.?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_PLAIN_SPELLINGS = (
    r"(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)",
    r"(?<year>(?:19|20)\d\d)(?<month>[01]\d)(?<day>[0-3]\d)",
    r"(?<year>(?:19|20)\d\d)[-/](?<month>[01]\d)(?<day>)",
    r"(?<month>[01]?\d)[-/](?<day>)(?<year>(?:19|20)\d\d)",
    rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"{_NAME},?[-/ ](?<day>)(?<year>\d{{4}})",
    rf"{_NAME}-(?<day>)(?<year>\d\d)",
    rf"(?<year>\d{{4}})[-/ ]{_NAME}[-/ ]?(?<day>\d?\d?)",
)
_DAY_FIRST = rf"(?<day>\d\d?)[-/.] ?(?<month>\d\d?)[-/.] ?{_YEAR}"
_MONTH_FIRST = rf"(?<month>\d\d?)[-/](?<day>\d\d?)[-/]{_YEAR}"


def as_dates(text: pl.Series) -> pl.DataFrame:
    """Each cell in days since 1970, read `day_first` and `month_first`; null where it cannot be."""
    tidy = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    tidy = tidy.clear(len(tidy)) if _are_seasons(tidy) else tidy
    plain = tidy.str.extract(f"^({EXCEL_SERIAL})$").cast(pl.Float64) - _SERIAL_OF_1970
    for spelling in _PLAIN_SPELLINGS:
        if plain.has_nulls():
            plain = plain.fill_null(_days(tidy, spelling))
    return pl.DataFrame(
        {
            "day_first": plain.fill_null(_days(tidy, _DAY_FIRST)),
            "month_first": plain.fill_null(_days(tidy, _MONTH_FIRST)),
        }
    )


def _are_seasons(text: pl.Series) -> bool:
    """2009-10 and 2010-11 together are fiscal years, and not October and November."""
    years = (
        text.str.extract_groups(r"^\d\d(\d\d)[-/](\d\d)$")
        .struct.unnest()
        .cast(pl.Int64, strict=False)
    )
    return text.n_unique() > 1 and ((years[:, 0] + 1) % 100 == years[:, 1]).fill_null(False).all()


def _days(text: pl.Series, spelling: str) -> pl.Series:
    pattern = f"^{_WEEKDAY}{spelling}{_TIME}$".replace(r"\d", "[0-9]")
    parts = text.str.extract_groups(pattern).struct.unnest()
    if not parts["year"].count():
        return parts["year"].cast(pl.Float64)

    def number(name: str, default: int = 0) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(default)

    named_month = pl.col("month").replace_strict(_MONTH_NUMBERS, default=None)
    month = pl.col("month").cast(pl.Int64, strict=False).fill_null(named_month)
    year = pl.col("year").cast(pl.Int64)
    year = pl.when(year >= 100).then(year).otherwise(year + 1900 + 100 * (year < 40))
    iso = pl.concat_str(year, month, number("day", 1).cast(pl.Int64), separator="-")
    date = iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour"))
    hours = hour.otherwise(number("hour") % 12 + 12 * (half == "pm"))
    seconds = (date * 1440 + hours * 60 + number("minute")) * 60 + number("second")
    return parts.select(seconds * 1e6 / MICROSECONDS_PER_DAY).to_series()
