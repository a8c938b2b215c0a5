"""`neurofit predict`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from neurofit.files import written_atomically
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.model.notes import doubts
from neurofit.progress import progress_bar
from neurofit.reading.files.source import files_named
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.read import conform_sheet
from neurofit.tables.names import distinct
from neurofit.tables.table import Table, used_names
from neurofit.wording import count, first_few

from .streaming import table_files
from .terminal import check_outputs, remark
from .writing import write_csv


@dataclass(frozen=True)
class _Predicted:
    rows: pl.DataFrame
    remarks: list[str]


def run_predict(
    model_path: Path, files: Sequence[Path], out: Path | None, level: float, options: dict[str, Any]
) -> None:
    check_outputs([out], [model_path, *files_named(files)])
    model = replace(load_model(model_path), memories=[])
    with table_files(files, options) as given:
        table = given.open(used_names(model.encoder.columns), verbatim=True)
        remark(table.remarks)
        if not table.file_parts:
            _write([_predict(model, table.options, level, sheet) for sheet in table.sheets], out)
            return
        sheets = table.parts(table.names.names)
        parts = sheets.mapped(
            partial(_predict, model.on_threads(sheets.jobs_each), table.options, level)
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
    # Ours keep their names, so that a script finds them even in a file that was predicted before.
    own = distinct([*results.columns, *sheet.cells.columns])[results.width :]
    return _Predicted(pl.DataFrame([*map(pl.Series.alias, sheet.cells, own), *results]), remarks)


def _results(model: Model, table: Table, level: float) -> pl.DataFrame:
    values = model.predict_with_interval(table, level).reshape(len(table), -1)
    values[np.isinf(values)] = np.nan
    names = model.target.result_names(("prediction", "lower", "upper"))
    results = [
        pl.Series(name, one, nan_to_null=True) for name, one in zip(names, values.T, strict=True)
    ]
    notes = [
        pl.when(pl.Series(rows)).then(pl.lit(note)) for note, rows in doubts(model.encoder, table)
    ]
    joined = (
        pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None)
        if notes
        else pl.lit(None, pl.String)
    )
    return pl.DataFrame(results).with_columns(notes=joined)
