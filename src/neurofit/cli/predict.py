"""`neurofit predict`."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from neurofit.data.options import StreamOptions
from neurofit.data.sources.tables import opened_source
from neurofit.errors import NeurofitError
from neurofit.files import check_outputs, written_atomically
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.model.notes import RESULT_PARTS, result_columns, row_notes
from neurofit.model.target import Target
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.files.source import files_named
from neurofit.reading.frames import frame_sheet
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import PredictionOptions, ReadOptions
from neurofit.reading.read import conform_sheet
from neurofit.tables.names import distinct
from neurofit.tables.table import used_names
from neurofit.wording import count, first_few

from .future import future_rows
from .writing import CSV, Dialect, output_format, write_frames

_DIGITS = 7  # significant ones in text, as many as a network computes with


@dataclass(frozen=True)
class _Predicted:
    rows: pl.DataFrame
    remarks: list[str]


def run_predict(
    model_path: Path,
    files: Sequence[Path],
    ahead: int | None,
    out: Path | None,
    level: float,
    options: dict[str, Any],
) -> None:
    if bool(files) == bool(ahead):
        raise NeurofitError("Give a file of rows to predict, or --ahead N, but not both.")
    check_outputs([out], [model_path, *files_named(files)])
    model, file_format = load_model(model_path), output_format(out)
    reading, streaming = section_of(PredictionOptions, options), section_of(StreamOptions, options)
    if ahead:
        sheet = frame_sheet(future_rows(model, ahead))
        _write(
            [_predict(PredictionOptions(), level, file_format == CSV, model, sheet)],
            out,
            file_format,
            Dialect.of(sheet, reading),
        )
        return
    with opened_source(files, reading, streaming) as source:
        table = source.open(used_names(model.encoder.columns), verbatim=True)
        remark(table.remarks)
        dialect = Dialect.of(table.sheets[0], reading)
        if out and out.suffix.lower() == ".tsv":
            dialect = replace(dialect, separator="\t")
        predict = partial(_predict, reading, level, file_format == CSV)
        if not table.parts:
            _write([predict(model, sheet) for sheet in table.sheets], out, file_format, dialect)
            return
        sheets = table.parts(table.names.names, ())
        parts = sheets.mapped(partial(predict, model.for_workers(sheets.jobs_each)))
        is_on_screen = out is None and sys.stdout.isatty()
        with nullcontext() if is_on_screen else progress_bar("Predicting") as on_progress:
            _write(parts.each(on_progress), out, file_format, dialect)


def _write(
    parts: Iterable[_Predicted | None], out: Path | None, file_format: str, dialect: Dialect
) -> None:
    n_rows, n_noted = 0, 0

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal n_rows, n_noted
        said: list[str] = []
        for part in filter(None, parts):
            remarks = first_few([*said, *part.remarks])
            remark(remarks[len(said) :])
            n_rows, n_noted, said = (
                n_rows + part.rows.height,
                n_noted + part.rows["notes"].count(),
                remarks,
            )
            yield part.rows

    sys.stdout.flush()
    with written_atomically(out) if out else nullcontext(sys.stdout.buffer) as stream:
        write_frames(frames(), stream, file_format, dialect)
    sys.stdout.flush()
    if out:
        remark([f"Wrote {count(n_rows, 'prediction')} to {out}"])
    if n_noted:
        remark(
            [f"{count(n_noted, 'row')} of {n_rows:,} needed a note; see the notes column."], "! "
        )


def _predict(
    options: ReadOptions, level: float, is_rounded: bool, model: Model, sheet: Sheet | None
) -> _Predicted | None:
    if sheet is None:
        return None
    reading = conform_sheet(sheet, options, model.encoder.columns, has_notes=True)
    results = pl.DataFrame(result_columns(model, reading.table, level), nan_to_null=True)
    results = _rounded(results, model.target) if is_rounded else results
    notes, of_row = row_notes(model, reading.table, reading.doubts, level)
    results = results.with_columns(
        notes=pl.Series([None, *notes[1:]], dtype=pl.String).gather(of_row)
    )
    remarks = reading.assumed + reading.lost
    if results[:, 1].has_nulls():
        remarks.append(
            f"! The model was measured on too few rows for {level:.0%} intervals, so lower "
            "and upper are empty."
        )
    # Ours keep their names, so that a script finds them even in a file that was predicted before.
    own = distinct([*results.columns, *sheet.cells.columns])[results.width :]
    return _Predicted(pl.DataFrame([*map(pl.Series.alias, sheet.cells, own), *results]), remarks)


def _rounded(results: pl.DataFrame, target: Target) -> pl.DataFrame:
    """No whole digit is lost, and a target that varies little for its size keeps more."""
    columns = []
    for place, values in enumerate(results):
        spread, lowest = (
            float(one[place // len(RESULT_PARTS)]) for one in (target.spread, target.lowest)
        )
        n_extra = int(math.log10(max(1, abs(lowest) / spread))) if spread else 0
        short = values.round_sig_figs(min(_DIGITS + n_extra, 15))
        is_noise = values.abs() < spread * 1e-12
        columns.append(
            values.round().zip_with(is_noise | (values.abs() >= 10 ** (_DIGITS + n_extra)), short)
            + 0.0
        )
    return pl.DataFrame(columns)
