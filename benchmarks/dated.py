"""Forecasts on eight public tables of series, under the protocol that is kept beside them."""

import json
import runpy
import time

import numpy as np

from neurofit import NetworkRegressor

from .timing import SHARED


def run() -> None:
    if not (folder := SHARED / "data/dated").is_dir():
        print("Skipped: the tables of series are not in ../shared/data/dated.")
        return
    protocol = runpy.run_path(str(SHARED / "bench/dated.py"))
    stored, rows = json.loads((SHARED / "bench/dated_scores.json").read_text()), []
    print(
        "| Table | MAE ÷ seasonal naive | ETS or MSTL | CatBoost | Coverage | Seconds |\n"
        + "| --- " * 6
        + "|"
    )
    for name, entry, frame in protocol["tables"](folder):
        runs, target, peers = [], entry["target"], stored[name]
        for past, future in protocol["splits"](frame, entry["horizon"]):
            start = time.perf_counter()
            model = NetworkRegressor(time="date", series=entry["series"])
            model.fit(past.drop(columns=target), past[target])
            seconds, result = time.perf_counter() - start, model.predict_frame(future)
            is_covered = future[target].between(result.lower, result.upper)
            runs.append(
                [protocol["mae"](future[target], result.prediction), is_covered.mean(), seconds]
            )
        mae, *rest = np.mean(runs, axis=0)
        rows.append(
            [*np.divide([mae, peers["ets"], peers["catboost"]], peers["seasonal_naive"]), *rest]
        )
        _print(name, rows[-1])
    table = np.array(rows)
    _print(
        "geometric mean; mean",
        [*np.exp(np.log(table[:, :3]).mean(axis=0)), *table[:, 3:].mean(axis=0)],
    )
    _print("worst", [*table[:, :3].max(axis=0), table[:, 3].min(), table[:, 4].max()])


def _print(name: str, figures) -> None:
    print("| {} | {:.3f} | {:.2f} | {:.2f} | {:.1%} | {:.1f} |".format(name, *figures), flush=True)
