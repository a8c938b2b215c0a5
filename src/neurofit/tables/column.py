"""A column's schema: its kind, and all that is needed to read one of its cells by itself."""

import hashlib
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .names import EXCEL_ERRORS, MISSING_MARKERS, label_key, tidy

NUMBER, DATE, CATEGORICAL = "number", "date", "label"
TEXT = "text"  # cells that hardly repeat, so that only their words are of use
UNUSED = "unused"  # left out, as an id is: it keeps its place, but is never read
ANY_CATEGORY = "any label"  # for reading one part of a table, with whatever labels it has

UNSEEN = -1  # the code of a label that is not among the levels

# Among labels, only these mean missing. NA may be a region, and - a grade.
_NO_LABEL = frozenset(
    ["", "?", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N", *EXCEL_ERRORS]
)


def text_code(cell: str) -> float:
    digest = hashlib.blake2b(cell.encode(errors="replace"), digest_size=6).digest()
    return UNSEEN - 1.0 - int.from_bytes(digest)


@dataclass(frozen=True)
class Column:
    """It is learned from the training rows, and saved with the model."""

    name: str
    kind: str = NUMBER
    _: KW_ONLY
    missing_words: tuple[str, ...] = ()  # that the user declared, in lower case
    has_strays: bool = False  # whether some training cells could not be read

    # Labels
    levels: tuple[str, ...] = ()
    spellings: tuple[tuple[str, str], ...] = ()  # others that were seen, each with its level or ""
    is_verbatim: bool = False  # typed or declared as categories, so that no spellings merge
    may_merge: bool = False  # until the spellings in all parts of a table have been counted
    has_words: bool = False  # whether the words in its cells are read, as they always are in text

    # Numbers
    unit: str = ""
    suffixes: tuple[tuple[str, float], ...] = ()  # endings that are flags or multipliers here
    has_limits: bool = False  # cells such as <2
    missing_codes: tuple[float, ...] = ()
    clock: str = ""  # "h:m" or "m:s": what 12:30 is, if the column has such cells
    duration_unit: float | None = None  # seconds in 1 of a typed duration, if not the unit's
    decimal: str | None = None  # "point" or "comma"
    separator: str | None = None  # of the file that had that mark
    sizes: tuple[float, ...] = ()  # the least, the median and the greatest, apart from 0

    # Dates
    date_order: str | None = None  # of 01/02/03, if the column has such cells
    last_year: int = 2039  # two-digit years lie in the century that ends with it
    zone: str = ""  # whose clock the values are on; empty for whatever clock a cell shows

    def code_of(self, cell: str) -> float:
        """A label's place in `levels`, NaN for a blank, or UNSEEN."""
        for spelling in (cell, bare := tidy(cell)):
            if (code := self._codes.get(spelling)) is not None:
                return code
        if self.is_blank(bare):
            return np.nan
        code = self._codes_by_key.get(label_key(bare))
        return code if code is not None else np.nan if bare.lower() in MISSING_MARKERS else UNSEEN

    def value_of(self, cell: str, texts: dict[float, str]) -> float:
        """Its code. An unseen cell whose words are wanted goes into `texts`, under a code of its
        own. That is below UNSEEN, and the same in every part of a table."""
        if (code := self.code_of(cell)) == UNSEEN and self.has_words:
            code = text_code(cell := tidy(cell))
            texts[code] = cell
        return code

    def is_blank(self, label: str) -> bool:
        is_marker = not label or (label in _NO_LABEL and not self.is_verbatim)
        return is_marker or label.lower() in self.missing_words

    def opened(self) -> Self:
        """For reading a part of a table: the same kind, but whatever labels that part has."""
        if self.kind != CATEGORICAL:
            return self
        return replace(self, kind=ANY_CATEGORY, levels=(), spellings=())

    @cached_property
    def _codes(self) -> dict[str, float]:
        codes: dict[str, float] = {level: code for code, level in enumerate(self.levels)}
        return {spelling: codes.get(level, np.nan) for spelling, level in self.spellings} | codes

    @cached_property
    def _codes_by_key(self) -> dict[str, float]:
        """A new spelling finds its level, unless training showed that spelling matters here."""
        codes = {label_key(level): float(code) for code, level in enumerate(self.levels)}
        return codes if len(codes) == len(self.levels) else {}
