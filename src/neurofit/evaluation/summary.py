"""A study's result in plain words, for the terminal and the report alike."""

from collections import Counter

from neurofit.model.model import Model
from neurofit.reading.values.units import Unit
from neurofit.tables.column import Column
from neurofit.wording import count, figure, listing, shortened

from .study import Study

# Ratios of validation errors: the last to the lowest, and three quarters in to the last.
_MEMORISING, _STILL_FALLING = 1.03, 1.1


def amount(value: float, column: Column, digits: int = 4) -> str:
    """A figure with the unit that its column carried."""
    text, unit = figure(value, digits), column.unit
    currency, measure = Unit.of(unit)
    if currency[-1:] in tuple("$€£¥₹"):
        text, unit = f"{'-' if value < 0 else ''}{currency}{text.lstrip('-')}", measure
    return f"{text}{' ' if unit[:1].isalpha() else ''}{unit}"


def data_in_words(study: Study) -> str:
    data = study.data
    kinds = Counter(column.kind for column in data.table.columns)
    parts = listing(count(n, kind) for kind, n in kinds.items())
    return (
        f"Learned from {count(study.model.n_rows, 'row')} and "
        f"{count(len(data.table.columns), 'column')} ({parts})."
    )


def headlines(study: Study) -> list[str]:
    """One sentence for each target, and one on how the figures were measured."""
    kind, measurement, targets = (
        study.model.settings.kind,
        study.measurement,
        study.data.targets,
    )
    if measurement is None:
        return [
            f"Fitted a {kind} for {listing(c.name for c in targets)}. Its error was not measured."
        ]
    lines = []
    for column, own, baseline in zip(
        targets, measurement.scores(), measurement.scores(measurement.baseline), strict=True
    ):
        low, high = (amount(end, column, 3) for end in own.ranges["mae"])
        lines.append(
            f"The {kind} predicts {column.name} with a typical error of "
            f"{amount(own.figures['mae'], column, 3)} (95% range {low} to {high}), against "
            f"{amount(baseline.figures['mae'], column, 3)} for always guessing the "
            f"{measurement.objective.baseline}."
        )
    if leaks := [
        name for found in study.model.findings if found.kind == "leak" for name in found.columns
    ]:
        lines[0] += (
            f" This score rests on a leak: {listing(leaks)} "
            f"{'gives' if len(leaks) == 1 else 'give'} the "
            "answer away."
        )
    others = "the other " if study.model.n_rows < study.data.n_rows else ""
    return [
        *lines,
        f"Measured {measurement.test.how}; the saved model has learned from all {others}rows.",
    ]


def comparison(study: Study) -> list[list[str]]:
    """The candidates' held-out figures as a table of text, headings first."""
    if (measurement := study.measurement) is None:
        return []
    targets, kind = study.data.targets, study.model.settings.kind
    scores = {name: measurement.scores(name) for name in measurement.by_candidate}
    labels = {kind: f"{kind} (saved)"}
    if (measurement.predicted != measurement.by_candidate[kind]).any():
        scores["as chosen in each fold"] = measurement.scores()
    metric = measurement.objective.metric
    own_metric = [] if metric in ("MAE", "MSE") else [metric]  # the other columns have those
    rows = [["", "typical error (MAE)", "RMSE", "R²", *own_metric]]
    for k, column in enumerate(targets):
        prefix = f"{shortened(column.name, 24)}: " if len(targets) > 1 else ""
        for name in sorted(scores, key=lambda name: name != kind):
            score = scores[name][k]
            errors = [amount(score.figures[measure], column) for measure in ("mae", "rmse")]
            cells = [prefix + labels.get(name, name), *errors, f"{score.figures['r2']:z.3f}"]
            rows.append([*cells, figure(score.metric)] if own_metric else cells)
    return rows


def how_it_learned(model: Model) -> str:
    """A verdict on the learning curve."""
    if model.solver == "exact":
        return "A linear neuron is solved exactly, in one step, so there is no curve to judge."
    faults = ("dead_units", "not_converged", "interrupted", "time_limit")
    if fault := next((found for found in model.findings if found.kind in faults), None):
        return fault.message
    last, kept = len(model.history["cost"]) - 1, model.kept_epoch
    if (errors := model.history.get("validation_mse")) is None:
        return f"The cost levelled off within {count(last, 'epoch')}."
    if errors[-1] > _MEMORISING * min(errors):
        outcome = (
            f"so epoch {kept} was kept"
            if kept < last
            else "yet the last epoch was kept; try early stopping"
        )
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
