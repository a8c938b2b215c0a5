"""Times of day and durations: 18:30, 1:02:00, 2h 50m."""

import polars as pl

HOUR = 3600
_NAMES = {
    86_400: "d day days",
    HOUR: "h hr hrs hour hours std",
    60: "min mins minute minutes",
    1: "s sec secs second seconds",
}
SECONDS_IN = {name: seconds for seconds, names in _NAMES.items() for name in names.split()}

_CLOCK = (
    r"^(?:(?<days>[0-9]+) days?,? )?(?<first>[0-9]{1,3}):(?<second>[0-5][0-9](?:\.[0-9]+)?)"
    r"(?::(?<third>[0-5][0-9](?:\.[0-9]+)?))? ?(?<half>[ap]m)?$"
)
_IN_WORDS = _NAMES | {60: f"{_NAMES[60]} m"}  # beside hours or seconds, m is no metre
# With a p and a t, as ISO 8601 writes it: PT2H50M.
_WORDED = "^p?{}t?{}{}{}$".format(
    *(
        rf"(?:(?<s{seconds}>[0-9]+(?:\.[0-9]+)?) ?(?:{names.replace(' ', '|')}),? ?)?"
        for seconds, names in _IN_WORDS.items()
    )
)


def as_durations(text: pl.Series) -> pl.DataFrame:
    """Each cell's seconds if 12:30 is `h:m`, and if it is `m:s`; null where it is no time.

    `is_short` marks the cells where those differ, and `is_worded` those like 2h 50m.
    """
    tidy = text.str.strip_chars().str.to_lowercase()
    clock, words = (tidy.str.extract_groups(one).struct.unnest() for one in (_CLOCK, _WORDED))

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64)

    half, first = pl.col("half"), number("first")
    hours = pl.when(half.is_null()).then(first).otherwise(first % 12 + 12 * (half == "pm"))
    hours += 24 * number("days").fill_null(0)
    on_clock = hours * HOUR + number("second") * 60 + number("third").fill_null(0)
    is_short = first.is_not_null() & pl.all_horizontal(pl.col("days", "third", "half").is_null())
    is_worded = pl.any_horizontal(pl.col(words.columns).is_not_null())
    worded = pl.sum_horizontal(number(f"s{seconds}") * seconds for seconds in _NAMES)
    seconds = pl.when(is_worded).then(worded).otherwise(on_clock)
    return clock.hstack(words).select(
        seconds.alias("h:m"),
        pl.when(is_short).then(first * 60 + number("second")).otherwise(seconds).alias("m:s"),
        is_short=is_short,
        is_worded=is_worded,
    )
