"""`neurofit predict`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..files import written_atomically
from ..model.model import Model
from ..model.notes import doubts
from ..model.storage import load_model
from ..tables.names import distinct
from ..tables.reading.hints import Hints
from ..tables.reading.read import conform_sheet, open_file
from ..tables.table import UNUSED, Table
from ..tables.writing import write_csv
from ..wording import count
from .options import given
from .terminal import check_outputs, remark


def run_predict(
    model_path: Path, file: Path, out: Path | None, level: float, options: dict[str, Any]
) -> None:
    check_outputs([out], [model_path, file])
    model, hints = load_model(model_path), Hints(**given(Hints, options))
    columns = model.encoder.columns
    sheet = open_file(
        file, hints, [column.name for column in columns if column.kind != UNUSED], verbatim=True
    )
    reading = conform_sheet(sheet, hints, columns)
    remark(reading.assumed)
    results = _results(model, reading.table, level)
    # Ours keep their names, so that a script finds them even in a file that was predicted before.
    own = distinct([*results.columns, *sheet.cells.columns])[results.width :]
    rows = pl.DataFrame([*map(pl.Series.alias, sheet.cells, own), *results])
    if out is None:
        sys.stdout.flush()
        write_csv(rows, sys.stdout.buffer)
        sys.stdout.flush()
    else:
        with written_atomically(out) as stream:
            write_csv(rows, stream)
        remark([f"Wrote {count(rows.height, 'prediction')} to {out}"])
    if n_noted := results["notes"].count():
        remark(
            [f"{count(n_noted, 'row')} of {rows.height:,} needed a note; see the notes column."],
            "! ",
        )


def _results(model: Model, table: Table, level: float) -> pl.DataFrame:
    values = model.predict_with_interval(table, level)
    if not np.isfinite(values).all():
        remark(
            [
                f"The model was measured on too few rows for {level:.0%} intervals, so lower "
                "and upper are empty."
            ],
            "! ",
        )
    values[np.isinf(values)] = np.nan
    names = model.target.names
    results = [
        pl.Series(f"{part}_{name}" if len(names) > 1 else part, values[:, k, j], nan_to_null=True)
        for k, name in enumerate(names)
        for j, part in enumerate(("prediction", "lower", "upper"))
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
