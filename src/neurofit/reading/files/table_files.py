"""The files that hold one table, opened whole or as parts."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from neurofit.engine.parallel.partitions import LocalPartitions, Partitions
from neurofit.errors import NeurofitError
from neurofit.files import as_path
from neurofit.reading.layout.sheet import NoRowsError, Sheet
from neurofit.reading.open_table import OpenTable
from neurofit.reading.options import ReadOptions
from neurofit.tables.names import Names
from neurofit.wording import listing, quoted

from .file_set import SetFile, blamed, files_of, with_columns, with_common_columns
from .formats import open_sheet
from .parts import FilePart, count_cells, cut, needs_recoding
from .source import files_named, open_sources

MOST_CELLS_IN_MEMORY = 30_000_000
_PROBED_PARTS, _CONTEXT_ROWS = 16, 2000

type Spread = Callable[[list[Callable[[], Sheet | None]]], Partitions[Sheet | None]]


@dataclass(frozen=True)
class Streaming:
    """How a table is read in parts."""

    is_wanted: bool | None = False  # None leaves it to the table's size
    part_rows: int | None = None
    spread: Spread = LocalPartitions  # where the parts are read


class TableFiles:
    def __init__(
        self,
        names: Sequence[str | os.PathLike[str]],
        options: ReadOptions,
        streaming: Streaming = Streaming(),
    ) -> None:
        self.paths = files_named(names)
        self.options = options
        self.streaming = streaming
        self.sources = open_sources(self.paths)
        self.name = listing((as_path(name).name for name in names), 3)

    def require_plain_files(self) -> None:
        """Other machines can open a file, but not what this process has unpacked or been piped."""
        for source in self.sources:
            if not isinstance(source.content, Path) or needs_recoding(source):
                raise NeurofitError(
                    f"A cluster cannot read {source.name}, which is packed, piped or in UTF-16. "
                    "Save it as Parquet or plain CSV."
                )

    def open(self, wanted: Sequence[str], verbatim: bool = False) -> OpenTable:
        set_files = files_of(self.paths, wanted)
        is_alone = len(self.paths) == 1
        is_streamed = self._is_streamed(set_files)
        sheets: list[Sheet] = []
        file_parts: list[tuple[SetFile, FilePart]] = []
        for set_file, source in zip(set_files, self.sources, strict=True):
            with blamed(set_file.name), nullcontext() if is_alone else suppress(NoRowsError):
                if is_streamed:
                    file_parts += [
                        (set_file, one)
                        for one in cut(source, self.options, wanted, self.streaming.part_rows)
                    ]
                else:
                    sheets.append(
                        set_file.marked(
                            open_sheet(source, self.options, wanted, verbatim or not is_alone)
                        )
                    )
        if not (sheets := sheets or _probe(file_parts)):
            raise NeurofitError(f"There are no data rows in {quoted(map(str, self.paths), 3)}.")
        sheets = sheets if is_alone else with_common_columns(sheets)
        table = OpenTable(sheets, self.options, [set_file.name for set_file in set_files])
        if not file_parts:
            return table
        n_rows = sum(part.n_rows for _, part in file_parts)
        return replace(table, parts=partial(self._parts, sheets, file_parts), n_rows=n_rows)

    def _parts(
        self,
        probe: list[Sheet],
        file_parts: list[tuple[SetFile, FilePart]],
        wanted: Sequence[str],
        numbers: Collection[str],
    ) -> Partitions[Sheet | None]:
        texts = {sheet.file: sheet.cells.select(pl.col(pl.String)) for sheet in probe}
        contexts = {
            file: text.gather_every(1 + text.height // _CONTEXT_ROWS)
            for file, text in texts.items()
        }
        read = partial(_read_part, Names(wanted, probe[0].names.aliases), numbers)
        return self.streaming.spread(
            [partial(read, file, part, contexts.get(file.name)) for file, part in file_parts]
        )

    def _is_streamed(self, set_files: list[SetFile]) -> bool:
        if self.streaming.is_wanted is not None:
            return self.streaming.is_wanted
        n_cells = 0.0
        for set_file, source in zip(set_files, self.sources, strict=True):
            with blamed(set_file.name):
                if (n_cells := n_cells + count_cells(source)) > MOST_CELLS_IN_MEMORY:
                    return True
        return False


def _probe(file_parts: list[tuple[SetFile, FilePart]]) -> list[Sheet]:
    """The first rows of evenly spaced parts, as a sheet for each file."""
    spaced = np.linspace(0, len(file_parts) - 1, min(_PROBED_PARTS, len(file_parts)))
    sheets = []
    for set_file, part in (file_parts[round(number)] for number in spaced):
        with blamed(set_file.name), suppress(NoRowsError):
            sheets.append(set_file.marked(part.probe()))
    return [_joined(list(own)) for _, own in groupby(sheets, lambda one: one.file)]


def _joined(sheets: list[Sheet]) -> Sheet:
    """Of the parts of one file. Records need not all have the same keys."""
    sheets = sheets if sheets[0].json_format else with_common_columns(sheets)
    cells = pl.concat((one.cells for one in sheets), how="diagonal_relaxed")
    names = Names(cells.columns, sheets[0].names.aliases)
    return replace(
        sheets[0], cells=cells, names=names, lines=np.concatenate([one.places for one in sheets])
    )


def _read_part(
    wanted: Names,
    numbers: Collection[str],
    set_file: SetFile,
    part: FilePart,
    context: pl.DataFrame | None,
) -> Sheet | None:
    with blamed(set_file.name), suppress(NoRowsError):
        sheet = with_columns(set_file.marked(part.read(wanted.names, numbers)), wanted)
        return replace(sheet, context=context, is_part=True)
    return None
