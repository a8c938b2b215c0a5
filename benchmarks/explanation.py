"""Explanations beside SHAP's KernelExplainer, at the same distance from the exact values."""

import runpy
import time
from functools import partial
from itertools import product
from math import comb

import numpy as np
import shap

from neurofit import NetworkRegressor

from .timing import SHARED, duration

_TABLES = ("yacht", "fish_toxicity", "grid_stability", "concrete")
_ROWS, _TRUE_BACKGROUND = 4, 600
_PEER_SIZES = (10, 25, 50, 100, 200)
_PEER_COALITIONS = (32, 96, 254)


def exact_values(predict, row: np.ndarray, background: np.ndarray) -> np.ndarray:
    n = len(row)
    sets = np.array(list(product([False, True], repeat=n)))[:, ::-1]
    mixed = np.where(sets[:, np.newaxis], row, background).reshape(-1, n)
    worth = predict(mixed).reshape(2**n, -1).mean(axis=1)
    weights = np.array([1 / n / comb(n - 1, min(size, n - 1)) for size in sets.sum(axis=1)])
    return np.array([weights @ (worth[np.arange(2**n) | 1 << j] - worth) for j in range(n)])


def _compare(name: str, X: np.ndarray, y: np.ndarray) -> None:
    """The peer gets the quickest of its settings that is as close, or else its closest."""
    model, rows = NetworkRegressor().fit(X, y), X[:_ROWS]
    exact = np.array([exact_values(model.predict, row, X) for row in rows])

    def lap(explain) -> tuple[float, float]:
        start = time.perf_counter()
        error = np.sqrt(np.mean((explain() - exact) ** 2)) / model.predict(X).std()
        return (time.perf_counter() - start) / _ROWS, error

    model.explain(rows)
    own, own_error = lap(lambda: model.explain(rows).contributions.to_numpy())
    laps: list[tuple[float, float]] = []
    for size, summarise in product(_PEER_SIZES, (shap.sample, shap.kmeans)):
        if size < len(X) and not any(error <= own_error for _, error in laps[:-3]):
            peer = shap.KernelExplainer(model.predict, summarise(X, size))
            for n in _PEER_COALITIONS:
                laps.append(
                    lap(partial(peer.shap_values, rows, nsamples=n, l1_reg=False, silent=True))
                )
    seconds, error = min(laps, key=lambda one: (max(one[1], own_error), one[0]))
    figures = [duration(own), f"{own_error:.1%}", duration(seconds), f"{error:.1%}"]
    print(f"| {name} | {X.shape[1]} | {' | '.join(figures)} | {seconds / own:.1f}× |", flush=True)


def run() -> None:
    if not (SHARED / "data/bench").is_dir():
        print("Skipped: the public tables are not in ../shared/data.")
        return
    tables = runpy.run_path(str(SHARED / "bench/protocol.py"))["tables"]
    print("| Table | Columns | A row | Error | KernelExplainer | Its error | Ratio |")
    print("| --- " * 7 + "|")
    for folder in ("bench", "wide"):
        for name, X, y in tables(SHARED / "data" / folder):
            if name in _TABLES:
                rows = np.random.default_rng(0).permutation(len(X))[:_TRUE_BACKGROUND]
                _compare(name, X.to_numpy(float)[rows, -8:], y.to_numpy()[rows])
