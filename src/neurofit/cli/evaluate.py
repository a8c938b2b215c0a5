"""`neurofit evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neurofit.data.domains import require_targets
from neurofit.data.loading import LoadedTable, read_like
from neurofit.data.options import StreamOptions
from neurofit.data.roles import ColumnRoles
from neurofit.data.screen import gross_values
from neurofit.data.sources.tables import opened_source
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.evaluation.assessment import assess
from neurofit.evaluation.assessment_text import assessment_lines
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.open_table import OpenTable
from neurofit.reading.options import ReadOptions
from neurofit.tables.column import ANY_CATEGORY, Column
from neurofit.tables.table import used_names
from neurofit.wording import quote
from neurofit.workflow.result import as_json_data

from .terminal import show, show_json


def run_evaluate(
    model_path: Path,
    files: Sequence[Path],
    against: Path | None,
    level: float,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    model = load_model(model_path)
    other = load_model(against) if against else None
    reading, streaming = section_of(ReadOptions, options), section_of(StreamOptions, options)
    with opened_source(files, reading, streaming) as source, progress_bar("Reading") as on_progress:
        table = source.open(
            [*model.target.names, *used_names(model.encoder.columns)], verbatim=True
        )
        if (weight := model.weight_name) and not table.names.get(weight):
            remark([f"The fit was weighted by {quote(weight)}, which this table lacks."], "! ")
            weight = None
        loaded = _read_for(model, table, weight, on_progress)
        remark(loaded.remarks)
        require_targets(loaded.data, model.objective, table.place_of)
        remark(
            [] if model.objective.link else gross_values(loaded.data.select([]), table.place_of),
            "! ",
        )
        rival = (other, _read_for(other, table, weight, None).data) if other else None
        found = assess(model, loaded.data, level, rival)
    if not as_json:
        show(assessment_lines(found, weight, str(against)))
        return
    means = {
        name: float(np.mean([getattr(one, name) for one in found.targets]))
        for name in ("bias", "stated_mae", "coverage")
    }
    facts = {
        "rows": found.n_rows,
        "level": level,
        "targets": [one.to_dict() for one in found.targets],
    }
    show_json(as_json_data(found.figures | means | facts))


def _read_for(
    model: Model, table: OpenTable, weight: str | None, on_progress: OnProgress
) -> LoadedTable:
    columns = [*model.encoder.columns, *model.target.columns]
    names = [column.name for column in columns]
    group = model.group_name if model.group_name and table.names.get(model.group_name) else None
    group = None if group in names else group
    columns += [Column(weight)] if weight and weight not in names else []
    columns += [Column(group, ANY_CATEGORY)] if group else []
    roles = ColumnRoles(names[: len(model.encoder.columns)], model.target.names, weight, group)
    return read_like(table, roles, columns, on_progress)
