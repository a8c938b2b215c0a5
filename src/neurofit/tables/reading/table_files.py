"""The files that hold one table, opened as one sheet or as a sheet for each piece."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from ...engine.partitions import LocalPartitions, Partitions
from ...errors import NeurofitError
from ...wording import count, quoted
from ..names import Names
from .formats import open_sheet
from .hints import Hints
from .pieces import Piece, count_cells, cut, needs_recoding
from .sheet import FILE_STRIDE, UNNAMED, NoRowsError, Sheet, place_in_words
from .source import files_named, open_sources

MOST_CELLS_IN_MEMORY = 30_000_000
_PROBED_PIECES, _CONTEXT_ROWS = 16, 2000

Spread = Callable[[list[Callable[[], Sheet | None]]], Partitions[Sheet | None]]


@dataclass(frozen=True)
class _Member:
    """One file's place among several."""

    number: int
    name: str
    keys: dict[str, str]  # the columns that its folders stand for, as in year=2024/part.parquet

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Names the file in an error. One that has no rows is passed over."""
        try:
            with suppress(NoRowsError):
                yield
        except NeurofitError as error:
            raise NeurofitError(f"In {self.name}: {error}" if self.name else str(error)) from error

    def marked(self, sheet: Sheet) -> Sheet:
        if not self.name:
            return sheet
        keys = {key: pl.lit(value) for key, value in self.keys.items() if not sheet.names.get(key)}
        cells = sheet.cells.with_columns(**keys)
        return replace(
            sheet,
            cells=cells,
            names=Names(cells.columns) if keys else sheet.names,
            lines=sheet.places + self.number * FILE_STRIDE,
            files={self.number: self.name},
            skipped=[f"In {self.name}: {line}" for line in sheet.skipped],
        )


class TableFiles:
    """`stream` is True or False, or None to decide by the table's size."""

    def __init__(
        self,
        names: Sequence[str | os.PathLike[str]],
        hints: Hints,
        stream: bool | None = False,
        piece_rows: int | None = None,
        spread: Spread = LocalPartitions,
    ) -> None:
        self.paths, self.hints, self.piece_rows, self.spread = (
            files_named(names),
            hints,
            piece_rows,
            spread,
        )
        self.sources, self.members = open_sources(self.paths), _members(self.paths)
        self.is_streamed = self._count_cells() > MOST_CELLS_IN_MEMORY if stream is None else stream
        self._pieces: list[tuple[_Member, Piece]] = []

    @property
    def n_rows(self) -> int:
        """About how many the pieces have."""
        return sum(piece.n_rows for _, piece in self._pieces)

    def place_namer(self, sheet: Sheet) -> Callable[[int], str]:
        """Puts any of the table's places into words."""
        names = {member.number: member.name for member in self.members if member.name}
        return partial(place_in_words, "row" if sheet.is_typed else "line", names)

    def require_plain_files(self) -> None:
        """Other machines can open a file, but not what this process has unpacked or been piped."""
        for source in self.sources:
            if not isinstance(source.content, Path) or needs_recoding(source):
                raise NeurofitError(
                    f"A cluster cannot read {source.name}, which is packed, piped or in UTF-16. "
                    "Save it as Parquet or plain CSV."
                )

    def sheet(self, wanted: Sequence[str], verbatim: bool = False) -> Sheet:
        """The whole table or, if it is streamed, a probe: some rows from all over it.

        In a workbook, the `wanted` columns pick the sheet. Unless `verbatim`, a column of plain
        numbers may come as numbers and not as text.
        """
        if not self.is_streamed and len(self.sources) == 1:
            return open_sheet(self.sources[0], self.hints, wanted, verbatim)
        sheets = []
        for member, source in zip(self.members, self.sources, strict=True):
            with member.blamed():
                if self.is_streamed:
                    self._pieces += [
                        (member, one) for one in cut(source, self.hints, wanted, self.piece_rows)
                    ]
                else:
                    sheets.append(member.marked(open_sheet(source, self.hints, wanted, True)))
        spaced = np.linspace(0, len(self._pieces) - 1, min(_PROBED_PIECES, len(self._pieces)))
        for member, piece in (self._pieces[round(number)] for number in spaced):
            with member.blamed():
                sheets.append(member.marked(piece.probe()))
        if not sheets:
            raise NeurofitError(f"There are no data rows in {quoted(map(str, self.paths), 3)}.")
        sheet = _joined(sheets)
        several = [f"Read {count(len(self.paths), 'file')} as one table."] * (len(self.paths) > 1)
        return replace(sheet, assumed=[*several, *sheet.assumed])

    def parts(
        self, probe: Sheet, wanted: Sequence[str], numbers: Collection[str] = ()
    ) -> Partitions[Sheet | None]:
        """A sheet of the `wanted` columns for each piece, or None for a piece with no rows."""
        text = probe.cells.select(pl.col(pl.String))
        context = text.gather_every(1 + text.height // _CONTEXT_ROWS)
        read = partial(_read_piece, wanted, numbers, context)
        return self.spread([partial(read, member, piece) for member, piece in self._pieces])

    def _count_cells(self) -> float:
        total = 0.0
        for member, source in zip(self.members, self.sources, strict=True):
            with member.blamed():
                total += count_cells(source) if total <= MOST_CELLS_IN_MEMORY else 0
        return total


def _members(paths: list[Path]) -> list[_Member]:
    if len(paths) == 1:
        return [_Member(0, "", {})]
    keys = [
        dict(unquote(part).split("=", 1) for part in path.parent.parts if "=" in part)
        for path in paths
    ]
    varying = [
        key
        for key in keys[0]
        if key and all(key in one for one in keys) and len({one[key] for one in keys}) > 1
    ]
    return [
        _Member(number, str(path), {key: keys[number][key] for key in varying})
        for number, path in enumerate(paths)
    ]


def _read_piece(
    wanted: Sequence[str],
    numbers: Collection[str],
    context: pl.DataFrame,
    member: _Member,
    piece: Piece,
) -> Sheet | None:
    with member.blamed():
        sheet = member.marked(piece.read(wanted, numbers))
        return replace(sheet, cells=_columns(sheet, wanted), names=Names(wanted), context=context)
    return None


def _columns(sheet: Sheet, wanted: Sequence[str]) -> pl.DataFrame:
    """In this order. A column with no name is in a sheet only where it holds cells."""
    own = {name: sheet.names.get(name) for name in wanted}
    if absent := [
        name for name in wanted if own[name] is None and not name.startswith(UNNAMED[:-2])
    ]:
        raise NeurofitError(
            f"There is no column {quoted(absent)}, which other files have. All must have the "
            "same columns."
        )
    if list(wanted) == sheet.cells.columns:
        return sheet.cells
    blank = pl.Series(dtype=pl.String).clear(sheet.cells.height)
    return pl.DataFrame(
        {name: blank if found is None else sheet.cells[found] for name, found in own.items()}
    )


def _joined(sheets: list[Sheet]) -> Sheet:
    widest = max(sheets, key=lambda sheet: sheet.cells.width)
    frames = []
    for sheet in sheets:
        with _Member(0, next(iter(sheet.files.values()), ""), {}).blamed():
            frames.append(_columns(sheet, widest.cells.columns))
    return replace(
        widest,
        cells=pl.DataFrame(
            [_joined_column([frame[name] for frame in frames]) for name in widest.cells.columns]
        ),
        lines=np.concatenate([sheet.places for sheet in sheets]),
        files={number: name for sheet in sheets for number, name in sheet.files.items()},
        skipped=[line for sheet in sheets for line in sheet.skipped],
        is_typed=all(sheet.is_typed for sheet in sheets),
    )


def _joined_column(parts: list[pl.Series]) -> pl.Series:
    """Where files disagree about a column's type, it is read anew from its text."""
    kinds = {part.dtype for part in parts if part.dtype != pl.Null} or {pl.Null()}
    common = (
        next(iter(kinds))
        if len(kinds) == 1
        else pl.Float64
        if all(kind.is_numeric() for kind in kinds)
        else pl.String
    )
    try:
        return pl.concat([part.cast(common) for part in parts])
    except pl.exceptions.PolarsError as error:
        raise NeurofitError(
            f"Column {quoted([parts[0].name])} has other types in other files: {error}"
        ) from error
