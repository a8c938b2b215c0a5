"""One file among several that hold a table: its name in messages, and its columns among theirs."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from neurofit.errors import NeurofitError
from neurofit.reading.layout.sheet import FILE_STRIDE, Sheet, is_unnamed
from neurofit.tables.names import Names, key
from neurofit.wording import quote, quoted


@contextmanager
def blamed(file: str) -> Iterator[None]:
    """Names the file in an error. A lone file has no name here, and needs none."""
    try:
        yield
    except NeurofitError as error:
        if not file:
            raise
        raise NeurofitError(f"In {file}: {error}") from error


@dataclass(frozen=True)
class SetFile:
    number: int
    name: str
    keys: dict[str, str | None]  # the columns that its folders stand for, as in year=2024/a.csv

    def marked(self, sheet: Sheet) -> Sheet:
        """With those columns, and with places and remarks that say which file they are in."""
        if keys := {
            name: pl.lit(value, pl.String)
            for name, value in self.keys.items()
            if not sheet.names.get(name)
        }:
            cells = sheet.cells.with_columns(**keys)
            sheet = replace(sheet, cells=cells, names=Names(cells.columns, sheet.names.aliases))
        if not self.name:
            return sheet
        return replace(sheet, lines=sheet.places + self.number * FILE_STRIDE, file=self.name)


def files_of(paths: Sequence[Path], wanted: Collection[str]) -> list[SetFile]:
    """A folder's key makes a column if it differs from file to file, or is `wanted`."""
    keys = [
        dict(unquote(part).split("=", 1) for part in path.parent.parts if "=" in part)
        for path in paths
    ]
    names = dict.fromkeys(name for own in keys for name in own if name)
    used = [name for name in names if name in wanted or len({own.get(name) for own in keys}) > 1]
    return [
        SetFile(
            number,
            str(path) if len(paths) > 1 else "",
            {name: keys[number].get(name) for name in used},
        )
        for number, path in enumerate(paths)
    ]


def with_common_columns(sheets: Sequence[Sheet]) -> list[Sheet]:
    """All with the columns that most of them have, in one order."""

    def named(sheet: Sheet) -> frozenset[str]:
        return frozenset(key(name) for name in sheet.cells.columns if not is_unnamed(name))

    ((usual, _),) = Counter(map(named, sheets)).most_common(1)
    model = max(
        (sheet for sheet in sheets if named(sheet) == usual), key=lambda one: one.cells.width
    )
    aligned = []
    for sheet in sheets:
        with blamed(sheet.file):
            if extra := [name for name in sheet.cells.columns if key(name) in named(sheet) - usual]:
                raise NeurofitError(
                    f"There is a column {quoted(extra)}, which {model.file} lacks. All files "
                    "must have the same columns."
                )
            aligned.append(with_columns(sheet, model.names))
    return aligned


def with_columns(sheet: Sheet, wanted: Names) -> Sheet:
    """A column with no name is in a sheet only where it holds cells, so it may be made up."""
    own = {name: sheet.names.get(name) for name in wanted.names}
    if absent := [name for name, found in own.items() if found is None and not is_unnamed(name)]:
        raise NeurofitError(
            f"There is no column {quoted(absent)}, which other files have. All files must "
            "have the same columns."
        )
    for name, found in own.items():
        headings = [
            *wanted.aliases.get(name, ())[:1],
            *sheet.names.aliases.get(found or "", ())[:1],
        ]
        if len(set(map(key, headings))) > 1:
            raise NeurofitError(
                f"A column is headed {quote(headings[1])}, but in other files "
                f"{quote(headings[0])}. Give all files the same header and units."
            )
    if wanted.names == sheet.cells.columns:
        return sheet
    blank = pl.Series(dtype=pl.String).clear(sheet.cells.height)
    cells = {name: blank if found is None else sheet.cells[found] for name, found in own.items()}
    return replace(sheet, cells=pl.DataFrame(cells), names=wanted)
