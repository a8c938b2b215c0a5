"""Numbers as people write them: either decimal mark, thousands marks, signs and endings."""

import polars as pl

from .dates import are_packed_dates

_SAMPLE = 1000
CURRENCY = r"[A-Z]{0,2}[$¢-¥֏৳฿₠-₿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|Rs\.?|kr\.?"
_NUMBER = (
    rf"^(?<limit>[<>]=?|[≤≥])? ?(?<open>\()?(?<sign>[-+])? ?(?<currency>{CURRENCY})? ?"
    r"(?<late_sign>[-+(])?(?<digits>[0-9][0-9.,' ]*?|[.,][0-9]+)(?<exponent>[eE][-+]?[0-9]+)?"
    r"(?<minus>-)?(?<ending> ?(?:[\p{L}\p{Sc}%‰°/*†][\p{L}\p{Sc}%°/.*† ]{0,15}[23]?"
    r"|[(\[]\p{L}{1,2}[)\]]))?(?<close>\))?$"
)
# Values that a thousands mark could explain as well as a decimal point.
_THOUSANDS_OR_DECIMAL = r"^\s*[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})?\s*$"


def as_numbers(text: pl.Series) -> pl.DataFrame:
    """Each cell's value with a decimal `point` and with a decimal `comma`, null where it cannot
    be read that way, and `either`; the `currency` before it, its `ending`, and if it `is_limit`."""
    tidy = (
        text.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace_many(["−", "–", "’"], ["-", "-", "'"])
        .str.replace(r"([0-9])[.,]-+( |$)", "$1$2")  # 12,- is a round price
        .str.replace(r"^(\p{Sc}) *-$|^- *(\p{Sc})$", "0 $1$2")  # and $ - is an accountant's zero
        .str.replace(r"(?i)^true$", "1")
        .str.replace(r"(?i)^false$", "0")
    )
    parts = tidy.str.extract_groups(_NUMBER).struct.unnest()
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
        return pl.when(valid & size.is_finite()).then(pl.when(negative).then(-size).otherwise(size))

    return parts.select(
        pl.col("currency", "ending").fill_null(""),
        point=value(".", ","),
        comma=value(",", "."),
        is_limit=pl.col("limit").is_not_null(),
    ).with_columns(either=pl.coalesce("point", "comma"))


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The column as floats, if every cell is a bare number that can mean nothing else."""
    sample = text.head(_SAMPLE).drop_nulls()
    sample = sample if len(sample) else text.drop_nulls().head(_SAMPLE)
    if (
        sample.cast(pl.Float64, strict=False).has_nulls()
        or are_codes(sample)
        or are_packed_dates(sample)
    ):
        return None
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count() or values.is_infinite().any():
        return None
    is_in_doubt = (
        sample.str.contains(_THOUSANDS_OR_DECIMAL).all()
        and text.str.contains(".", literal=True).any()
        and text.str.contains(_THOUSANDS_OR_DECIMAL).all()
    )
    return None if is_in_doubt else values


def are_codes(text: pl.Series) -> bool:
    """Digits padded with zeros to one length, like postcodes, name things and count nothing."""
    padded = text.str.contains(r"^0\d{3,}$").any()
    return padded and text.str.contains(r"^\d+$").all() and text.str.len_bytes().n_unique() == 1
