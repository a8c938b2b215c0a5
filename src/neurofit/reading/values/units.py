"""What stands around a number: a currency, a multiplier, a unit or a flag."""

import re
from typing import NamedTuple, Self

from .numbers import CURRENCY

MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_MULTIPLIER_WORDS = {"thousand": 1e3, "lakh": 1e5, "mn": 1e6, "mio": 1e6, "million": 1e6}
_MULTIPLIER_WORDS |= {"crore": 1e7, "bn": 1e9, "billion": 1e9}
_MONEY_MULTIPLIERS = {"m": 1e6, "b": 1e9}  # elsewhere, metres or minutes
# Statistical offices mark a figure as provisional, estimated and so on.
_FLAG = re.compile(r" [bcdefnprsuz]{1,2}| [EPR]| ?(?:[*†]+|[(\[]\w+[)\]])")
_CURRENCY = re.compile(rf"(?:{CURRENCY})(?![^\W\d])")


class Unit(NamedTuple):
    currency: str = ""
    measure: str = ""  # such as kg, or /month

    @classmethod
    def of(cls, text: str) -> Self:
        money = _CURRENCY.match(text := text.strip())
        return cls(money[0], text[money.end() :].strip()) if money else cls("", text)

    def __str__(self) -> str:
        return f"{self.currency} {self.measure}".strip().replace(" /", "/")

    def fits(self, known: Unit) -> bool:
        """A cell may leave out its column's currency or measure, but may not have another."""
        return all(
            not own or unit_key(own) == unit_key(other)
            for own, other in zip(self, known, strict=True)
        )


def unit_key(unit: str) -> str:
    """The same for kg, KG and kgs, but not for mW and MW, or Mb and MB."""
    bare = re.sub(r"[. ]", "", unit)
    if len(bare) > 2 and bare[-1] == "s" and bare.isalpha():
        bare = bare[:-1]
    if len(bare) in (2, 3) and bare.lower() not in ("min", "mph", "mpg", "mi", "ml", "mo", "lb"):
        prefix = bare[0] if bare[0] in "mM" else bare[0].lower()
        last = bare[-1]
        return prefix + bare[1:-1].lower() + (last if last in "bB" else last.lower())
    return bare if bare in ("m", "M") else bare.lower()


def split_ending(currency: str, ending: str, is_money: bool) -> tuple[float, Unit]:
    """A cell's multiplier and its unit, from what stands before and after its digits."""
    first, rest = re.fullmatch(r" ?([^\W\d]*)\.?(.*)", ending).groups()  # type: ignore[union-attr]
    late = Unit.of(rest)
    is_money = is_money or bool(currency or late.currency)
    factor = MULTIPLIERS.get(first) or _MULTIPLIER_WORDS.get(first.lower())
    factor = factor or (_MONEY_MULTIPLIERS.get(first) if is_money else None)
    if not factor or rest[:1].isdigit():
        factor, late = 1.0, Unit.of(ending)
    return factor, Unit(currency or late.currency, late.measure)


def is_flag(ending: str) -> bool:
    return _FLAG.fullmatch(ending) is not None
