"""`neurofit evaluate`."""

from pathlib import Path
from typing import Any

import numpy as np

from ..assess.job import read_like
from ..assess.scores import score_targets
from ..assess.verdict import amount
from ..engine.metrics import error_figures
from ..model.storage import load_model
from ..tables.reading.hints import Hints
from ..wording import count
from .options import given
from .terminal import remark, show, show_json


def run_evaluate(
    model_path: Path, file: Path, level: float, as_json: bool, options: dict[str, Any]
) -> None:
    model = load_model(model_path)
    data, assumed = read_like(
        file, Hints(**given(Hints, options)), model.encoder.columns, model.target.columns
    )
    remark(assumed)
    predicted, lower, upper = np.moveaxis(model.predict_with_interval(data.table, level), -1, 0)
    coverage = np.where(
        np.isfinite(upper[0]), ((lower <= data.y) & (data.y <= upper)).mean(axis=0), np.nan
    )
    if as_json:
        figures = error_figures(data.y, predicted)
        show_json(figures | {"rows": len(data), "level": level, "coverage": float(coverage.mean())})
        return
    scores = score_targets(data, predicted, data.families())
    for column, score, covered in zip(data.targets, scores, coverage, strict=True):
        mae, rmse, low, high = (
            amount(value, column)
            for value in (score.figures["mae"], score.figures["rmse"], *score.ranges["mae"])
        )
        lines = [
            f"{column.name}, on {count(len(data), 'row')}:",
            f"  typical error (MAE)  {mae} (95% range {low} to {high})",
            f"  RMSE                 {rmse}",
            f"  R²                   {score.figures['r2']:.3f}",
            f"  within the {level:.0%} interval: {covered:.0%} of rows",
        ]
        show(lines[:-1] if np.isnan(covered) else lines)
