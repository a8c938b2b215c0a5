"""Comparing names and labels as people type them, and the words that mean 'missing'."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from neurofit.errors import NeurofitError
from neurofit.wording import quote, quoted

EXCEL_ERRORS = ("#N/A", "#NA", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING_MARKERS = frozenset(
    [
        *["", "na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "\\n", "?", "??"],
        *[".", "..", "...", "-", "--", "---", "–", "—", *map(str.lower, EXCEL_ERRORS)],
    ]
)


def tidy(text: str) -> str:
    """Without the differences that cannot be seen: padding, and Unicode's ways to write é."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def key(text: str) -> str:
    """What stays the same however a name or label is typed."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").casefold().split())


def label_key(label: str) -> str:
    """Labels match like names; 3 matches 3.0, and 02139 matches 2139 once Excel has had it."""
    bare = key(label)
    number = bare[:1].isdigit() and re.fullmatch(r"0*(\d+?)(\.0+)?", bare)
    return number[1] if number else bare


def distinct(names: Iterable[str]) -> list[str]:
    """Number the later holders of a name: price, price (2)."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        # Polars takes ^…$ for a pattern. Padding prevents that, and the name still matches.
        is_pattern = name.startswith("^") and name.endswith("$")
        unique = name = f"{name} " if is_pattern else name
        while unique in seen:
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen[unique] = 1
        result.append(unique)
    return result


class Names:
    """A table's column names, and the other spellings that its header offers for each."""

    def __init__(self, names: Sequence[str], aliases: Mapping[str, Sequence[str]] = {}) -> None:
        self.names = list(names)
        self.aliases = {name: aliases[name] for name in names if name in aliases}
        self._exact = set(names)
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(key(name), []).append(name)
        taken = set(self._by_key)
        for name, spellings in self.aliases.items():
            for spelling in {key(spelling) for spelling in spellings} - taken:
                self._by_key.setdefault(spelling, []).append(name)

    def get(self, wanted: str) -> str | None:
        if wanted in self._exact:
            return wanted
        matches = self._by_key.get(key(wanted), [])
        if len(matches) > 1:
            raise NeurofitError(f"{quote(wanted)} could mean {quoted(matches)}. Name one exactly.")
        return matches[0] if matches else None

    def find(self, wanted: str) -> str:
        """The column that `wanted` names, or an error that suggests the nearest."""
        if (found := self.get(wanted)) is not None:
            return found
        near = difflib.get_close_matches(key(wanted), self._by_key, n=1)
        near = near or [spelling for spelling in self._by_key if key(wanted) in spelling]
        hint = (
            f"Did you mean {quote(self._by_key[near[0]][0])}?"
            if near
            else f"The columns are {quoted(self.names, 12)}."
        )
        raise NeurofitError(f"There is no column {quote(wanted)}. {hint}")


def words_in(name: str) -> list[str]:
    """A column name's words in lower case, also from orderDate and order_date."""
    return re.findall(r"n°|[^\W_]+|[#№]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
