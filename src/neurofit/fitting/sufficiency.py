"""Findings on how much data a fitted model rests on."""

from neurofit.data.dataset import Dataset
from neurofit.findings import Finding
from neurofit.model.model import Model
from neurofit.wording import count, quoted

from .plan import TUNED, Method

_ROWS_PER_WEIGHT = {"network": 10, "neuron": 1.5}


def sampled(data: Dataset) -> list[Finding]:
    if data.n_rows == len(data):
        return []
    message = (
        f"The table was read in parts. Training used {count(data.n_rows, 'row')}; the intervals, "
        "checks and explanations rest on a sample of about "
        f"{round(len(data), 2 - len(str(len(data)))):,}."
    )
    return [Finding("sampled", message)]


def too_little_data(model: Model, method: Method) -> list[Finding]:
    findings, target = [], model.target
    if method.one_pass:
        return []
    if constant := [
        name for name, spread in zip(target.names, target.spread, strict=True) if not spread
    ]:
        message = f"{quoted(constant)} is the same in every row, so that value is the prediction."
        findings.append(Finding("constant_target", message, tuple(constant)))
    network = model.networks[0]
    n_weights = sum(layer.size for layer in (*network.weights, *network.biases))
    n_weights //= len(target.names) if method.is_neuron else 1
    is_held_back = model.alpha or method.early_stopping or method.solver == TUNED
    if not is_held_back and model.n_rows < _ROWS_PER_WEIGHT[model.settings.kind] * n_weights:
        remedy = (
            "Use fewer columns" if method.is_neuron else "Use a smaller network, early stopping"
        )
        message = (
            f"Too few rows: {count(model.n_rows, 'row')} for {count(n_weights, 'weight')}, so the "
            f"model can memorise them. {remedy} or a penalty (alpha)."
        )
        findings.append(Finding("too_few_rows", message))
    return findings
