"""The waits beside the headline figures: a busy machine, one record, whole commands and files."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

from neurofit import NetworkRegressor, NeuronRegressor
from neurofit.engine.parallel.threads import thread_count

from .scale import measured
from .timing import SHARED, duration, race, row, simulated


def _for_catboost(X: pd.DataFrame) -> tuple[CatBoostRegressor, pd.DataFrame]:
    text = list(X.select_dtypes(exclude="number"))
    peer = CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False)
    return peer, X.fillna(dict.fromkeys(text, "missing"))


def _figure(work: str, result: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {result} | | | | {target}{'' if is_met else ' **missed**'} | |", flush=True)


def busy_machine() -> None:
    X, y = simulated(5000, 20)
    models = {
        name: NetworkRegressor(solver="adam", max_iter=10, n_jobs=n)
        for name, n in (("neurofit", None), ("one thread", 1))
    }
    hogs = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"])
        for _ in range(thread_count(None))
    ]
    try:
        laps = race({name: partial(model.fit, X, y) for name, model in models.items()}, 9)
    finally:
        for hog in hogs:
            hog.kill()
    is_same = np.array_equal(*(lap.result.predict(X) for lap in laps.values()))
    row("Adam 5,000 × 20, a busy process on each core", laps, ["one thread"], 0.77, is_same)


def one_record() -> None:
    X = pd.read_csv(SHARED / "data/wide/employee_salaries.csv.gz")
    y = X.pop("current_annual_salary")
    ours, (peer, filled) = NetworkRegressor().fit(X, y), _for_catboost(X)
    peer.fit(filled, y)
    contestants = {
        "neurofit": partial(ours.predict, X[:1]),
        "CatBoost": partial(peer.predict, filled[:1]),
        "dict": partial(ours.predict, X.iloc[0].to_dict()),
    }
    laps = race(contestants, calls=300)
    row(
        "predict one row of employee_salaries",
        laps,
        ["CatBoost"],
        2,
        laps["dict"].result == ours.predict(X[:99])[0],
    )
    _figure(
        "the same as a dict", duration(laps["dict"].seconds), "200 µs", laps["dict"].seconds < 2e-4
    )


def _command(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """CPU seconds, the peak memory in GB, and the model's size in MB."""
    before = sum(os.times()[2:4])
    _, peak, _ = measured(
        folder, "-m", "neurofit", "fit", *arguments, "--out", "m", "--report", "r"
    )
    return sum(os.times()[2:4]) - before, peak / 1e9, (folder / "m").stat().st_size / 1e6


def house_prices(folder: Path) -> None:
    X = pd.read_csv(path := SHARED / "data/house_prices_train.csv")
    y, (peer, filled) = X.pop("SalePrice"), _for_catboost(X.drop(columns="Id"))
    ours = partial(_command, folder, str(path), "--target", "SalePrice")
    laps = race({"neurofit": ours, "one CatBoost fit": partial(peer.fit, filled, y)}, 1)
    row("the default command on house prices", laps, ["one CatBoost fit"], 2, True)
    size = _command(
        folder, str(path), "--target", "SalePrice", "--model", "network", "--test-size", "0"
    )[2]
    _figure("its network's model file", f"{size:.1f} MB", "6 MB", size <= 6)


def wide_table(folder: Path) -> None:
    X, y = simulated(500, 2000)
    y = y + 2 * np.abs(X[:, 1]) + X[:, 2] * X[:, 3] + 2 * X[:, 4]
    pd.DataFrame(X).add_prefix("x").assign(y=y).round(4).to_csv(folder / "wide.csv", index=False)
    seconds, memory, size = _command(folder, "wide.csv", "--target", "y")
    result, is_met = (
        f"{seconds:.0f} CPU s, {memory:.2f} GB, {size:.1f} MB",
        seconds <= 15 and memory <= 0.6 and size <= 20,
    )
    _figure("the default command on 500 × 2,000", result, "15 s, 0.6 GB, 20 MB", is_met)


def many_labels() -> None:
    random, seconds = np.random.default_rng(0), []
    for n_rows, n_columns in ((2900, 2), (2900, 2), (2900, 10), (29_000, 10)):
        codes = random.integers(250, size=(n_rows, n_columns))
        y = random.normal(size=250)[codes].sum(axis=1) + random.normal(size=n_rows)
        X, start = pd.DataFrame(codes).add_prefix("c").map("level{}".format), time.process_time()
        NeuronRegressor().fit(X, y)
        seconds.append(time.process_time() - start)
    result = "{:.2f} CPU s; two labels {:.2f}, ten times the rows {:.2f}".format(
        *np.take(seconds, [2, 1, 3])
    )
    _figure("neuron, 2,900 rows, 10 labels of 250 levels", result, "2 s", seconds[2] <= 2)


def run() -> None:
    busy_machine()
    many_labels()
    with tempfile.TemporaryDirectory() as name:
        wide_table(Path(name))
        if not (SHARED / "data/wide").is_dir():
            print("Skipped: the public tables are not in ../shared/data.")
            return
        one_record()
        house_prices(Path(name))
