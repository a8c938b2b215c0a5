"""The files that hold one table, opened whole or as pieces."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from ...engine.partitions import LocalPartitions, Partitions
from ...errors import NeurofitError
from ...wording import count, quoted
from ..names import Names
from .formats import open_sheet
from .hints import Hints
from .members import Member, blamed, members_of, with_columns, with_common_columns
from .pieces import Piece, count_cells, cut, needs_recoding
from .sheet import NoRowsError, Sheet, place_in_words
from .source import files_named, open_sources

MOST_CELLS_IN_MEMORY = 30_000_000
_PROBED_PIECES, _CONTEXT_ROWS = 16, 2000

Spread = Callable[[list[Callable[[], Sheet | None]]], Partitions[Sheet | None]]


@dataclass(frozen=True)
class Streaming:
    """How a table is read in parts."""

    is_wanted: bool | None = False  # None leaves it to the table's size
    piece_rows: int | None = None
    spread: Spread = LocalPartitions  # where the pieces are read


@dataclass(frozen=True)
class OpenTable:
    """`sheets` has one for each file, all with the same columns. If the table comes in `pieces`,
    they are a probe: some rows from all over it."""

    sheets: list[Sheet]
    hints: Hints
    members: list[Member]
    pieces: list[tuple[Member, Piece]]
    spread: Spread

    @property
    def names(self) -> Names:
        return self.sheets[0].names

    @property
    def n_rows(self) -> int:
        """About how many the pieces have."""
        return sum(piece.n_rows for _, piece in self.pieces)

    @property
    def remarks(self) -> list[str]:
        return [f"Read {count(len(self.members), 'file')} as one table."] * (len(self.members) > 1)

    @property
    def place_of(self) -> Callable[[int], str]:
        """Puts a place into words. It outlives the cells, so it does not hold on to them."""
        word, members = "row" if self.sheets[0].is_typed else "line", self.members
        return lambda place: place_in_words(word, place, lambda number: members[number].name)

    def parts(
        self, wanted: Sequence[str], numbers: Collection[str] = ()
    ) -> Partitions[Sheet | None]:
        """A sheet of the `wanted` columns for each piece, or None for a piece with no rows. The
        `numbers` need not come as text."""
        texts = {sheet.file: sheet.cells.select(pl.col(pl.String)) for sheet in self.sheets}
        contexts = {
            file: text.gather_every(1 + text.height // _CONTEXT_ROWS)
            for file, text in texts.items()
        }
        read = partial(_read_piece, Names(wanted, self.names.aliases), numbers)
        return self.spread(
            [
                partial(read, member, piece, contexts.get(member.name))
                for member, piece in self.pieces
            ]
        )


class TableFiles:
    def __init__(
        self,
        names: Sequence[str | os.PathLike[str]],
        hints: Hints,
        streaming: Streaming = Streaming(),
    ) -> None:
        self.paths, self.hints, self.streaming = files_named(names), hints, streaming
        self.sources = open_sources(self.paths)

    def require_plain_files(self) -> None:
        """Other machines can open a file, but not what this process has unpacked or been piped."""
        for source in self.sources:
            if not isinstance(source.content, Path) or needs_recoding(source):
                raise NeurofitError(
                    f"A cluster cannot read {source.name}, which is packed, piped or in UTF-16. "
                    "Save it as Parquet or plain CSV."
                )

    def open(self, wanted: Sequence[str], verbatim: bool = False) -> OpenTable:
        """In a workbook, the `wanted` columns pick the sheet. Unless `verbatim`, a column of plain
        numbers may come as numbers and not as text."""
        members, is_alone = members_of(self.paths, wanted), len(self.paths) == 1
        is_streamed = self._is_streamed(members)
        sheets: list[Sheet] = []
        pieces: list[tuple[Member, Piece]] = []
        for member, source in zip(members, self.sources, strict=True):
            with blamed(member.name), suppress(*([] if is_alone else [NoRowsError])):
                if is_streamed:
                    pieces += [
                        (member, one)
                        for one in cut(source, self.hints, wanted, self.streaming.piece_rows)
                    ]
                else:
                    sheets.append(
                        member.marked(
                            open_sheet(source, self.hints, wanted, verbatim or not is_alone)
                        )
                    )
        if not (sheets := sheets or _probe(pieces)):
            raise NeurofitError(f"There are no data rows in {quoted(map(str, self.paths), 3)}.")
        sheets = sheets if is_alone else with_common_columns(sheets)
        return OpenTable(sheets, self.hints, members, pieces, self.streaming.spread)

    def _is_streamed(self, members: list[Member]) -> bool:
        if self.streaming.is_wanted is not None:
            return self.streaming.is_wanted
        n_cells = 0.0
        for member, source in zip(members, self.sources, strict=True):
            with blamed(member.name):
                if (n_cells := n_cells + count_cells(source)) > MOST_CELLS_IN_MEMORY:
                    return True
        return False


def _probe(pieces: list[tuple[Member, Piece]]) -> list[Sheet]:
    """The first rows of evenly spaced pieces, as a sheet for each file."""
    spaced = np.linspace(0, len(pieces) - 1, min(_PROBED_PIECES, len(pieces)))
    sheets = []
    for member, piece in (pieces[round(number)] for number in spaced):
        with blamed(member.name), suppress(NoRowsError):
            sheets.append(member.marked(piece.probe()))
    return [
        _joined(with_common_columns(list(own))) for _, own in groupby(sheets, lambda one: one.file)
    ]


def _joined(sheets: list[Sheet]) -> Sheet:
    cells, lines = (
        pl.concat(one.cells for one in sheets),
        np.concatenate([one.places for one in sheets]),
    )
    return replace(sheets[0], cells=cells, lines=lines)


def _read_piece(
    wanted: Names,
    numbers: Collection[str],
    member: Member,
    piece: Piece,
    context: pl.DataFrame | None,
) -> Sheet | None:
    with blamed(member.name), suppress(NoRowsError):
        sheet = with_columns(member.marked(piece.read(wanted.names, numbers)), wanted)
        return replace(sheet, context=context, is_piece=True)
    return None
