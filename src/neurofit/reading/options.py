"""What a user can tell the reader, declared once for `read_table` and the command."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from neurofit.errors import NeurofitError, require_choice
from neurofit.options import as_names, text_option
from neurofit.wording import quote


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    sheet: str | None = text_option(None, "Workbook sheet, by name or by number from 1.")
    encoding: str | None = text_option(None, "Text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    separator: str | None = text_option(None, "The character between cells.")
    decimal: str | None = text_option(None, "The decimal mark: point or comma.")
    dates: str | None = text_option(
        None, "How to read 01/02/03: day-first, month-first or year-first."
    )
    missing: Sequence[str] = text_option(
        (), "A code or word for a missing value, such as -200; 'none' keeps all such codes."
    )
    categorical: Sequence[str] = text_option(
        (), "A column to read as labels, exactly as they are spelled."
    )
    numeric: Sequence[str] = text_option((), "A column to read as numbers.")
    text: Sequence[str] = text_option((), "A column to read as text, for the words in it.")

    keeps_every_row: ClassVar[bool] = False

    def __post_init__(self) -> None:
        marks = {".": "point", ",": "comma"}
        object.__setattr__(self, "decimal", marks.get(self.decimal or "", self.decimal))
        require_choice("decimal mark", self.decimal, (None, "point", "comma"))
        require_choice("date order", self.dates, (None, "day-first", "month-first", "year-first"))
        object.__setattr__(self, "sheet", None if self.sheet is None else str(self.sheet))
        if self.separator is not None:
            separator = {"\\t": "\t", "tab": "\t"}.get(str(self.separator), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n':
                raise NeurofitError(f"The separator must be one character, not {quote(separator)}.")
            object.__setattr__(self, "separator", separator)
        for name in ("missing", "categorical", "numeric", "text"):
            object.__setattr__(self, name, as_names(getattr(self, name)))


class PredictionOptions(ReadOptions):
    """Each row gets a prediction, so blank rows are kept, and none is guessed to be a total."""

    keeps_every_row = True
