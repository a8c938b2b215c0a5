"""Findings on how much data a fitted model rests on."""

from neurofit.data.dataset import Dataset
from neurofit.findings import Finding
from neurofit.fronts import option_name
from neurofit.model.intervals.intervals import LEVEL
from neurofit.model.model import Model
from neurofit.wording import count, figure, quoted

_ROWS_PER_WEIGHT = {"network": 10, "neuron": 1.5}


def student_intervals(model: Model) -> list[Finding]:
    if not (known := model.intervals) or not known.noise or known.are_conformal(LEVEL):
        return []
    message = (
        f"{count(model.n_rows, 'row')} are too few to measure 90% intervals on, so they are "
        "Student's, which assume normal errors."
    )
    return [Finding("too_few_rows", message)]


def sampled(data: Dataset) -> list[Finding]:
    if data.n_rows == len(data):
        return []
    message = (
        f"The table was read in parts. Training used {count(data.n_rows, 'row')}; the intervals, "
        "checks and explanations rest on a sample of about "
        f"{round(len(data), 2 - len(str(len(data)))):,}."
    )
    return [Finding("sampled", message)]


def too_little_data(model: Model, is_held_back: bool) -> list[Finding]:
    """`is_held_back` says whether early stopping or weight decay regularised the model."""
    findings = []
    target = model.target
    is_neuron = model.settings.kind == "neuron"
    if constant := [
        name for name, spread in zip(target.names, target.spread, strict=True) if not spread
    ]:
        message = f"{quoted(constant)} is the same in every row, so that value is the prediction."
        findings.append(Finding("constant_target", message, tuple(constant)))
    network = model.networks[0]
    n_weights = sum(layer.size for layer in (*network.weights, *network.biases))
    n_weights //= len(target.names) if is_neuron else 1
    if (
        not (is_held_back or model.alpha)
        and model.n_rows < _ROWS_PER_WEIGHT[model.settings.kind] * n_weights
    ):
        remedy = "Use fewer columns" if is_neuron else "Use a smaller network, early stopping"
        message = (
            f"Too few rows: {count(model.n_rows, 'row')} for {count(n_weights, 'weight')}, so the "
            f"model can memorise them. {remedy} or a penalty ({option_name('alpha')})."
        )
        findings.append(Finding("too_few_rows", message))
    return findings


def more_columns_than_rows(n_columns: int, n_rows: int, alpha: float) -> Finding:
    return Finding(
        "more_columns_than_rows",
        f"{count(n_columns, 'weight')} cannot be told apart with {count(n_rows, 'row')}, so they "
        f"are held back by a penalty (alpha = {figure(alpha, 2)}).",
    )
