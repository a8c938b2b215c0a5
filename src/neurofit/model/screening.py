"""Looking a dataset over for what would make its model lie."""

from collections.abc import Callable

import numpy as np

from ..findings import Finding
from ..tables.checks.columns import find_ids
from ..tables.checks.leaks import find_leak
from ..tables.checks.outliers import INPUT_JUMP, TARGET_JUMP, find_outliers
from ..tables.splits import is_among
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
    ids = find_ids(data.table, n_rows=data.n_rows)
    if ids:
        data = data.ignoring(list(ids[0].columns))
    return data, ids if one_pass else ids + leaks_and_outliers(data, "row {}".format)


def leaks_and_outliers(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    """`place_of` puts one of the dataset's `places` into words."""
    targets = zip(data.target_names, data.y.T, strict=True)
    leaks = [leak for name, y in targets for leak in find_leak(data.table, y, name)]
    return leaks + gross_values(data, place_of)


def gross_values(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    if data.whole is None or data.n_rows == len(data):
        places = np.arange(len(data)) if data.places is None else data.places
        return find_outliers(_numbers(data), lambda row: f"on {place_of(places[row])}")

    # A sample would miss the few gross values, so the parts' extremes stand in for its own.
    extremes, columns = data.whole.extremes, []
    for (name, values, jump), (_, ends, _) in zip(_numbers(data), _numbers(extremes), strict=True):
        columns.append(
            (name, np.r_[ends, np.where(is_among(values, np.sort(ends)), np.nan, values)], jump)
        )
    starts = extremes.places

    def roughly(row: int) -> str:
        if starts is None or row >= len(starts):
            return "in one row"
        return f"somewhere from {place_of(starts[row - row % 2])} on"

    return find_outliers(columns, roughly)


def _numbers(data: Dataset) -> list[tuple[str, np.ndarray, float]]:
    inputs = zip(data.table.columns, data.table.values.T, strict=True)
    targets = [(name, y, TARGET_JUMP) for name, y in zip(data.target_names, data.y.T, strict=True)]
    return targets + [(column.name, x, INPUT_JUMP) for column, x in inputs if column.kind == NUMBER]


def sampled(data: Dataset) -> list[Finding]:
    if data.n_rows == len(data):
        return []
    message = (
        f"The table was read in parts. Training used {count(data.n_rows, 'row')}; the intervals, "
        f"checks and explanations rest on a sample of {len(data):,}."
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
