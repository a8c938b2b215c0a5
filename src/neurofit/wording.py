"""Small helpers for messages that people read."""

import math
import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[object], most: int = 5) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def first_few(remarks: Iterable[str], most: int = 8) -> list[str]:
    """Each once, and a word if there are more. Doing this twice changes nothing."""
    lines = list(dict.fromkeys(remarks))
    return lines if len(lines) <= most else [*lines[:most], "There is more of that kind."]


def shortened(text: str, longest: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    if len(text) <= longest:
        return text
    return f"{text[: longest - longest // 3 - 1]}…{text[-(longest // 3) :]}"


def quote(text: str, longest: int = 60) -> str:
    """A user's text in quotes, shortened, with control characters spelled out."""
    return repr(shortened(text, longest))


def quoted(texts: Iterable[str], most: int = 5) -> str:
    return listing(map(quote, texts), most)


def figure(value: float, digits: int = 4) -> str:
    """A number to about `digits` digits, with an exponent only if it is huge or tiny."""
    if value == 0 or not math.isfinite(value) or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def aligned(rows: list[list[str]]) -> list[str]:
    """Lines of a table, with words to the left and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if j == 0 else cell.rjust(width)
            for j, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
