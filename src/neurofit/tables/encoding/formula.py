"""Reading terms such as log(x), x^2 and a*b. They are parsed, and never evaluated as code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from neurofit.errors import NeurofitError
from neurofit.tables.column import CATEGORICAL, NUMBER, Column
from neurofit.tables.names import Names
from neurofit.wording import quote

_LARGEST_POWER, _LONGEST_TERM = 10, 400
_POWER = re.compile(r"(.+)\^\s*\(?\s*(-?\d*\.?\d+)\s*(?:/\s*([1-9]\d*))?\s*\)?", re.DOTALL)
_CALL = re.compile(r"(log|ln|sqrt)\s*\((.+)\)", re.DOTALL | re.IGNORECASE)
_FORMS = "log(x), sqrt(x), x^2, 1/x or a*b"


class Power(NamedTuple):
    """A column, or its logarithm, to a power."""

    source: int
    is_log: bool = False
    power: float = 1.0


type Term = tuple[Power, ...]


class Formula(NamedTuple):
    terms: tuple[Term, ...] = ()
    replaced: tuple[int, ...] = ()  # the columns that are no terms by themselves

    @property
    def places(self) -> list[int]:
        return sorted({*self.replaced, *(one.source for term in self.terms for one in term)})


def parse_terms(texts: Sequence[str], columns: Sequence[Column]) -> Formula:
    """-x leaves x itself out, and so does log(x) unless x is listed too."""
    if too_long := [text for text in texts if len(text) > _LONGEST_TERM]:
        raise NeurofitError(f"The term {quote(too_long[0])} has over {_LONGEST_TERM} characters.")
    parser = _Parser(columns)
    terms = dict[frozenset[Power], Term]()
    removed = set()
    for text in texts:
        try:
            if text.startswith("-") and parser.place_of(text) is None:
                removed.add(parser.find(text[1:]))
            else:
                terms.setdefault(frozenset(term := parser.term(text)), term)
        except NeurofitError as error:
            raise NeurofitError(f"Cannot use the term {quote(text)}. {error}") from None
    alone = [term[0] for term in terms.values() if len(term) == 1 and term[0].power == 1]
    removed |= {one.source for one in alone if one.is_log and Power(one.source) not in alone}
    further = (term for term in terms.values() if term != (Power(term[0].source),))
    return Formula(tuple(further), tuple(sorted(removed)))


class _Parser:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.names = Names([column.name for column in columns])

    def place_of(self, text: str) -> int | None:
        name = self.names.get(text) or self.names.get(text.strip().strip("`"))
        return None if name is None else self.names.names.index(name)

    def find(self, text: str) -> int:
        if (place := self.place_of(text)) is not None:
            return place
        if re.search(r"[()^+]", text):
            raise NeurofitError(f"A term has a form such as {_FORMS}, with columns' names.")
        return self.names.names.index(self.names.find(text.strip()))

    def term(self, text: str) -> Term:
        powers: dict[tuple[int, bool], float] = {}
        for one in self._factors(
            text if self.place_of(text) is not None else text.replace("**", "^")
        ):
            powers[one[:2]] = powers.get(one[:2], 0) + one.power
        term = tuple(Power(*base, power) for base, power in powers.items())
        for source, is_log, power in term:
            column = self.columns[source]
            if not 0 < abs(power) <= _LARGEST_POWER or (is_log and (power < 0 or power % 1)):
                raise NeurofitError(f"The power {power:g} of {quote(column.name)} is out of range.")
            if column.kind != NUMBER and (column.kind != CATEGORICAL or is_log or power != 1):
                raise NeurofitError(f"{quote(column.name)} does not hold numbers.")
        return term

    def _factors(self, text: str) -> list[Power]:
        """A name may have signs in it, so the text is cut where its start reads as a factor."""
        if factor := self._factor(text):
            return [factor]
        for sign in re.finditer(r"[*:/×]", text):
            start, rest = text[: sign.start()], text[sign.end() :]
            if (factor := self._factor(start)) or (start.strip(), sign[0]) == ("1", "/"):
                first, *others = self._factors(rest)
                first = first._replace(power=-first.power) if sign[0] == "/" else first
                return [*filter(None, [factor]), first, *others]
        innermost = re.split(r"[*:/×^]", text)[0].strip()
        self.find(call[2] if (call := _CALL.fullmatch(innermost)) else innermost)
        raise NeurofitError(f"A term has a form such as {_FORMS}, with columns' names.")

    def _factor(self, text: str) -> Power | None:
        if (place := self.place_of(text)) is not None:
            return Power(place)
        if (raised := _POWER.fullmatch(text.strip())) and (base := self._factor(raised[1])):
            return base._replace(power=base.power * float(raised[2]) / float(raised[3] or 1))
        if (call := _CALL.fullmatch(text.strip())) and (
            place := self.place_of(call[2])
        ) is not None:
            return Power(place, power=0.5) if call[1].lower() == "sqrt" else Power(place, True)
        return None
