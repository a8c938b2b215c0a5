"""What a study gives: its model, and its answer as text, as data and as a report."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from neurofit.evaluation.measurement import Measurement
from neurofit.evaluation.study import Study
from neurofit.evaluation.summary import comparison, data_in_words, headlines
from neurofit.files import as_path, check_outputs, written_atomically
from neurofit.findings import Finding
from neurofit.fronts import Front, current_front
from neurofit.inspection.evidence import Evidence
from neurofit.inspection.overview import overview
from neurofit.model.equation_text import equation_notes, equations
from neurofit.model.metrics import error_figures
from neurofit.model.summary import coefficient_cells, coefficient_table
from neurofit.tables.table import used_names
from neurofit.wording import aligned, printable

if TYPE_CHECKING:
    from neurofit.estimators.regressors import NetworkRegressor, NeuronRegressor

_MOST_TERMS_SHOWN = 40
_MOST_TARGETS_PICTURED = 3


class StudyResult:
    """Prints as `neurofit fit` does, and shows its report in a notebook."""

    def __init__(self, study: Study, source: str, repeated_by: str, inputs: Sequence[Path]) -> None:
        self._study, self._source, self._repeated_by = study, source, repeated_by
        self._inputs = inputs

    @cached_property
    def model(self) -> NeuronRegressor | NetworkRegressor:
        """The fitted estimator."""
        from neurofit.estimators.regressors import estimator_of  # scikit-learn is slow to import

        return estimator_of(self._study.model)

    @property
    def findings(self) -> list[Finding]:
        """What to know before trusting the model, gravest first."""
        return self._study.model.findings

    def to_dict(self) -> dict[str, Any]:
        """What `neurofit fit --json` prints. A figure that is not known is None."""
        study, data = self._study, self._study.data
        means = data.target_means().tolist()
        result: dict[str, Any] = {
            "model": study.kind,
            "loss": study.model.objective.name,
            "target": data.target_names[0] if data.is_vector else data.target_names,
            "features": used_names(study.model.encoder.columns),
            "rows": study.table.rows_read,
            "rows_used": data.n_rows,
            "target_mean": means[0] if data.is_vector else means,
            "headline": " ".join(headlines(study)),
            "test": None,
            "findings": list(map(asdict, self.findings)),
            "assumed": study.table.assumed,
            "equations": equations(study.model) if study.has_equation else [],
            "equation_notes": equation_notes(study.model) if study.has_equation else [],
            "coefficients": coefficient_table(study.model),
        }
        if measurement := study.measurement:
            test = measurement.test.data
            result["test"] = _figures(measurement, None)
            result["measured"] = {"how": measurement.test.how, "rows": len(test)}
            scores = map(asdict, measurement.scores())
            result["test_by_target"] = dict(zip(data.target_names, scores, strict=True))
            result["candidates"] = {
                name: _figures(measurement, name) for name in measurement.by_candidate
            }
        if backtest := study.backtest:
            past, names = backtest.past, data.table.names
            result["forecast"] = {
                "series": [names[place] for place in past.key_places],
                "n_series": len(past.values),
                "period": past.periods.name,
                "tested_ahead": backtest.horizon,
                "by": study.measurement and study.measurement.kind,
            }
        return as_json_data(result)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one HTML page that needs nothing else."""
        from neurofit.report.page import report_page

        check_outputs([as_path(path)], self._inputs)
        page = report_page(self._study, self._report_body)
        with written_atomically(path) as file:
            file.write(page.encode(errors="replace"))

    def _repr_html_(self) -> str:
        return self._report_body

    def __repr__(self) -> str:
        findings = [f"! {finding}" for finding in self.findings]
        remarks = [*self._study.table.assumed, *findings]
        lines = [*remarks, "", *answer_lines(self._study)] if remarks else answer_lines(self._study)
        return "\n".join(map(printable, lines))

    @cached_property
    def _report_body(self) -> str:
        from neurofit.report.page import report_body  # Matplotlib is slow to import

        evidence = Evidence.of_study(self._study)
        pictured = range(min(len(self._study.data.targets), _MOST_TARGETS_PICTURED))
        overviews = [overview(evidence.about(target), self._study) for target in pictured]
        return report_body(self._study, overviews, self._source, self._repeated_by)


def _figures(measurement: Measurement, candidate: str | None) -> dict[str, float]:
    """Means over the targets."""
    test = measurement.test.data
    predicted = measurement.predicted if candidate is None else measurement.by_candidate[candidate]
    own = [measurement.likelihood_figures(k, candidate) for k in range(len(test.targets))]
    return error_figures(test.y, predicted, test.weights) | {
        name: fmean(one[name] for one in own) for name in own[0]
    }


def answer_lines(study: Study) -> list[str]:
    lines = [data_in_words(study), *headlines(study)]
    if candidates := comparison(study):
        lines += ["", *aligned(candidates)]
    if study.has_equation and (terms := coefficient_table(study.model)):
        lines += ["", *aligned(coefficient_cells(terms[:_MOST_TERMS_SHOWN]))]
        if (n_more := len(terms) - _MOST_TERMS_SHOWN) > 0:
            where = "--json" if current_front() is Front.COMMAND else "to_dict()"
            lines.append(f"… and {n_more:,} more terms; {where} has them all.")
        lines += equations(study.model) + equation_notes(study.model)
    return lines


def as_json_data(value: Any) -> Any:
    """With lists for tuples, and None for NaN and infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: as_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json_data, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
