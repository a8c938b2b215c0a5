"""`neurofit drift`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from neurofit.data.options import StreamOptions
from neurofit.data.sources.tables import opened_source
from neurofit.inspection.drift import MOST_ROWS, commonest_misfits, find_drift
from neurofit.model.io.storage import load_model
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.read import Reading, conform_sheet
from neurofit.tables.column import Column
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import stacked_tables, used_names
from neurofit.wording import count, first_few

from .terminal import show, show_json

_HAS_DRIFTED = 1  # the exit status


def run_drift(
    model_path: Path, files: Sequence[Path], as_json: bool, options: dict[str, Any]
) -> None:
    model = load_model(model_path)
    reading = section_of(ReadOptions, options)
    model.training_summary()  # an old file is refused before the table is read
    with opened_source(files, reading, section_of(StreamOptions, options)) as source:
        table = source.open(wanted := used_names(model.encoder.columns), verbatim=True)
        share = MOST_ROWS / (table.n_rows or sum(sheet.cells.height for sheet in table.sheets))
        sample = partial(_sample, reading, model.encoder.columns, share)
        if table.parts:
            with progress_bar("Reading") as on_progress:
                parts = table.parts(wanted, ()).mapped(sample).each(on_progress)
                readings = list(filter(None, parts))
        else:
            readings = list(filter(None, map(sample, table.sheets)))
    remark(
        [*table.remarks, *first_few(line for one in readings for line in one.assumed + one.lost)]
    )
    misfits = commonest_misfits([one.misfits for one in readings])
    findings = find_drift(model, stacked_tables([one.table for one in readings]), misfits)
    n_rows = sum(len(one.places) for one in readings)
    if as_json:
        show_json(
            {"rows": n_rows, "drift": bool(findings), "findings": list(map(asdict, findings))}
        )
    elif findings:
        moved = f"{len(findings):,} of {count(len(wanted), 'column')}"
        show([f"Drift in {moved}, on {count(n_rows, 'row')}:", *(f"  {one}" for one in findings)])
    else:
        show([f"No drift: in {count(n_rows, 'row')}, no column clearly differs from training."])
    if findings:
        raise SystemExit(_HAS_DRIFTED)


def _sample(
    options: ReadOptions, columns: Sequence[Column], share: float, sheet: Sheet | None
) -> Reading | None:
    """It keeps the places of all the rows."""
    if sheet is None:
        return None
    reading = conform_sheet(sheet, options, columns, has_notes=True)
    rows = sample_rows(len(reading.table), 1 + int(share * len(reading.table)))
    misfits: dict[str, Any] = {
        name: {note: own[rows] for note, own in notes.items()}
        for name, notes in reading.misfits.items()
    }
    return replace(reading, table=reading.table.take(rows).with_own_texts(), misfits=misfits)
