"""The names of the months, in English and other languages."""

import unicodedata
from functools import cache
from itertools import product

_ENGLISH = "january february march april may june july august september october november december"
# Where two have one word for different months, the earlier counts.
_LANGUAGES = "de de_AT fr es pt it nl sv da nb pl cs sk ru uk tr fi hu ro el bg id ca"


def month_number(word: str) -> int | None:
    word = _plain(word)
    return _english().get(word) or _foreign().get(word)


def _plain(word: str) -> str:
    """In lower case, with no accents or full stop."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word.casefold())))


@cache
def _english() -> dict[str, int]:
    months = enumerate(_ENGLISH.split(), 1)
    return {spelling: number for number, name in months for spelling in (name, name[:3], name[:4])}


@cache
def _foreign() -> dict[str, int]:
    from babel.dates import get_month_names  # few tables need it

    numbers = {"mrz": 3, "maerz": 3}  # as Excel and keyboards without an ä have März
    for language, context, width in product(
        _LANGUAGES.split(), ("format", "stand-alone"), ("wide", "abbreviated")
    ):
        for number, name in get_month_names(width, context, language).items():  # type: ignore[arg-type]
            numbers.setdefault(_plain(name.split()[-1]), number)
    return numbers
