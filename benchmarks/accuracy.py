"""The default network on ten public tables, under the protocol that is kept beside them."""

import json
import runpy
import time

import numpy as np
from catboost import CatBoostRegressor

from neurofit import NetworkRegressor

from .timing import SHARED


def _timed_fit(model, X, y) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def run(effort: str = "default", seed: int = 0) -> None:
    if not (SHARED / "data/bench").is_dir():
        print("Skipped: the ten tables are not in ../shared/data/bench.")
        return
    protocol = runpy.run_path(str(SHARED / "bench/protocol.py"))
    stored = json.loads((SHARED / "bench/peer_scores.json").read_text())
    NetworkRegressor(max_iter=1).fit(np.eye(20), np.arange(20))  # compiled before the clock starts
    print(
        "| Table | RMSE | ÷ CatBoost | ÷ RealMLP | 90% coverage | Seconds | CatBoost's seconds |\n"
        + "| --- " * 7
        + "|"
    )
    rows = []
    for name, X, y in protocol["tables"](SHARED / "data/bench"):
        text, runs = list(X.select_dtypes(exclude="number")), []
        filled = X.fillna(dict.fromkeys(text, "missing"))
        for train, test in protocol["splits"](len(y)):
            ours = NetworkRegressor(effort=effort, random_state=seed)
            peer = CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False)
            seconds = [
                _timed_fit(model, rows.iloc[train], y.iloc[train])
                for model, rows in ((ours, X), (peer, filled))
            ]
            errors = [
                protocol["rmse"](y.iloc[test], model.predict(rows.iloc[test]))
                for model, rows in ((ours, X), (peer, filled))
            ]
            lower, upper = ours.predict_interval(X.iloc[test]).T
            runs.append([*errors, y.iloc[test].between(lower, upper).mean(), *seconds])
        rmse, catboost, *rest = np.mean(runs, axis=0)
        rows.append([rmse / catboost, rmse / stored[name]["realmlp"]["rmse"], *rest])
        _print(name, f"{rmse:.4g}", rows[-1])
    table = np.array(rows)
    _print(
        "geometric mean; mean; total",
        "",
        [*np.exp(np.log(table[:, :2]).mean(axis=0)), table[:, 2].mean(), *table[:, 3:].sum(axis=0)],
    )
    _print("median", "", np.median(table, axis=0))
    _print("worst", "", [*table[:, :2].max(axis=0), table[:, 2].min(), *table[:, 3:].max(axis=0)])


def _print(name: str, rmse: str, figures) -> None:
    print(
        "| {} | {} | {:.3f} | {:.3f} | {:.1%} | {:.2f} | {:.2f} |".format(name, rmse, *figures),
        flush=True,
    )
