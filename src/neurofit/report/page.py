"""The report: one HTML page that needs nothing else."""

import base64
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jinja2
import numpy as np

from neurofit.evaluation import summary as verdict
from neurofit.evaluation.forecasts.backtest import Backtest
from neurofit.evaluation.study import Study
from neurofit.inspection.evidence import Evidence
from neurofit.inspection.forecast_curves import errors_by_distance, forecast_curves
from neurofit.inspection.overview import Overview
from neurofit.model import summary
from neurofit.model.amounts import amount, cell_text, cell_texts
from neurofit.model.equation_text import equation_notes, equations
from neurofit.tables.column import DATE, NUMBER, TEXT
from neurofit.wording import count, listing, printable, shortened

from .accuracy import calibration, coverage, lift, predicted_vs_actual, residuals
from .canvas import offscreen, rendered
from .diagram import network
from .drivers import effect, importance
from .fits import fit
from .forecasts import by_distance, over_time
from .learning import learning_curve
from .waterfall import explanation

# These keep the page small, whatever the table.
_MOST_TABLE_ROWS, _WORST_ROWS, _LONGEST_TEXT = 300, 8, 2000
_AGAINST_ACTUAL = (
    predicted_vs_actual,
    "Predicted against actual",
    "Perfect predictions would lie on the line.",
)
_RESIDUALS = residuals, "Residuals", "Above the line, the prediction was too low."
_LIFT = lift, "Lift", "The steeper, the better it tells rows apart. Bars are 95% ranges."
_CALIBRATION = (
    calibration,
    "Calibration",
    "True probabilities would lie on the line. Bars are 95% ranges.",
)
_PICTURES_BY_LINK = {
    None: [_AGAINST_ACTUAL, _RESIDUALS],
    "exp": [_LIFT, _AGAINST_ACTUAL],
    "sigmoid": [_CALIBRATION],
}


def report_body(study: Study, overviews: Sequence[Overview], source: str, command: str) -> str:
    """HTML that can stand in a notebook. There is an overview for each target that is pictured."""
    model, data = study.model, study.data
    terms = summary.coefficient_table(model) if study.has_equation else []
    learner = model.corrector or model
    return _template("body.html").render(
        title=_title(study),
        source=source,
        data_in_words=verdict.data_in_words(study),
        headlines=verdict.headlines(study),
        comparison=verdict.comparison(study),
        findings=[finding.message for finding in model.findings],
        is_held_out=study.measurement is not None,
        over_time=_over_time(study.backtest) if study.backtest else [],
        targets=[_about_target(study, one) for one in overviews],
        other_targets=listing(data.target_names[len(overviews) :]),
        equations=equations(model)[: len(overviews)] if terms else [],
        equation_notes=equation_notes(model) if terms else [],
        coefficients=summary.coefficient_cells(terms[:_MOST_TABLE_ROWS]) if terms else [],
        n_more_terms=max(0, len(terms) - _MOST_TABLE_ROWS),
        model_in_words=f"{summary.describe(learner)}. {summary.describe_training(learner)}",
        learning_verdict=verdict.how_it_learned(learner, learner is not model),
        learning_curve=None
        if learner.solver == "exact"
        else _picture(partial(learning_curve, learner)),
        diagram=_picture(partial(network, learner)),
        assumed=study.table.assumed,
        columns=_columns(study),
        n_more_columns=max(0, len(data.table.columns) - _MOST_TABLE_ROWS),
        command=command,
    )


def report_page(study: Study, body: str) -> str:
    """The body as a page of its own."""
    return _template("page.html").render(title=_title(study), body=body.encode(errors="replace"))


def _title(study: Study) -> str:
    return f"Predicting {listing(study.data.target_names, 3)}"


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neurofit.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value[:_LONGEST_TEXT]) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def _picture(draw: Callable[..., Any]) -> Any:
    canvas = offscreen()
    draw(ax=canvas.add_subplot())
    return base64.b64encode(rendered(canvas, "svg"))


def _over_time(test: Backtest) -> list[tuple[str, Any]]:
    """Captions and pictures."""
    past, (target,), pictures = test.past, test.data.target_names, []
    columns = [test.data.table.columns[place] for place in past.key_places]
    for curves in forecast_curves(test):
        if curves.series is None:
            whose = "The total of the tested series" if columns else "The series"
            caption = f"{whose}. Each dot starts a forecast that knew only what came before it."
        else:
            keys = zip(columns, past.key_values[curves.series], strict=True)
            caption = ", ".join(
                f"{one.name} {cell_text(one, value, is_id=True)}" for one, value in keys
            )
        pictures.append((caption, _picture(partial(over_time, curves, past.periods, target))))
    draw = partial(by_distance, *errors_by_distance(test), past.periods)
    return [*pictures, ("The error by distance ahead.", _picture(draw))]


def _about_target(study: Study, seen: Overview) -> dict[str, Any]:
    evidence = seen.evidence
    return {
        "name": evidence.name,
        "n_rows": count(
            len(((study.model.objective.link and evidence.unthinned) or evidence).data), "row"
        ),
        "accuracy": [
            (title, caption, _picture(partial(draw, evidence)))
            for draw, title, caption in _PICTURES_BY_LINK[study.model.objective.link]
        ],
        "covered": f"{seen.coverage:.0%}",
        "coverage": None if np.isnan(seen.coverage) else _picture(partial(coverage, evidence)),
        "worst": _worst_rows(study, evidence.target, seen.drivers[:1]),
        "worst_explained": seen.worst_miss
        and _picture(partial(explanation, seen.worst_miss, most=6)),
        "importance": _picture(partial(importance, seen.ranking)),
        "drivers": listing(seen.drivers),
        "groups": [listing(one.columns, 8) for one in seen.ranking[:12] if len(one.columns) > 1],
        "curve": _curve(study, evidence.target) if len(evidence.drawable_inputs) == 1 else None,
        "effects": [
            (one.column, listing(one.moved_along), _picture(partial(effect, one)))
            for one in seen.effects
        ],
    }


def _curve(study: Study, target: int) -> Any:
    """The saved model, through the rows that it learned from and not only the tested ones."""
    return _picture(partial(fit, Evidence.of_model(study.model, study.data).about(target)))


def _worst_rows(study: Study, target: int, drivers: list[str]) -> list[list[str]]:
    if (measurement := study.measurement) is None:
        return []
    test, column = measurement.test.data, study.data.targets[target]
    truth, predicted = test.y[:, target], measurement.by_candidate[measurement.kind][:, target]
    assert test.places is not None
    dates = [one.name for one in test.table.columns if one.kind == DATE and one.name not in drivers]
    names = study.table.row_names
    texts = [one.name for one in test.table.columns if one.kind == TEXT and not names]
    shown = test.table.select(list(dict.fromkeys([*texts[:1], *dates[:1], *drivers])))
    rows = [["", "actual", "predicted", *shown.names]]
    for row in measurement.worst_rows(target)[:_WORST_ROWS]:
        is_own = measurement.test.is_from_table
        place = study.table.place_of(test.places[row]) if is_own else f"test row {row + 1}"
        if is_own and names:
            name = cell_text(names.column, names.of(test.places[row]), is_id=True)
            place += f", {shortened(names.column.name, 20)}: {name}"
        amounts = [amount(values[row], column) for values in (truth, predicted)]
        rows.append([place, *amounts, *cell_texts(shown, row)])
    return rows


def _columns(study: Study) -> list[list[str]]:
    profile = study.data.profile()
    rows = [["column", "read as", "values", "blank"]]
    known = profile.statistics
    for column, low, high, n_blank in zip(
        study.model.encoder.columns[:_MOST_TABLE_ROWS],
        known.low,
        known.high,
        known.n_missing,
        strict=False,
    ):
        if column.kind not in (NUMBER, DATE) or low > high:
            held = listing((level[:40] for level in column.levels), 4)
        else:
            held = f"{cell_text(column, low)} to {cell_text(column, high)}"
        kind = "label and words" if column.has_words and column.levels else column.kind
        rows.append([column.name[:200], kind, held, f"{n_blank:,.0f}" if n_blank else ""])
    return rows
