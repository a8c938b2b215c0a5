"""A table that has been opened, whatever its source, and not yet typed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from neurofit.engine.parallel.partitions import Partitions
from neurofit.tables.names import Names
from neurofit.wording import count

from .layout.sheet import Sheet, place_in_words
from .options import ReadOptions

# Given the columns that are wanted, and those of them that need not come as text: a sheet for
# each part, or None for a part with no rows.
type ReadParts = Callable[[Sequence[str], Collection[str]], Partitions[Sheet | None]]


@dataclass(frozen=True)
class OpenTable:
    """`sheets` has one for each file, all with the same columns. If the table comes in `parts`,
    they are a probe: some rows from all over it."""

    sheets: list[Sheet]
    options: ReadOptions
    file_names: Sequence[str] = ("",)  # a lone file needs none
    parts: ReadParts | None = None
    n_rows: int = 0  # about how many the parts have

    @property
    def names(self) -> Names:
        return self.sheets[0].names

    @property
    def remarks(self) -> list[str]:
        n_files = len(self.file_names)
        return [f"Read {count(n_files, 'file')} as one table."] if n_files > 1 else []

    @property
    def place_of(self) -> Callable[[int], str]:
        """Puts a place into words. It holds no cells, so that they can be freed."""
        word = "row" if self.sheets[0].is_typed else "line"
        return partial(place_in_words, word, name_of_file=self.file_names.__getitem__)


class TableSource(Protocol):
    @property
    def name(self) -> str: ...

    def open(self, wanted: Sequence[str], verbatim: bool = False) -> OpenTable:
        """In a workbook, the `wanted` columns pick the sheet. Unless `verbatim`, a column of plain
        numbers may come as numbers and not as text."""
