"""`neurofit evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurofit.data.loading import read_like
from neurofit.data.options import StreamOptions
from neurofit.data.roles import ColumnRoles
from neurofit.data.screen import gross_values
from neurofit.data.sources.tables import opened_source
from neurofit.evaluation.scores import evaluate
from neurofit.evaluation.summary import amount
from neurofit.model.io.storage import load_model
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.options import ReadOptions
from neurofit.tables.column import Column
from neurofit.tables.table import used_names
from neurofit.wording import count, quote
from neurofit.workflow.result import as_json_data

from .terminal import show, show_json


def run_evaluate(
    model_path: Path, files: Sequence[Path], level: float, as_json: bool, options: dict[str, Any]
) -> None:
    model = load_model(model_path)
    inputs, targets = model.encoder.columns, model.target.columns
    roles = ColumnRoles([column.name for column in inputs], model.target.names)
    with (
        opened_source(
            files, section_of(ReadOptions, options), section_of(StreamOptions, options)
        ) as source,
        progress_bar("Reading") as on_progress,
    ):
        table = source.open([*roles.targets, *used_names(inputs)], verbatim=True)
        columns = [*inputs, *targets]
        if (weight := model.weight_name) and table.names.get(weight):
            roles = replace(roles, weight=weight)
            columns += [] if weight in (*roles.inputs, *roles.targets) else [Column(weight)]
        elif weight:
            remark([f"The fit was weighted by {quote(weight)}, which this table lacks."], "! ")
        loaded = read_like(table, roles, columns, on_progress)
        data = loaded.data
        remark(loaded.remarks)
        remark(gross_values(data.select([]), table.place_of), "! ")
        scores, coverage = evaluate(model, data, level)
    if as_json:
        figures = {
            name: float(np.mean([one.figures[name] for one in scores]))
            for name in scores[0].figures
        }
        facts = {"rows": data.n_rows, "level": level, "coverage": float(coverage.mean())}
        show_json(as_json_data(figures | facts))
        return
    weighted = f", weighted by {quote(roles.weight)}" if roles.weight else ""
    for column, score, covered in zip(data.targets, scores, coverage, strict=True):
        mae, rmse = (amount(score.figures[name], column) for name in ("mae", "rmse"))
        ends = [amount(end, column) for end in score.ranges.get("mae", ())]
        its_range = (
            f" (this average is known to lie within {' to '.join(ends)})"
            if len(set(ends)) > 1
            else ""
        )
        lines = [
            f"{column.name}, on {count(data.n_rows, 'row')}{weighted}:",
            f"  typical error (MAE)  {mae}{its_range}",
            f"  RMSE                 {rmse}",
        ]
        if data.n_rows > 1:
            lines.append(f"  R²                   {score.figures['r2']:z.3f}")
        if not np.isnan(covered):
            lines.append(
                f"  within the {level:.0%} interval: {covered:.0%} of "
                f"{'the weight' if weighted else 'rows'}"
            )
        show(lines)
