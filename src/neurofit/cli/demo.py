"""`neurofit demo`: a fit and a prediction, on a table that is simulated here."""

from pathlib import Path

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.files import unused_path

from .fit import Outputs, run_fit
from .predict import run_predict
from .terminal import show

TARGET = "ice_creams_sold"


def simulate_ice_cream_sales(n_days: int, seed: int = 0) -> pl.DataFrame:
    """Made-up days at a kiosk: heat and weekends sell, rain and high prices do not."""
    random = np.random.default_rng(seed)
    temperature = random.uniform(6, 35, n_days).round(1)
    weather = random.choice(["sun", "cloud", "rain"], n_days, p=[0.5, 0.3, 0.2])
    day = random.choice(["weekday", "weekend"], n_days, p=[5 / 7, 2 / 7])
    price = random.choice([2.0, 2.5, 3.0, 3.5], n_days)
    demand = 25 + 260 / (1 + np.exp(-(temperature - 23) / 3.5))
    demand *= np.select([weather == "rain", weather == "cloud"], [0.45, 0.85], 1.0)
    demand *= np.where(day == "weekend", 1.5, 1.0) * (price / 2.5) ** -0.8
    sold = random.poisson(demand * random.lognormal(0, 0.06, n_days))
    return pl.DataFrame(
        {"temperature_c": temperature, "weather": weather, "day": day, "price": price, TARGET: sold}
    )


def run_demo() -> None:
    folder = unused_path("neurofit-demo", "")
    sales, new_days = folder / "simulated_sales.csv", folder / "simulated_new_days.csv"
    model = folder / "ice_cream.neurofit"
    try:
        Path.mkdir(folder)
    except OSError as error:
        raise NeurofitError(
            f"The demo needs a folder that it can write in: {error.strerror}."
        ) from error
    simulate_ice_cream_sales(400).write_csv(sales)
    simulate_ice_cream_sales(4, seed=1).drop(TARGET).write_csv(new_days)

    show([f"These ice-cream sales are simulated, not real. The files are in {folder}/.", ""])
    command = ["neurofit", "fit", str(sales), "--target", TARGET, "--out", str(model)]
    show([f"$ {' '.join(command)}"])
    run_fit([sales], {"target": TARGET}, Outputs(out=model), command)
    show(["", f"$ neurofit predict {model} {new_days}"])
    run_predict(model, [new_days], {})
