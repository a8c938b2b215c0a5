"""Bringing the description in an earlier model file up to the present format."""

from typing import Any

import numpy as np

from neurofit.tables.table import BY_NAME, BY_POSITION

# Format 1 did not store a member's configuration. These are the ones that wrote it: rate, decay,
# table_rate, table_spread, batch_factor, gain_rate and gain_decay, in the order of the teams.
_FORMAT_1_FIELDS = (
    "rate",
    "decay",
    "table_rate",
    "table_spread",
    "batch_factor",
    "gain_rate",
    "gain_decay",
)
_FORMAT_1_TEAMS = (
    (0.025, 0.03, 1.0, 1.5, 1.4, 1.0, 0.0),
    (0.01, 0.1, 0.1, 0.0, 1.4, 3.0, 0.3),
    (0.02, 0.1, 0.5, 1.0, 1.0, 1.0, 0.0),
    (0.02, 0.05, 0.5, 2.0, 1.4, 1.0, 0.0),
    (0.03, 0.1, 0.5, 4.0, 1.4, 2.0, 0.5),
    (0.02, 0.05, 1.0, 3.0, 1.4, 1.0, 0.0),
    (0.02, 0.1, 0.1, 2.0, 1.4, 1.0, 0.0),
)
_FORMAT_1_LINEAR = (0.01, 0.1, 0.0, 0.0, 1.4, 1.0, 0.0)
_FORMAT_1_PLAIN = {
    "network": (1e-3, 0.0, 0.5, 0.3, 1.4, 1.0, 0.0),
    "neuron": (3e-3, 0.0, 0.5, 0.3, 1.4, 1.0, 0.0),
}


def migrated(saved: dict[str, Any], version: int) -> dict[str, Any]:
    return _from_format_1(saved) if version == 1 else saved


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    def member(number: int, old: dict[str, Any], share: float) -> dict[str, Any]:
        hidden = old["sizes"][1:-1]
        if saved["solver"] != "tuned adam":
            values = _FORMAT_1_PLAIN[saved["kind"]]
        else:
            values = _FORMAT_1_TEAMS[number // saved["n_folds"]] if hidden else _FORMAT_1_LINEAR
        config = dict(
            zip(_FORMAT_1_FIELDS, values, strict=True), hidden=hidden, activation=old["activation"]
        )
        return old | {"share": share, "config": config, "features": None, "transform": None}

    pairs = zip(saved["members"], saved["shares"].tolist(), strict=True)
    equation = saved["equation"]
    n_targets = len(saved["target"]["columns"])
    return saved | {
        "equation": equation and _equation_from_format_1(equation, n_targets),
        "columns": tuple(map(_column_from_format_1, saved["columns"])),
        "target": saved["target"]
        | {"columns": tuple(map(_column_from_format_1, saved["target"]["columns"]))},
        "intervals": saved["intervals"]
        and _intervals_from_format_1(saved["intervals"], saved["target"]["lowest"]),
        "ceiling": None,
        "imputer": None,
        "codes": (),
        "words": (),
        "products": (),
        "exposure": None,
        "rules": None,
        "forecaster": None,
        "corrector": None,
        "weight_name": None,
        "group_name": None,
        "summary": None,
        "tested_errors": None,
        "factors": [saved["factor"]] if saved["factor"] else [],
        "matching": BY_NAME if saved["named"] else BY_POSITION,
        "members": [member(number, *pair) for number, pair in enumerate(pairs)],
    }


def _equation_from_format_1(old: dict[str, Any], n_targets: int) -> dict[str, Any]:
    equation = {name.replace("hc3", "robust"): value for name, value in old.items()}
    return equation | {"degrees_of_freedom": (old["degrees_of_freedom"],) * n_targets}


def _intervals_from_format_1(old: dict[str, Any], lowest: np.ndarray) -> dict[str, Any]:
    """They were symmetric, unweighted, and cut off at 0 for a target that was never negative."""
    zeros = np.zeros(len(old["scores"]))
    targets = tuple(
        {
            "spread": spread,
            "scores": scores,
            "domain": np.array([0 if low >= 0 else -np.inf, np.inf]),
        }
        | {"predicted": zeros, "spreads": zeros + 1, "weights": zeros + 1, "at_ends": zeros}
        for spread, scores, low in zip(old["spreads"], old["scores"].T, lowest, strict=True)
    )
    return {"targets": targets, "typical_errors": np.full(len(targets), np.nan)}


def _column_from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It read any 18:30 as hours and a typed duration as seconds, and 1.234 by the nearer size."""
    column = {name: value for name, value in old.items() if name not in ("day_first", "magnitude")}
    if size := old["magnitude"]:
        column["sizes"] = size / 10**0.5, size, size * 10**0.5
    orders = {True: "day-first", False: "month-first", None: None}
    return column | {"date_order": orders[old["day_first"]], "clock": "h:m", "duration_unit": 1}
