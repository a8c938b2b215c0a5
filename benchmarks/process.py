"""Whole processes, from the command line to the file on disk; and reading a file."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from neurofit import read_table

from .timing import race, row, simulated

PEER = "pandas + scikit-learn"
PEER_FIT = """
import joblib, pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
X = pd.read_csv("table.csv")
y = X.pop("y")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
print(root_mean_squared_error(y_test, LinearRegression().fit(X_train, y_train).predict(X_test)))
joblib.dump(LinearRegression().fit(X, y), "peer.joblib")
"""
PEER_PREDICT = """
import joblib, pandas as pd
model, table = joblib.load("peer.joblib"), pd.read_csv("table.csv")
table["prediction"] = model.predict(table[model.feature_names_in_])
table.to_csv("peer.csv", index=False)
"""
FIT = "fit table.csv --target y --model neuron --no-report --out ours.neurofit"
PREDICT = "predict ours.neurofit table.csv --out ours.csv"


def _python(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=True
    )
    return done.stdout


def _against_script(folder: Path, command: str, script: str, rounds: int):
    ours = partial(_python, folder, "-m", "neurofit", *command.split())
    return race({"neurofit": ours, PEER: partial(_python, folder, "-c", script)}, rounds)


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n_rows, rounds in ((200, 5), (10**6, 2)):
            X, y = simulated(n_rows, 19)
            table = pl.DataFrame(X, [f"x{j}" for j in range(19)], orient="row").with_columns(y=y)
            table.write_csv(folder / "table.csv", float_precision=6)

            laps = _against_script(folder, FIT, PEER_FIT, rounds)
            predicting = _against_script(folder, PREDICT, PEER_PREDICT, rounds)
            files = [pl.read_csv(folder / file, n_rows=200) for file in ("ours.csv", "peer.csv")]
            is_same = np.allclose(*(file["prediction"] for file in files))
            row(f"`fit` process, {n_rows:,} rows", laps, [PEER], 2, is_same)
            row(f"`predict` process, {n_rows:,} rows", predicting, [PEER], 2, is_same)

        readers = {"neurofit": read_table, "pandas.read_csv": pd.read_csv}
        laps = race(
            {name: partial(read, folder / "table.csv") for name, read in readers.items()}, 3
        )
        is_same = np.allclose(*(lap.result.to_numpy() for lap in laps.values()))
        row("read and type a CSV, 1,000,000 × 20", laps, ["pandas.read_csv"], 1, is_same)
