"""Monotone constraints on tables where the truth is monotone: against the free model, and against
CatBoost with the same constraints."""

import runpy

import numpy as np
from catboost import CatBoostRegressor

from neurofit import NetworkRegressor

from .timing import SHARED

# Directions that follow from the subject, and were written down before any fit.
TUNED_ON = {
    "concrete": {"cement": 1, "age": 1},
    "auto_mpg": {"weight": -1, "horsepower": -1, "model_year": 1},
    "computers": {"speed": 1, "hd": 1, "ram": 1, "screen": 1},
    "california_housing": {"median_income": 1},
}
HELD_BACK = {
    "yacht": {"froude_number": 1},
    "insurance": {"age": 1, "bmi": 1},
    "diamonds": {"carat": 1},
    "cps88wages": {"education": 1},
    "grid_stability": {"g1": 1, "g2": 1, "g3": 1, "g4": 1},
    "moneyball": {"OBP": 1, "SLG": 1},
    "fifa18_wages": {"Overall": 1},
}


def run() -> None:
    if not (SHARED / "data/bench").is_dir():
        print("Skipped: the public tables are not in ../shared/data.")
        return
    protocol = runpy.run_path(str(SHARED / "bench/protocol.py"))
    print("| Table | Constraints | RMSE ÷ free | ÷ constrained CatBoost |\n" + "| --- " * 4 + "|")
    for folder in ("bench", "wide"):
        for name, X, y in protocol["tables"](SHARED / "data" / folder):
            if directions := (TUNED_ON | HELD_BACK).get(name):
                own, free, peer = _errors(protocol, X, y, directions)
                stated = ", ".join(
                    f"{key} {'↑' if up > 0 else '↓'}" for key, up in directions.items()
                )
                name += " (tuned on)" if name in TUNED_ON else ""
                print(f"| {name} | {stated} | {own / free:.3f} | {own / peer:.3f} |", flush=True)


def _errors(protocol, X, y, directions) -> np.ndarray:
    text, errors = list(X.select_dtypes(exclude="number")), []
    filled = X.fillna(dict.fromkeys(text, "missing"))
    peer = CatBoostRegressor(
        cat_features=text, monotone_constraints=directions, verbose=0, allow_writing_files=False
    )
    models = (
        (NetworkRegressor(monotonic_cst=directions), X),
        (NetworkRegressor(), X),
        (peer, filled),
    )
    for training, test in protocol["splits"](len(y)):
        for model, rows in models:
            predicted = model.fit(rows.iloc[training], y.iloc[training]).predict(rows.iloc[test])
            errors.append(protocol["rmse"](y.iloc[test], predicted))
    return np.reshape(errors, (-1, len(models))).mean(axis=0)
