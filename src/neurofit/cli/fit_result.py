"""What `neurofit fit` prints: lines for a reader, or an object for a program."""

from dataclasses import asdict
from typing import Any

from neurofit.evaluation import summary
from neurofit.evaluation.study import Study
from neurofit.model.metrics import error_figures
from neurofit.model.summary import coefficient_cells, coefficient_table, equation_notes, equations
from neurofit.wording import aligned

_MOST_TERMS_SHOWN = 40


def as_text(study: Study) -> list[str]:
    lines = [summary.data_in_words(study), *summary.headlines(study)]
    if comparison := summary.comparison(study):
        lines += ["", *aligned(comparison)]
    if terms := coefficient_table(study.model):
        lines += ["", *aligned(coefficient_cells(terms[:_MOST_TERMS_SHOWN]))]
        if len(terms) > _MOST_TERMS_SHOWN:
            lines.append(
                f"… and {len(terms) - _MOST_TERMS_SHOWN:,} more terms; --json has them all."
            )
        lines += equations(study.model) + equation_notes(study.model)
    return lines


def as_json(study: Study) -> dict[str, Any]:
    job, measurement, data = study.job, study.measurement, study.job.data
    means = data.target_means().tolist()
    result: dict[str, Any] = {
        "model": study.model.settings.kind,
        "target": data.target_names[0] if data.is_vector else data.target_names,
        "features": data.table.names,
        "rows": job.rows_read,
        "rows_used": data.n_rows,
        "target_mean": means[0] if data.is_vector else means,
        "headline": " ".join(summary.headlines(study)),
        "test": None,
        "findings": list(map(asdict, study.model.findings)),
        "assumed": job.assumed,
        "coefficients": coefficient_table(study.model),
    }
    if measurement:
        test = measurement.test.data
        result["test"] = error_figures(test.y, measurement.predicted, test.weights)
        result["measured"] = {"how": measurement.test.how, "rows": len(test)}
        result["test_by_target"] = dict(
            zip(data.target_names, map(asdict, measurement.scores()), strict=True)
        )
        result["candidates"] = {
            name: error_figures(test.y, predicted, test.weights)
            for name, predicted in measurement.by_candidate.items()
        }
    return result
