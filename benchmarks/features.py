"""Each kind of table through each front, at one size and at ten times that."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from neurofit import NetworkRegressor, study

from .scale import measured
from .timing import simulated

SIZES = (4000, 40_000)


def numbers(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    X, y = simulated(n_rows, 8)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)


def dressed_cells(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = numbers(n_rows, random)
    born = pd.Timestamp("1960") + pd.to_timedelta(random.integers(15_000, size=n_rows), "D")
    return table.assign(
        x0=(5000 + 1000 * table.x0).map("${:,.2f}".format),
        x1=(80 + 10 * table.x1).map("{:.1f} kg".format),
        born=born.strftime("%d/%m/%Y"),
    )


def text(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = numbers(n_rows, random)
    words = np.array(["".join(random.choice(list("aeioubdklmnst"), 6)) for _ in range(2000)])
    chosen = random.zipf(1.3, (n_rows, 6)) % len(words)
    effects = random.normal(0, 0.3, len(words))[chosen].sum(axis=1)
    return table.assign(title=list(map(" ".join, words[chosen])), y=table.y + effects)


def groups(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = numbers(n_rows, random)
    patient = random.integers(n_rows // 5, size=n_rows)
    return table.assign(patient_id=patient, y=table.y + random.normal(size=n_rows)[patient])


def skew(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = numbers(n_rows, random)
    return table.assign(y=np.exp(table.y))


def time_order(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = numbers(n_rows, random)
    days = np.sort(random.integers(700, size=n_rows))
    dates = pd.Timestamp("2022") + pd.to_timedelta(days, "D")
    return table.assign(date=dates, y=table.y + random.normal(0, 0.1, 700).cumsum()[days])


def series(n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    shop, week = np.divmod(np.arange(n_rows), 200)
    sales = (100 + shop) * (1 + 0.3 * np.sin(week * 2 * np.pi / 52) + week / 500)
    dates = pd.Timestamp("2021") + pd.to_timedelta(7 * week, "D")
    return pd.DataFrame({"date": dates, "shop": shop, "y": sales * random.normal(1, 0.05, n_rows)})


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _by_front(table: pd.DataFrame, folder: Path) -> list[float]:
    table.to_csv(folder / "t.csv", index=False)
    model = NetworkRegressor()
    command = ["-m", "neurofit", "fit", "t.csv", "--target", "y", "--out", "m", "--report", "r"]
    return [
        _seconds(partial(model.fit, table.drop(columns="y"), table.y)),
        _seconds(partial(model.predict_frame, table)),
        _seconds(partial(study, table, "y")),
        measured(folder, *command)[0],
    ]


def run() -> None:
    print("| Table | `fit` | `predict_frame` | `study` | The command, with its report |")
    print("| --- " * 5 + "|")
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        _by_front(text(300, random), Path(name))  # compiled before the clock starts
        for make in (numbers, dressed_cells, text, groups, skew, time_order, series):
            small, large = (_by_front(make(n_rows, random), Path(name)) for n_rows in SIZES)
            cells = (f"{one:.2f}, {other:.2f}" for one, other in zip(small, large, strict=True))
            print(f"| {make.__name__.replace('_', ' ')} | {' | '.join(cells)} |", flush=True)
