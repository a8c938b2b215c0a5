import re

import numpy as np
import pandas as pd
import pytest

from neurofit import NeuronRegressor, load


def flats(n, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": random.lognormal(7, 0.35, n).round(),
            "rooms": random.poisson(2, n) + 1,
            "heat": np.where(random.random(n) < 0.2, np.nan, random.normal(12, 6, n)),
            "town": random.choice(list("ABCD"), n, p=[0.5, 0.3, 0.19, 0.01]),
            "street": [f"s{one}" for one in random.zipf(1.3, n) % 999],
            "built": pd.Timestamp("2020") + pd.to_timedelta(random.integers(900, size=n), "D"),
        }
    )
    y = 200 * X.area + 2000 * X.rooms + 30_000 * (X.town == "B") + random.normal(0, 9000, n)
    return X, y.rename("price")


@pytest.fixture(scope="module")
def model():
    return NeuronRegressor(time=None).fit(*flats(2000, 0))


@pytest.mark.parametrize("n_training", [60, 2000])
@pytest.mark.parametrize("n_new", [1, 10, 100, 5000])
def test_fresh_rows_seldom_raise_a_finding(n_training, n_new):
    models = [NeuronRegressor(time=None).fit(*flats(n_training, seed)) for seed in range(4)]
    alarms = [bool(one.drift(flats(n_new, 9 + seed)[0])) for one in models for seed in range(10)]
    assert np.mean(alarms) < 0.05


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("area", lambda x: x / 10.7639, "square metres in place of square feet"),
        ("area", lambda x: x + 250, "is higher.* raises the predicted price"),
        ("heat", lambda x: x * 1.8 + 32, "Fahrenheit in place of Celsius"),
        ("heat", lambda x: x * np.nan, "blank in 100% of the rows"),
        ("town", lambda x: x.replace("B", "Bath"), "did not have .* no longer has 'B'"),
        ("area", lambda x: x.mask(x.index % 20 == 0, 999_999), "far outside .* 5.0% of the rows"),
        ("area", lambda x: x + 1000, "in training. That raises"),
        ("rooms", lambda x: x.astype(str) + "x?", "unreadable in 100%"),
        ("town", lambda x: x.replace("A", "C"), "another mix of labels"),
        ("built", lambda x: x - pd.Timedelta(days=9000), "is earlier"),
    ],
)
def test_a_change_is_named(model, column, change, words):
    X = flats(300, 1)[0]
    (finding,) = model.drift(X.assign(**{column: change(X[column])}))
    assert finding.columns == (column,)
    assert re.search(words, finding.message)


def test_findings_are_ranked_by_their_effect_and_time_may_pass(model):
    X = flats(300, 1)[0]
    X = X.assign(heat=X.heat + 99, area=X.area * 1.3, built=X.built + pd.Timedelta(days=900))
    assert [one.columns for one in model.drift(X)] == [("area",), ("heat",)]


def test_an_ordinary_later_month_is_no_drift(random):
    day = pd.date_range("2019", "2023-01-31")
    heat = 12 - 10 * np.cos(day.day_of_year / 58) + random.normal(0, 2, len(day))
    X = pd.DataFrame({"day": day, "year": day.year, "month": day.month, "heat": heat})
    model = NeuronRegressor(series=None).fit(
        X[:-31], X.heat[:-31] + random.normal(size=len(X) - 31)
    )
    assert not model.drift(X[-31:])
    assert [one.columns for one in model.drift(X[-31:].assign(heat=55.0))] == [("heat",)]


def test_partial_fit_remembers_all_its_chunks():
    X, y = flats(3000, 2)
    order, model = X.area.argsort(), NeuronRegressor(time=None)
    for rows in np.array_split(order, 10):
        model.partial_fit(X[["area", "rooms"]].iloc[rows], y.iloc[rows])
    assert not model.drift(X)
    assert model.drift(X.iloc[order[:300]])


def test_the_command(model, command):
    model.save("m")
    (X := flats(600, 3)[0]).to_csv("same.csv", index=False)
    (moved := X.assign(area=X.area / 10.7639)).to_csv("moved.csv", index=False)
    assert command("drift m same.csv --json").json == {"rows": 600, "drift": False, "findings": []}
    assert "neurofit drift" not in command("predict m same.csv").err
    for streaming in ("--no-stream", "--chunk-rows=200"):
        outcome = command("drift m moved.csv", streaming)
        assert outcome.status == 1 and "square metres" in outcome.out
        assert "square metres" in command("predict m moved.csv", streaming).err
    with pytest.warns(UserWarning, match="square metres"):
        load("m").predict_frame(moved)


def test_labels_with_unknown_words_are_drift_though_new_labels_are_usual(random):
    woods, kinds = ["oak", "pine", "teak", "ash"], ["table", "chair", "bed", "shelf"]

    def furniture(numbers):
        wood, kind = numbers % 4, numbers // 4 % 4
        names = [f"{woods[w]} {kinds[k]} {n}" for w, k, n in zip(wood, kind, numbers, strict=True)]
        return pd.DataFrame({"name": names}), 10 * wood + 30 * kind + 5 * np.sin(numbers**2)

    model = NeuronRegressor().fit(*furniture(random.integers(300, size=900)))
    new = furniture(np.arange(1000, 1100))[0]
    assert "no word" not in str(model.drift(new))
    assert "no word that training had in 100%" in model.drift(new.assign(name="stol"))[0].message
