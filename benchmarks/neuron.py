"""The neuron: per-row SGD, the exact solve, and a step by hand."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor

from neurofit import Network, NeuronRegressor

from .timing import SHARED, mse, race, row, simulated


def _fits(X, y, **models):
    laps = race({name: partial(model.fit, X, y) for name, model in models.items()})
    return laps, {name: mse(y, lap.result.predict(X)) for name, lap in laps.items()}


def _small_table():
    if not (path := SHARED / "data/boston.csv").exists():
        return "simulated", simulated(430, 13)
    table = pd.read_csv(path).to_numpy()[:430]
    X = table[:, :-1]
    return "Boston", (
        np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)),
        table[:, -1].copy(),
    )


def sgd() -> None:
    name, small = _small_table()
    for (X, y), epochs in ((small, 1000), (simulated(10**6, 20), 10), (simulated(10**5, 200), 10)):
        rate = 0.02 / X.shape[1]
        ours = NeuronRegressor(solver="sgd", learning_rate=rate, max_iter=epochs)
        peer = SGDRegressor(
            penalty=None,
            learning_rate="constant",
            eta0=rate,
            max_iter=epochs,
            tol=None,
            random_state=0,
        )
        laps, errors = _fits(X, y, neurofit=ours, SGDRegressor=peer)
        work = f"SGD neuron {len(X):,} × {X.shape[1]}, {epochs:,} epochs" + f" ({name})" * (
            epochs > 10
        )
        row(work, laps, ["SGDRegressor"], 3, errors["neurofit"] < 1.05 * errors["SGDRegressor"])


def unshuffled_sgd() -> None:
    X, y = simulated(600_000, 37)
    common = {"max_iter": 10, "shuffle": False}
    ours = NeuronRegressor(solver="sgd", learning_rate=5e-4, **common)
    peer = SGDRegressor(penalty=None, learning_rate="constant", eta0=5e-4, tol=None, **common)
    laps, errors = _fits(X, y, neurofit=ours, SGDRegressor=peer)
    is_good = errors["neurofit"] < 1.05 * errors["SGDRegressor"]
    row("SGD neuron 600,000 × 37, 10 epochs, unshuffled", laps, ["SGDRegressor"], 3.5, is_good)


def exact() -> None:
    shapes = [
        (10**6, 20, "C"),
        (10**5, 200, "C"),
        (10**6, 20, "F"),
        (10**7, 3, "C"),
        (10**4, 1000, "C"),
        (100, 1, "C"),
    ]
    for number, (n_rows, n_columns, order) in enumerate(shapes):
        X, y = simulated(n_rows, n_columns)
        models = {
            "neurofit": NeuronRegressor(),
            "LinearRegression": LinearRegression(),
            "Ridge": Ridge(1e-9),
        }
        laps, errors = _fits(np.asarray(X, order=order), y, **models)
        work = f"exact neuron {n_rows:,} × {n_columns:,}" + ", Fortran order" * (order == "F")
        for peer, target in (("LinearRegression", 6), ("Ridge", 2))[number > 1 :]:
            row(
                work,
                laps,
                [peer],
                target if number < 2 or n_rows == 100 else None,
                errors["neurofit"] <= errors[peer] * (1 + 1e-9),
            )


def step() -> None:
    for shape in ((200, 1), (1000, 20)):
        X, y = simulated(*shape)
        network, weights, bias = Network([shape[1], 1]), np.zeros(shape[1]), np.zeros(1)

        def ours(network=network, X=X, y=y):
            network.update(network.backward(X, y), 0.1)

        def in_numpy(weights=weights, bias=bias, X=X, y=y):
            errors = X @ weights + bias - y
            weights -= 0.1 * (X.T @ errors / len(y))
            bias -= 0.1 * errors.mean()

        laps = race({"neurofit": ours, "NumPy": in_numpy}, calls=2000)
        row(
            f"`Network` step {shape[0]:,} × {shape[1]}",
            laps,
            ["NumPy"],
            1,
            np.allclose(network.weights[0], weights),
        )


def run() -> None:
    sgd()
    unshuffled_sgd()
    exact()
    step()
