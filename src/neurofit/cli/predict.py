"""`neurofit predict`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from neurofit.data.options import StreamOptions
from neurofit.data.sources.tables import opened_source
from neurofit.files import check_outputs, written_atomically
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.model.notes import result_columns, row_notes
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.files.source import files_named
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.read import conform_sheet
from neurofit.tables.names import distinct
from neurofit.tables.table import Table, used_names
from neurofit.wording import count, first_few

from .writing import write_csv


@dataclass(frozen=True)
class _Predicted:
    rows: pl.DataFrame
    remarks: list[str]


def run_predict(
    model_path: Path, files: Sequence[Path], out: Path | None, level: float, options: dict[str, Any]
) -> None:
    check_outputs([out], [model_path, *files_named(files)])
    model = load_model(model_path)
    with opened_source(
        files, section_of(ReadOptions, options), section_of(StreamOptions, options)
    ) as source:
        table = source.open(used_names(model.encoder.columns), verbatim=True)
        remark(table.remarks)
        if not table.parts:
            _write([_predict(model, table.options, level, sheet) for sheet in table.sheets], out)
            return
        sheets = table.parts(table.names.names, ())
        parts = sheets.mapped(
            partial(_predict, model.for_workers(sheets.jobs_each), table.options, level)
        )
        is_on_screen = out is None and sys.stdout.isatty()
        with nullcontext() if is_on_screen else progress_bar("Predicting") as on_progress:
            _write(parts.each(on_progress), out)


def _write(parts: Iterable[_Predicted | None], out: Path | None) -> None:
    n_rows, n_noted, said = 0, 0, list[str]()
    with written_atomically(out) if out else _standard_output() as stream:
        for part in filter(None, parts):
            remarks = first_few([*said, *part.remarks])
            remark(remarks[len(said) :])
            write_csv(part.rows, stream, with_header=not n_rows)
            n_rows, n_noted, said = (
                n_rows + part.rows.height,
                n_noted + part.rows["notes"].count(),
                remarks,
            )
    if out:
        remark([f"Wrote {count(n_rows, 'prediction')} to {out}"])
    if n_noted:
        remark(
            [f"{count(n_noted, 'row')} of {n_rows:,} needed a note; see the notes column."], "! "
        )


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    sys.stdout.flush()
    yield sys.stdout.buffer
    sys.stdout.flush()


def _predict(
    model: Model, options: ReadOptions, level: float, sheet: Sheet | None
) -> _Predicted | None:
    if sheet is None:
        return None
    reading = conform_sheet(sheet, options, model.encoder.columns)
    results = _results(model, reading.table, level)
    remarks = reading.assumed + reading.lost
    if results[:, 1].has_nulls():
        remarks.append(
            f"! The model was measured on too few rows for {level:.0%} intervals, so lower "
            "and upper are empty."
        )
    # The result columns keep their names for scripts; an input column that clashes is renamed.
    own = distinct([*results.columns, *sheet.cells.columns])[results.width :]
    return _Predicted(pl.DataFrame([*map(pl.Series.alias, sheet.cells, own), *results]), remarks)


def _results(model: Model, table: Table, level: float) -> pl.DataFrame:
    notes, of_row = row_notes(model.encoder, table)
    results = pl.DataFrame(result_columns(model, table, level), nan_to_null=True)
    return results.with_columns(notes=pl.Series([None, *notes[1:]], dtype=pl.String).gather(of_row))
