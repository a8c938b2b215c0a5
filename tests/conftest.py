import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from neurofit.cli.app import main

matplotlib.use("agg")

SHARED = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public tables are not in ../shared/data")
    return SHARED


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def line(random):
    """A noisy plane over three columns of very different sizes."""
    X = random.normal(size=(300, 3)) * [1, 100, 0.01] + [0, 5000, -1]
    return X, X @ [2, 0.03, -150] + 7 + random.normal(0, 0.5, 300)


@pytest.fixture
def curve(random):
    X = random.uniform(-2, 2, (400, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + random.normal(0, 0.1, 400)


@pytest.fixture
def homes(random):
    """A frame with numbers, labels and gaps, and its prices."""
    n = 300
    size, town = random.uniform(30, 200, n).round(1), random.choice(["Ayr", "Bath", "Cork"], n)
    age = random.integers(0, 80, n).astype(float)
    price = 2000 * size + 50_000 * (town == "Bath") - 400 * age + random.normal(0, 5000, n)
    age[::17] = np.nan
    return pd.DataFrame({"size": size, "town": town, "age": age}), pd.Series(
        price.round(), name="price"
    )


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    def findings(self, kind):
        return [finding for finding in self.json["findings"] if finding["kind"] == kind]


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. A string is split at its spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [
            w for part in parts for w in (part.split(" ") if isinstance(part, str) else [part])
        ]
        monkeypatch.setattr(
            sys, "argv", ["neurofit", *(str(w[0] if isinstance(w, list) else w) for w in words)]
        )
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def homes_csv(homes, tmp_path):
    frame, price = homes
    frame.assign(price=price).to_csv(tmp_path / "homes.csv", index=False)
    return tmp_path / "homes.csv"


def simulated_sales(n, seed):
    """Numbers, gaps, a date, and a label whose last level is found in few rows."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, n))
    shop = random.choice(6, n, p=[0.3, 0.25, 0.2, 0.1, 0.1, 0.05])
    days = random.integers(0, 900, n)
    y = np.sin(2 * a) + a * b + 0.6 * shop + 0.5 * (days % 7 == 2) + random.normal(0, 0.3, n)
    table = pd.DataFrame({"a": a, "b": 1000 + b, "c": np.where(c > 1.5, np.nan, c)}).round(6)
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    return table.assign(shop=[f"shop {number}" for number in shop], day=day, y=y.round(6))


@pytest.fixture(scope="session")
def sales():
    return simulated_sales(6000, 0)


@pytest.fixture(scope="session")
def new_sales():
    return simulated_sales(6000, 1)


@pytest.fixture
def small_sample(monkeypatch):
    """So that a small table is not all at hand."""
    monkeypatch.setattr("neurofit.data.scan.MOST_SAMPLE_ROWS", 3500)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("neurofit.engine.training.blocks._BLOCK_BYTES", 60_000)
