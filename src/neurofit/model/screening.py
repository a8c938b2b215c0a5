"""Looking a dataset over for what would make its model lie."""

from collections.abc import Callable
from dataclasses import replace

from ..findings import Finding
from ..tables.checks.columns import find_ids
from ..tables.checks.leaks import find_leak
from ..tables.checks.outliers import INPUT_JUMP, TARGET_JUMP, find_outliers
from ..tables.table import NUMBER
from ..wording import count, quoted
from .dataset import Dataset
from .method import TUNED, Method
from .model import Model

_ROWS_PER_WEIGHT = {"network": 10, "neuron": 1.5}


def screen_frame(data: Dataset, one_pass: bool) -> tuple[Dataset, list[Finding]]:
    """An array is taken as it is; a frame's ids are left out."""
    if data.is_screened or not data.table.named:
        return data, []
    ids = find_ids(data.table)
    if ids:
        data = replace(data, table=data.table.ignoring(list(ids[0].columns)))
    return data, ids if one_pass else ids + leaks_and_outliers(data, "row {}".format)


def leaks_and_outliers(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    targets = list(zip(data.target_names, data.y.T, strict=True))
    inputs = zip(data.table.columns, data.table.values.T, strict=True)
    numbers = [(name, y, TARGET_JUMP) for name, y in targets]
    numbers += [(column.name, x, INPUT_JUMP) for column, x in inputs if column.kind == NUMBER]
    leaks = [leak for name, y in targets for leak in find_leak(data.table, y, name)]
    return leaks + find_outliers(numbers, place_of)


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
