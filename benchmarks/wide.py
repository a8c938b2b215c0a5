"""The default network on forty business tables, beside the peers' stored errors."""

import json
import runpy
import time

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

from neurofit import NetworkRegressor

from .timing import SHARED

_TUNED_ON = slice(1, None, 2)  # the other half had next to no say in the presets


def _catboost_seconds(X, y) -> float:
    text = list(X.select_dtypes(exclude="number"))
    X = X.astype(dict.fromkeys(text, str)).fillna(dict.fromkeys(text, "missing"))
    start = time.perf_counter()
    CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False).fit(X, y)
    return time.perf_counter() - start


def _measure(protocol, X, y, peers) -> dict[str, float]:
    runs, errors, seconds = [], [], []
    for training, test in protocol["splits"](len(y)):
        start = time.perf_counter()
        model = NetworkRegressor().fit(X.iloc[training], y.iloc[training])
        seconds.append(time.perf_counter() - start)
        runs.append(np.c_[y.iloc[test], model.predict_frame(X.iloc[test]).iloc[:, :3]])
        errors.append(protocol["rmse"](*runs[-1].T[:2]))
    truth, predicted, lower, upper = np.vstack(runs).T
    is_covered = ((lower <= truth) & (truth <= upper))[np.argsort(predicted)]
    fifths = [one.mean() for one in np.array_split(is_covered, 5) if len(one) >= 100]

    def stored(peer: str, figure: str) -> float:
        return peers.get(peer, {}).get(figure) or np.nan

    score = protocol["interval_score"](truth, lower, upper)
    return {
        "RMSE ÷ CatBoost": np.mean(errors) / stored("catboost", "rmse"),
        "÷ AutoGluon": np.mean(errors) / stored("autogluon", "rmse"),
        "Coverage": is_covered.mean(),
        "In the worst fifth": min(fifths, default=np.nan),
        "Interval score ÷ CatBoost's": score / stored("catboost_cqr", "interval_score"),
        "Seconds": np.mean(seconds),
        "CatBoost's seconds": _catboost_seconds(X.iloc[training], y.iloc[training]),
    }


def _print(name: str, figures) -> None:
    print(f"| {name} | {' | '.join(f'{one:.3f}' for one in figures)} |", flush=True)


def run() -> None:
    if not (folder := SHARED / "data/wide").is_dir():
        print("Skipped: the forty tables are not in ../shared/data/wide.")
        return
    protocol = runpy.run_path(str(SHARED / "bench/protocol.py"))
    peers, rows = json.loads((SHARED / "bench/wide_scores.json").read_text()), {}
    NetworkRegressor().fit(np.eye(20), np.arange(20))  # compiled before the clock starts
    for name, X, y in protocol["tables"](folder):
        rows[name] = _measure(protocol, X, y, peers[name])
        if len(rows) == 1:
            print(f"| Table | {' | '.join(rows[name])} |\n" + "| --- " * 8 + "|")
        _print(name, rows[name].values())
    table = pd.DataFrame(rows).T
    has_text = ["text" in one["traits"] for one in json.loads((folder / "index.json").read_text())]
    subsets = {
        "all": table,
        "tuned on": table[_TUNED_ON],
        "held back": table.drop(table.index[_TUNED_ON]),
        "with text": table[has_text],
    }
    for name, subset in subsets.items():
        _print(f"{name}: geometric mean", np.exp(np.log(subset).mean()))
        _print(f"{name}: median", subset.median())
    for name in ("min", "max", "mean"):
        _print(name, table.agg(name))
