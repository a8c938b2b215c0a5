"""`neurofit predict`."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from neurofit.data.options import StreamOptions
from neurofit.data.sources.tables import opened_source
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.errors import NeurofitError
from neurofit.files import check_outputs, written_atomically
from neurofit.findings import Finding
from neurofit.inspection.drift import gross_drift
from neurofit.inspection.explanation import explain
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.model.notes import answers
from neurofit.model.target import Target
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.files.json_files import JSON, JSON_LINES
from neurofit.reading.files.source import files_named
from neurofit.reading.frames import frame_sheet
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.open_table import OpenTable
from neurofit.reading.options import PredictionOptions, ReadOptions
from neurofit.reading.read import conform_sheet
from neurofit.tables.names import distinct
from neurofit.tables.table import used_names
from neurofit.wording import count, first_few

from .future import future_rows
from .writing import CSV, PARQUET_FILE, XLSX, Dialect, as_records, output_format, write_frames

_DIGITS = 7  # significant ones in text, as many as a network computes with
_NEARLY_ALL = 0.9  # of the rows must show a drift, since any part of a sorted file looks odd


@dataclass(frozen=True)
class _Request:
    options: ReadOptions
    level: float
    explains: bool
    file_format: str


@dataclass(frozen=True)
class _Predicted:
    rows: pl.DataFrame
    remarks: list[str]
    drift: list[Finding]


def run_predict(
    model_path: Path,
    files: Sequence[Path],
    options: dict[str, Any],
    ahead: int | None = None,
    out: Path | None = None,
    level: float = 0.9,
    explain: bool = False,
    as_json: bool = False,
) -> None:
    if bool(files) == bool(ahead):
        raise NeurofitError("Give a file of rows to predict, or --ahead N, but not both.")
    check_outputs([out], [model_path, *files_named(files)])
    model = load_model(model_path)
    stated_format = output_format(out, as_json)
    reading, streaming = section_of(PredictionOptions, options), section_of(StreamOptions, options)
    with nullcontext() if ahead else opened_source(files, reading, streaming) as source:
        if source:
            table = source.open(used_names(model.encoder.columns), verbatim=True)
        else:
            table = OpenTable([frame_sheet(future_rows(model, ahead or 0))], PredictionOptions())
        remark(table.remarks)
        dialect = Dialect.of(table.sheets[0], reading)
        if out and out.suffix.lower() == ".tsv":
            dialect = replace(dialect, separator="\t")
        file_format = stated_format or table.sheets[0].json_format or CSV
        predict = partial(_predict, _Request(table.options, level, explain, file_format))
        is_on_screen = out is None and sys.stdout.isatty()
        with (
            progress_bar("Predicting")
            if (table.parts or explain) and not is_on_screen
            else nullcontext() as on_progress
        ):
            if table.parts:
                sheets = table.parts(table.names.names, ())
                parts = sheets.mapped(partial(predict, model.for_workers(sheets.jobs_each)))
                _write(parts.each(on_progress), out, file_format, dialect)
            else:
                whole = [predict(model, sheet, on_progress) for sheet in table.sheets]
                _write(whole, out, file_format, dialect)


def _write(
    parts: Iterable[_Predicted | None], out: Path | None, file_format: str, dialect: Dialect
) -> None:
    n_rows = 0
    n_noted = 0
    drift = dict[tuple[str, ...], list[tuple[int, Finding]]]()

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal n_rows, n_noted
        said: list[str] = []
        for part in filter(None, parts):
            remarks = first_few([*said, *part.remarks])
            remark(remarks[len(said) :])
            n_rows = n_rows + part.rows.height
            n_noted = n_noted + part.rows["notes"].count()
            said = remarks
            for finding in part.drift:
                drift.setdefault(finding.columns, []).append((part.rows.height, finding))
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
    for found in drift.values():
        if sum(size for size, _ in found) > _NEARLY_ALL * n_rows:
            remark([f"{found[0][1]} Run neurofit drift for more."], "! ")


def _predict(
    request: _Request, model: Model, sheet: Sheet | None, on_progress: OnProgress = None
) -> _Predicted | None:
    if sheet is None:
        return None
    level = request.level
    reading = conform_sheet(sheet, request.options, model.encoder.columns, has_notes=True)
    is_rounded = request.file_format not in (PARQUET_FILE, XLSX)
    numbers, notes, of_row = answers(model, reading.table, reading.misfits, level)
    results = pl.DataFrame(numbers, nan_to_null=True)
    results = _rounded(results, model.target) if is_rounded else results
    results = results.with_columns(
        notes=pl.Series([None, *notes[1:]], dtype=pl.String).gather(of_row)
    )
    if request.explains:
        parts = pl.DataFrame(explain(model, reading.table, on_progress).as_columns(model.target))
        results = results.hstack(
            parts.select(pl.all().round_sig_figs(_DIGITS + 3)) if is_rounded else parts
        )
    remarks = reading.assumed + reading.lost
    if any(np.isnan(column).any() for column in numbers.values()):
        remarks.append(
            f"! The model was measured on too few rows for {level:.0%} intervals, so lower "
            "and upper are empty."
        )
    # Ours keep their names, so that a script finds them even in a file that was predicted before.
    own = distinct([*results.columns, *sheet.cells.columns])[results.width :]
    given = list(map(pl.Series.alias, sheet.cells, own, strict=True))
    if sheet.records and request.file_format in (JSON, JSON_LINES):
        given = [as_records(sheet.records, results.columns)]
    rows = pl.DataFrame([*given, *results])
    return _Predicted(rows, remarks, gross_drift(model, reading.table))


def _rounded(results: pl.DataFrame, target: Target) -> pl.DataFrame:
    """No whole digit is lost, and a target that varies little for its size keeps more."""
    columns = []
    for place, values in enumerate(results):
        spread, lowest = (
            float(one[place * len(target.names) // results.width])
            for one in (target.spread, target.lowest)
        )
        n_extra = int(math.log10(max(1, abs(lowest) / spread))) if spread else 0
        short = values.round_sig_figs(min(_DIGITS + n_extra, 15))
        is_noise = values.abs() < spread * 1e-12
        columns.append(
            values.round().zip_with(is_noise | (values.abs() >= 10 ** (_DIGITS + n_extra)), short)
            + 0.0
        )
    return pl.DataFrame(columns)
