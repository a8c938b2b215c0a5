"""Tables larger than memory: on one machine, and on Dask workers (Linux only).

The largest table takes 8 GB in the temporary folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from neurofit import NetworkRegressor, NeuronRegressor, load

from .timing import duration, mse, race, simulated

N_COLUMNS, FILE_ROWS = 20, 1_000_000
NAMES = [f"x{j}" for j in range(N_COLUMNS)]
# The same chunks as neurofit reads, in the peer's best case: one pass, and no need to scale.
PEER = """
import glob, sys, numpy as np, polars as pl
from sklearn.linear_model import SGDRegressor
model = SGDRegressor(penalty=None, random_state=0)
for path in sorted(glob.glob(sys.argv[1])):
    for chunk in pl.read_parquet(path).iter_slices(262_144):
        model.partial_fit(chunk.drop("y").to_numpy(order="c"), chunk["y"].to_numpy())
print(model.coef_.tolist())
"""


def write_files(folder: Path, n_files: int) -> np.ndarray:
    """Returns the least-squares coefficients, from normal equations in extended precision."""
    slopes, gram = np.linspace(-1, 1, N_COLUMNS), np.zeros((N_COLUMNS + 2,) * 2, np.longdouble)
    for number in range(n_files):
        random = np.random.default_rng(number)
        X = random.standard_normal((N_COLUMNS, FILE_ROWS))
        y = (
            slopes @ X
            + np.abs(X[0])
            + np.sin(2 * X[1]) * X[2]
            + 0.3 * random.standard_normal(FILE_ROWS)
        )
        pl.DataFrame({**dict(zip(NAMES, X, strict=True)), "y": y}).write_parquet(
            folder / f"{number:02}.parquet"
        )
        terms = np.vstack([X, np.ones(FILE_ROWS), y])
        gram += terms @ terms.T
    return np.linalg.solve(gram[:-1, :-1].astype(float), gram[:-1, -1].astype(float))[:-1]


def measured(folder: Path, *arguments: str) -> tuple[float, int, str]:
    """A Python process's seconds, peak resident bytes and output."""
    # A fresh process starts it, because a child's peak includes that of its parent at the fork.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", watcher, sys.executable, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    output, _, peak = done.stdout.strip().rpartition("\n")
    return time.perf_counter() - start, 1024 * int(peak), output


def one_machine(folder: Path, with_network: bool) -> None:
    exact = write_files(folder, 50)
    pl.scan_parquet(folder / "0[0-4].parquet").sink_csv(folder / "five.csv", float_precision=6)
    os.sync()
    print("| Command | Rows | Time | Peak memory | Result |\n" + "| --- " * 5 + "|")

    def line(
        work: str, millions: int, runs: list[tuple[float, int, str]], result: str = ""
    ) -> None:
        seconds, peak = np.median([run[0] for run in runs]), max(run[1] for run in runs)
        print(
            f"| {work} | {millions}M | {duration(seconds)} | {peak / 1e6:,.0f} MB | {result} |",
            flush=True,
        )

    def command(words: str) -> tuple[float, int, str]:
        return measured(folder, "-m", "neurofit", *words.split())

    for millions, pattern in ((5, "0[0-4].parquet"), (50, "*.parquet")):
        fit = f"fit {pattern} --target y --out m.neurofit"
        neuron = partial(command, f"{fit} --model neuron --no-report")
        pairs = [(neuron(), measured(folder, "-c", PEER, pattern)) for _ in range(4)][1:]
        ours, theirs = map(list, zip(*pairs, strict=True))
        ratio = np.median([run[0] for run in theirs]) / np.median([run[0] for run in ours])
        errors = [
            f"coefficients off by {np.abs(found - exact).max():.0e}" * (millions == 50)
            for found in (load(folder / "m.neurofit").coef_, json.loads(theirs[0][2]))
        ]
        line(
            "`fit --model neuron --no-report`",
            millions,
            ours,
            f"{ratio:.2f}× as fast; {errors[0]}".strip("; "),
        )
        line("`SGDRegressor.partial_fit`", millions, theirs, errors[1])
        line(
            "`predict`, neuron",
            millions,
            [command(f"predict m.neurofit {pattern} --out {os.devnull}")],
        )
        if with_network:
            run = command(f"{fit} --json --report r.html")
            line(
                "`fit`: default network and report",
                millions,
                [run],
                f"RMSE {json.loads(run[2])['test']['rmse']:.4f}; the noise is 0.3",
            )
    line(
        "`fit --model neuron --no-report`, one CSV",
        5,
        [command("fit five.csv -t y --model neuron --no-report --out m.neurofit")],
    )


def on_workers(folder: Path) -> None:
    import dask.dataframe as dd
    from distributed import LocalCluster

    X, y = simulated(500_000, N_COLUMNS)
    frame = pl.DataFrame(X, NAMES, orient="row").with_columns(y=y)
    for number, part in enumerate(frame[:400_000].sort("y").iter_slices(50_000)):
        part.write_parquet(folder / f"sorted-{number}.pq")
    tables = {
        "exact neuron, 20M rows": "[01]?.parquet",
        "default network, 400,000 rows sorted by the target": "sorted-*.pq",
    }
    in_memory = mse(
        y[400_000:], NetworkRegressor().fit(X[:400_000], y[:400_000]).predict(X[400_000:])
    )

    def fit(client, model, pattern):
        table = dd.read_parquet(sorted(map(str, folder.glob(pattern))))
        with client.as_current():
            return model.fit(table[NAMES], table["y"])

    print("\n| Fit | One worker | Two workers | Ratio | Result |\n" + "| --- " * 5 + "|")
    options = {
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
        "memory_limit": None,
    }
    with LocalCluster(n_workers=1, **options) as one, LocalCluster(n_workers=2, **options) as two:
        for (work, pattern), kind in zip(
            tables.items(), (NeuronRegressor, NetworkRegressor), strict=True
        ):
            laps = race(
                {
                    size: partial(fit, cluster.get_client(), kind(), pattern)
                    for size, cluster in ((1, one), (2, two))
                },
                3,
            )
            predictions = [lap.result.predict(frame[400_000:]) for lap in laps.values()]
            result = "the same model" if np.array_equal(*predictions) else "**other models**"
            if kind is NetworkRegressor:
                ratio = np.sqrt(mse(y[400_000:], predictions[0]) / in_memory)
                result += f"; RMSE {ratio:.3f} of the in-memory fit's"
            times = " | ".join(duration(lap.seconds) for lap in laps.values())
            print(
                f"| {work} | {times} | {laps[1].seconds / laps[2].seconds:.2f}× | {result} |",
                flush=True,
            )


def run(with_network: bool = False) -> None:
    with tempfile.TemporaryDirectory() as name:
        one_machine(Path(name), with_network)
        on_workers(Path(name))
