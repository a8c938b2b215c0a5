import numpy as np
import pandas as pd
import pytest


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
    monkeypatch.setattr("neurofit.model.survey.MOST_SAMPLE_ROWS", 3500)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("neurofit.engine.blocks._BLOCK_BYTES", 60_000)
