"""How time and memory grow with the rows. Each case runs in a process of its own (Linux only)."""

import json
import re
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from neurofit import NetworkRegressor, NeuronRegressor

from .timing import duration, simulated

MODELS = {
    "exact neuron": NeuronRegressor(),
    "SGD neuron": NeuronRegressor(solver="sgd", max_iter=3),
    "MLP (64, 64)": NetworkRegressor(solver="adam", max_iter=3),
    "default network": NetworkRegressor(),
}
SIZES = (100_000, 1_000_000)


def resident_bytes(field: str) -> int:
    """VmRSS is now, and VmHWM the peak."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _measured(action) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    action()
    return time.perf_counter() - start, resident_bytes("VmHWM") - before


def _case(name: str, n_rows: int, n_levels: int) -> None:
    warnings.simplefilter("ignore")
    X, y = simulated(n_rows, 20)
    size = X.nbytes
    if n_levels:
        shops = pl.Series("shop", np.random.default_rng(0).integers(n_levels, size=n_rows))
        X = pl.DataFrame(X, orient="row").with_columns(shop="shop " + shops.cast(pl.String))
        size = X.estimated_size()
    model = MODELS[name]
    model.fit(X[:2000], y[:2000]).predict(X[:2000])
    print(
        json.dumps(
            [size, *_measured(lambda: model.fit(X, y)), *_measured(lambda: model.predict(X))]
        )
    )


def run() -> None:
    print(
        "| Model | Rows × 20 | Fit | Fit's peak ÷ input | Predict | Predict's peak ÷ input |\n"
        + "| --- " * 6
        + "|"
    )
    cases = [(name, n_rows, 0) for name in MODELS for n_rows in SIZES]
    for name, n_rows, n_levels in cases + [
        (name, SIZES[1], 100_000) for name in ("exact neuron", "default network")
    ]:
        arguments = [sys.executable, "-m", __name__, name, str(n_rows), str(n_levels)]
        size, fit, fit_peak, predict, predict_peak = json.loads(subprocess.check_output(arguments))
        label = name + f", frame with {n_levels:,} labels" * bool(n_levels)
        print(
            f"| {label} | {n_rows:,} | {duration(fit)} | {fit_peak / size:.2f} | "
            f"{duration(predict)} | {predict_peak / size:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    _case(sys.argv[1], *map(int, sys.argv[2:]))
