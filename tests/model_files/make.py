"""Write a model file of each kind, and its predictions, into a folder for the present format.

Run it once for each new format version. The folders of earlier versions never change.
"""

import json
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from neurofit import NetworkRegressor, NeuronRegressor
from neurofit.fitting import presets
from neurofit.model.io.storage import FORMAT_VERSION


def simulated_sales(n_rows):
    random = np.random.default_rng(1)
    price, heat = random.uniform(1, 5, n_rows).round(2), random.normal(18, 6, n_rows).round(1)
    shop, days = random.integers(12, size=n_rows), random.integers(800, size=n_rows)
    sold = (
        40 - 4 * price + (heat / 4) ** 2 + shop + 3 * (days % 7 == 5) + random.normal(size=n_rows)
    )
    return pl.DataFrame(
        {
            "price": price,
            "heat": pl.Series(heat).scatter(range(0, n_rows, 9), None),
            "shop": [f"shop {number}" for number in shop],
            "store": 3 * (7 * shop % 12) + days % 3,
            "remark": [
                f"{'warm' if degrees > 18 else 'cool'} day {day}, {degrees} degrees"
                for degrees, day in zip(heat, days, strict=True)
            ],
            "size": random.choice(["small", "large"], n_rows),
            "day": [date(2020, 1, 1) + timedelta(int(number)) for number in days],
            "sold": sold.round(),
            "is_busy": (sold > 55).astype(float),
            "takings": (sold * price).round(2),
        }
    )


def earlier_weeks():
    random, week = np.random.default_rng(2), np.arange(300) // 2
    price = random.uniform(1, 5, 300).round(2)
    return pl.DataFrame(
        {
            "day": [date(2017, 2, 1) + timedelta(7 * int(number)) for number in week],
            "size": ["small", "large"] * 150,
            "price": price,
            "sold": 70 - price + 8 * (week % 52 > 47) + random.normal(size=300),
        }
    )


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format_{FORMAT_VERSION}"
    folder.mkdir()
    sales = simulated_sales(420)
    known, new = sales[:400], sales[400:].with_columns(pl.col("shop").replace("shop 3", "new"))
    numbers, mixed = ["price", "heat"], ["price", "heat", "shop", "size", "day"]
    plain = NetworkRegressor(hidden_layer_sizes=(8, 5), solver="adam", early_stopping=True)
    small = replace(presets.DEEP, hidden=(8,), target_transform="log")  # to keep the file small
    presets.EFFORTS["fast"] = presets.Effort((small, presets.LINEAR), 0.1, 0.25)
    models = {
        "neuron": (NeuronRegressor(), numbers, "sold"),
        "poisson_neuron": (NeuronRegressor(loss="poisson"), numbers, "sold"),
        "network": (plain, numbers, ["sold", "takings"]),
        "mixed_neuron": (NeuronRegressor(), mixed, "sold"),
        "mixed_network": (NetworkRegressor(hidden_layer_sizes=6, n_members=2), mixed, "sold"),
        "text_network": (NetworkRegressor(effort="fast"), ["price", "shop", "remark"], "sold"),
        "series_network": (NeuronRegressor(series="size"), ["day", "size", "price"], "sold"),
        "rated_neuron": (
            NeuronRegressor(loss="tweedie", exposure="price", terms=["heat^2", "heat*size"]),
            ["price", "heat", "size"],
            "sold",
        ),
        "probability_neuron": (NeuronRegressor(loss="log_loss"), numbers, "is_busy"),
        "monotone_network": (
            NetworkRegressor(effort="fast", monotonic_cst={"price": -1}),
            numbers,
            "sold",
        ),
        "sparse_neuron": (
            NeuronRegressor(alpha="tuned", target_transform="log"),
            ["price", "store", "remark"],
            "sold",
        ),
    }
    new.write_csv(folder / "rows.csv")
    expected = {}
    for name, (model, inputs, targets) in models.items():
        rows = known if model.series == "auto" else earlier_weeks()
        model.fit(rows[inputs], rows[targets]).save(folder / f"{name}.neurofit")
        expected[name] = {
            "predictions": model.predict(new).tolist(),
            "intervals": None if model.loss == "log_loss" else model.predict_interval(new).tolist(),
            "epochs": model.n_iter_,
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
