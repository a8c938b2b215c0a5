"""What one cell of text looks like: blank, a value or a word."""

import re

from neurofit.tables.names import MISSING_MARKERS

# Among numbers and dates these mean missing too. Among labels they are labels.
NO_VALUE_WORDS = frozenset(["none", "missing", "unknown", "nil", "n.d.", "nd", "tbd"])

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_VALUE = re.compile(
    rf"(?:[^\w\s]|\s|[a-z]{{1,2}}\$|usd|eur|gbp|chf|{_MONTH})*"  # a sign, a currency or a month
    rf"\d(?:[\d\s.,'’:/+-]|e[-+]?\d|t\d|{_MONTH})*"
    r"(?:[^\w\s]*\s*[^\d\s]{0,6}\d?)",  # a unit
    re.IGNORECASE,
)


def is_blank(cell: str) -> bool:
    return cell.lower() in MISSING_MARKERS


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, date or time, however it is dressed."""
    return len(cell) <= 40 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_blank(cell) and not is_value(cell) and cell.lower() not in NO_VALUE_WORDS
