"""Numbers as people write them: either decimal mark, thousands marks, signs and units."""

import re

import polars as pl

from .dates import EXCEL_SERIAL

_SAMPLE = 1000
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|Rs\.?|kr\.?"
_NUMBER = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<currency>{_CURRENCY})? ?(?<late_sign>[-+(])?"
    r"(?<digits>[0-9][0-9.,' ]*?|[.,][0-9]+)(?<exponent>[eE][-+]?[0-9]+)?(?<minus>-)?"
    r" ?(?<unit>[\p{L}\p{Sc}%‰°][\p{L}\p{Sc}%°/.]{0,9}[23]?)?(?<close>\))?$"
)
_CLOCK = (
    r"(?i)^(?<hour>[0-9]{1,3}):(?<minute>[0-5][0-9])"
    r"(:(?<second>[0-5][0-9](\.[0-9]+)?))? ?(?<half>[ap]m)?$"
)

# Values that a thousands mark could explain as well as a decimal point.
_THOUSANDS_OR_DECIMAL = r"^\s*[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})?\s*$"


def as_numbers(text: pl.Series) -> pl.DataFrame:
    """Each cell's value with a decimal `point` and with a decimal `comma`, null where it cannot
    be read that way, and its `unit`. A time such as 18:30 is read as hours."""
    tidy = (
        text.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace_many(["−", "–", "’"], ["-", "-", "'"])
        .str.replace(r"([0-9])[.,]-+( |$)", "$1$2")  # 12,- is a round price
        .str.replace(r"^(\p{Sc}) *-$|^- *(\p{Sc})$", "0 $1$2")  # and $ - is an accountant's zero
    )
    parts = tidy.str.extract_groups(_NUMBER).struct.unnest()
    parts = parts.with_columns(_hours(tidy).alias("hours"))
    sign, late_sign = pl.col("sign"), pl.col("late_sign")
    opened = pl.col("open").is_not_null() | late_sign.eq_missing("(")
    negative = opened | sign.eq_missing("-") | late_sign.eq_missing("-")
    negative |= pl.col("minus").is_not_null()

    def value(decimal: str, thousands: str) -> pl.Expr:
        # Groups are of three digits, or in India of two before the last.
        groups = rf"[1-9][0-9]{{0,2}}(([{thousands}' ][0-9]{{3}})+|(,[0-9]{{2}})+,[0-9]{{3}})"
        digits = pl.col("digits")
        valid = digits.str.contains(rf"^({groups}|[0-9]*)([{decimal}][0-9]*)?$")
        valid &= opened == pl.col("close").is_not_null()
        plain = digits.str.replace_all(f"[{thousands}' ]", "").str.replace(",", ".")
        size = (plain + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
        signed = pl.when(negative).then(-size).otherwise(size)
        return pl.when(valid & size.is_finite()).then(signed).otherwise("hours")

    unit = pl.concat_str("currency", "unit", separator=" ", ignore_nulls=True)
    return parts.select(point=value(".", ","), comma=value(",", "."), unit=unit)


def _hours(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    # Beside 1:01:20, a time such as 59:30 is minutes and seconds.
    is_short = (
        second.is_null() & second.is_not_null().any() & (hour.filter(second.is_null()).max() >= 24)
    )
    hours = hour + minute / 60 + second.fill_null(0) / 3600
    return parts.select(pl.when(is_short).then(hours / 60).otherwise(hours)).to_series()


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The column as floats, if every cell is a bare number that can mean nothing else."""
    sample = text.head(_SAMPLE).drop_nulls()
    sample = sample if len(sample) else text.drop_nulls().head(_SAMPLE)
    in_doubt = (
        sample.str.contains(_THOUSANDS_OR_DECIMAL).all()
        and sample.str.contains(".", literal=True).any()
    )
    if (
        in_doubt
        or sample.cast(pl.Float64, strict=False).has_nulls()
        or are_codes(sample)
        or are_packed_dates(sample)
    ):
        return None
    values = text.cast(pl.Float64, strict=False)
    return None if values.null_count() > text.null_count() or values.is_infinite().any() else values


def are_codes(text: pl.Series) -> bool:
    """Digits padded with zeros to one length, like postcodes, name things and count nothing."""
    padded = text.str.contains(r"^0\d{3,}$").any()
    return padded and text.str.contains(r"^\d+$").all() and text.str.len_bytes().n_unique() == 1


def are_packed_dates(text: pl.Series) -> bool:
    """20240131, or Excel's 45322, is a date only if the column's name says so."""
    named = re.search(r"(?i)date|(^|[^a-z])day$", text.name) is not None
    packed = rf"^((19|20)\d\d[01]\d[0-3]\d|{EXCEL_SERIAL})$"
    return named and len(text) > 0 and text.str.contains(packed).all()
