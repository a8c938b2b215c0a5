"""A study's result in plain words, for the terminal and the report alike."""

from collections import Counter
from itertools import repeat

import numpy as np

from neurofit.data.structure import Structure, Time
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.nn.objective import Objective
from neurofit.model.amounts import amount, outcome_name
from neurofit.model.forecaster import MODEL
from neurofit.model.model import Model
from neurofit.tables.column import UNUSED, Column
from neurofit.wording import count, figure, listing, quote, shortened

from .forecasts.backtest import Backtest
from .likelihood import totals_in_words
from .measurement import Measurement
from .scores import Score
from .study import Study

# Ratios of validation errors: the last to the lowest, and three quarters in to the last.
_MEMORISING, _STILL_FALLING = 1.03, 1.1


def _roughly(value: float, column: Column) -> str:
    return amount(float(f"{value:.2g}"), column, 2)


def data_in_words(study: Study) -> str:
    kinds = Counter(one.kind for one in study.model.encoder.columns if one.kind != UNUSED)
    parts = listing(count(n, kind) for kind, n in kinds.items())
    return (
        f"Learned from {count(study.model.n_rows, 'row')} and "
        f"{count(kinds.total(), 'column')} ({parts})."
    )


def headlines(study: Study) -> list[str]:
    """A sentence for each target, one for each other kind of row, and one on the measuring."""
    measurement, targets = study.measurement, study.data.targets
    if measurement is None:
        return [
            f"Fitted a {study.kind} for {listing(c.name for c in targets)}. Its error was not "
            "measured."
        ]
    lines = [_headline(study, measurement, target) for target in range(len(targets))]
    if leaks := [
        name for found in study.model.findings if found.kind == "leak" for name in found.columns
    ]:
        gives = "gives" if len(leaks) == 1 else "give"
        lines[0] += f" This score rests on a leak: {listing(leaks)} {gives} the answer away."
    others = "the other " if study.model.n_rows < study.data.n_rows else ""
    low, high = measurement.scores()[0].ranges["mae"]
    margin = f"about {_roughly((high - low) / 2, targets[0])}"
    has_doubt = len(targets) == 1 and high > low and not measurement.objective.link
    doubt = f" Another sample could move the typical error by {margin}."
    return [
        *lines,
        *_other_rows(study),
        f"Measured {measurement.test.how}; the saved model has learned from all {others}rows"
        f"{_why_kept(study, measurement)}.{doubt if has_doubt else ''}",
    ]


def _headline(study: Study, measurement: Measurement, target: int) -> str:
    column = study.data.targets[target]
    objective = measurement.objective
    test = measurement.test.data
    own, baseline = (measurement.scores(name)[target] for name in (None, measurement.baseline))
    error = f"a typical error of {amount(own.figures['mae'], column, 3)}"
    # A percentage misleads for a target that passes through 0, or mostly is 0.
    mean = weighted_mean(test.y, test.weights)[target]
    if study.model.target.lowest[target] >= 0 and mean > own.figures["mae"]:
        error += f" ({figure(100 * own.figures['mae'] / mean, 2)}% of its average)"
    guess = f"always guessing the {objective.baseline}{' rate' if study.model.exposure else ''}"
    figures = measurement.likelihood_figures(target)
    if objective.is_probability and study.kind != "mean":
        auc = f"its AUC {figures['auc']:.3f}"
        if np.isnan(figures["auc"]):
            auc = "it has no AUC, as the tested rows have one outcome"
        return (
            f"The {study.kind} gives the probability of {outcome_name(column)}{_for_whom(study)} "
            f"with a log loss of {figure(own.metric, 3)}, against {figure(baseline.metric, 3)} for "
            f"{guess}. Its Brier score is {figure(figures['brier'], 3)}, and {auc}."
        )
    if study.kind == "mean":
        line = f"No model predicts {column.name} better than {guess}, which has {error}."
    elif backtest := study.backtest:
        line = _forecast_line(study, backtest, error)
    elif measurement.kind != study.kind:
        line = f"Repeating {measurement.kind} forecasts {column.name} with {error}."
    elif objective.is_judged_by_mae:
        line = (
            f"The {study.kind} predicts {column.name}{_for_whom(study)} with {error}, against "
            f"{amount(baseline.figures['mae'], column, 3)} for {guess}."
        )
    else:
        line = (
            f"The {study.kind} predicts {column.name}{_for_whom(study)} with a {objective.metric} "
            "of "
            f"{figure(own.metric)}, against {figure(baseline.metric)} for {guess}"
        )
        if figures:
            return line + (
                f": {figures['deviance_explained']:.1%} is explained. The tested rows"
                f"{'' if test.weights is None else ', weighted,'} total "
                f"{totals_in_words(figures, column)}."
            )
        line += f". It has {error}."
    if not objective.is_probability and np.isfinite(width := measurement.usual_widths[target]):
        line += f" A 90% interval is usually {_roughly(width, column)} wide."
    return line


def _forecast_line(study: Study, backtest: Backtest, error: str) -> str:
    (column,), errors, method = study.data.targets, backtest.errors, backtest.forecaster.method
    reach = f"{column.name} up to {count(backtest.horizon, backtest.past.periods.name)} ahead"
    if method != MODEL:
        return f"Repeating {backtest.name_of(method)} forecasts {reach} with {error}."
    rivals = (
        f"{amount(errors[one], column, 3)} for {backtest.name_of(one)}" for one in backtest.rivals
    )
    return f"The {study.kind} forecasts {reach} with {error}, against {listing(rivals)}."


def _rows_under(structure: Structure) -> tuple[str, str]:
    """The rows that are new under it, and the others."""
    if isinstance(structure, Time):
        return "later rows", f"rows within the training range of {quote(structure.name)}"
    return "new groups", "more rows of known groups"


def _for_whom(study: Study) -> str:
    return f" for {_rows_under(study.tested_under)[0]}" if study.tested_under else ""


def _other_rows(study: Study) -> list[str]:
    """For each structure that changes the error, the figure that the headline does not give."""
    lines = []
    for shift in (one for one in study.shifts if one.matters):
        new_rows, usual_rows = _rows_under(shift.structure)
        rows, errors, basis = new_rows, shift.errors, ""
        if shift.structure == study.tested_under and (known := study.model.intervals):
            rows, errors = usual_rows, known.typical_errors
            basis = f", as far as {count(len(known.targets[0].scores), 'validation row')} show"
        amounts = listing(map(amount, errors, study.data.targets, repeat(3)))
        lines.append(f"For {rows}, the typical error is {amounts}{basis}.")
    return lines


def _why_kept(study: Study, measurement: Measurement) -> str:
    """A clause, if the other candidate looks better in the table."""
    rival = {"neuron": "network", "network": "neuron"}.get(study.kind, "")
    if rival not in measurement.by_candidate:
        return ""
    own, other = (measurement.scores(kind)[0] for kind in (study.kind, rival))
    is_closer = own.figures["mae"] <= other.figures["mae"] or measurement.objective.link
    if is_closer and own.metric <= other.metric:
        return ""
    if study.is_kept_for_known_rows and study.tested_under:
        known_rows = _rows_under(study.tested_under)[1]
        return f". The network was kept since it is far better for {known_rows}"
    if study.kind == "neuron":
        return ". The neuron was kept since it is simpler, and the network was not clearly better"
    if own.metric < other.metric:
        return ". The network was kept since it makes fewer large errors"
    return ". The network was kept since it did better on the rows that made the choice"


def comparison(study: Study) -> list[list[str]]:
    """The candidates' held-out figures as a table of text, headings first."""
    if (measurement := study.measurement) is None:
        return []
    targets, kind = study.data.targets, measurement.kind
    scores = {name: measurement.scores(name) for name in measurement.by_candidate}
    labels = {kind: f"{kind} (saved)"}
    if (measurement.predicted != measurement.by_candidate[kind]).any():
        scores["as chosen in each fold"] = measurement.scores()
    rows = []
    for k, column in enumerate(targets):
        prefix = f"{shortened(column.name, 24)}: " if len(targets) > 1 else ""
        for name in sorted(scores, key=lambda name: name != kind):
            figures = measurement.likelihood_figures(
                k, name if name in measurement.by_candidate else None
            )
            cells = _cells(measurement.objective, column, scores[name][k], figures)
            rows.append([prefix + labels.get(name, name), *cells.values()])
    return [["", *cells], *rows]


def _cells(
    objective: Objective, column: Column, score: Score, figures: dict[str, float]
) -> dict[str, str]:
    """By their headings."""
    if objective.is_probability:
        return {
            "log loss": figure(score.metric),
            "Brier score": figure(figures["brier"]),
            "AUC": f"{figures['auc']:.3f}",
        }
    cells = {
        "typical error (MAE)": amount(score.figures["mae"], column),
        "RMSE": amount(score.figures["rmse"], column),
        "R²": f"{score.figures['r2']:z.3f}",
    }
    cells |= {} if objective.metric in ("MAE", "MSE") else {objective.metric: figure(score.metric)}
    return cells | ({"explained": f"{figures['deviance_explained']:z.1%}"} if figures else {})


def how_it_learned(model: Model, is_corrector: bool) -> str:
    """A verdict on the learning curve."""
    if model.solver == "exact":
        return "This neuron is solved exactly, so there is no curve to judge."
    faults = ("dead_units", "not_converged", "interrupted", "time_limit")
    if fault := next((found for found in model.findings if found.kind in faults), None):
        return fault.message
    last, kept = len(model.history["cost"]) - 1, model.kept_epoch
    if (errors := model.history.get("validation_mse")) is None:
        return f"The cost levelled off within {count(last, 'epoch')}."
    if kept == 0:
        start = "the forecaster's line" if is_corrector else "its starting guess"
        return f"Training did not improve on {start} for the validation rows, so that was kept."
    if errors[-1] > _MEMORISING * min(errors):
        outcome = (
            f"so epoch {kept} was kept"
            if kept < last
            else "yet the last epoch was kept; try early stopping"
        )
        if len(model.members) > model.state.n_folds:
            outcome = "so each kind of member was kept as it was at its own best"
        return (
            f"The error on validation rows was lowest at epoch {errors.index(min(errors))} of "
            f"{last}. After that the model began to memorise its training rows, {outcome}."
        )
    if errors[3 * last // 4] > _STILL_FALLING * errors[-1]:
        return (
            f"The error on validation rows was still falling at epoch {last}, so longer "
            "training may gain a little."
        )
    return (
        f"The error on validation rows levelled off, with no sign of memorising; epoch {kept} "
        f"of {last} was kept."
    )
