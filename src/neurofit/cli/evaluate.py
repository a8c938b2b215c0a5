"""`neurofit evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neurofit.data.loading import read_like
from neurofit.data.roles import ColumnRoles
from neurofit.data.screen import gross_values
from neurofit.evaluation.scores import evaluate
from neurofit.evaluation.summary import amount
from neurofit.model.io.storage import load_model
from neurofit.progress import progress_bar
from neurofit.tables.table import used_names
from neurofit.wording import count

from .streaming import table_files
from .terminal import remark, show, show_json


def run_evaluate(
    model_path: Path, files: Sequence[Path], level: float, as_json: bool, options: dict[str, Any]
) -> None:
    model = load_model(model_path)
    inputs, targets = model.encoder.columns, model.target.columns
    cast = ColumnRoles([column.name for column in inputs], model.target.names)
    with table_files(files, options) as given, progress_bar("Reading") as on_progress:
        table = given.open([*cast.targets, *used_names(inputs)], verbatim=True)
        loaded = read_like(table, cast, [*inputs, *targets], on_progress)
        data = loaded.data
        remark(loaded.remarks)
        remark(gross_values(data.select([]), table.place_of), "! ")
        scores, coverage = evaluate(model, data, level)
    if as_json:
        figures = {
            name: float(np.mean([one.figures[name] for one in scores]))
            for name in scores[0].figures
        }
        show_json(
            figures | {"rows": data.n_rows, "level": level, "coverage": float(coverage.mean())}
        )
        return
    for column, score, covered in zip(data.targets, scores, coverage, strict=True):
        mae, rmse = (amount(score.figures[name], column) for name in ("mae", "rmse"))
        ends = [amount(end, column) for end in score.ranges.get("mae", ())]
        lines = [
            f"{column.name}, on {count(data.n_rows, 'row')}:",
            f"  typical error (MAE)  {mae}"
            + f" (95% range {' to '.join(ends)})" * (len(set(ends)) > 1),
            f"  RMSE                 {rmse}",
        ]
        lines += [f"  R²                   {score.figures['r2']:z.3f}"] * (data.n_rows > 1)
        lines += (
            []
            if np.isnan(covered)
            else [f"  within the {level:.0%} interval: {covered:.0%} of rows"]
        )
        show(lines)
