"""The stated error and the intervals, on fresh rows of tables that are not independent."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeuronRegressor, load, study

TABLES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/hard_tables.py"))
QUICK = {"effort": "fast", "max_iter": 25}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def made(name, seed=0):
    return TABLES[name](np.random.default_rng(seed))


def fitted(model, frame):
    return model.fit(frame.drop(columns="y"), frame.y)


def coverage(model, fresh):
    bounds = model.predict_frame(fresh)
    return np.average(fresh.y.between(bounds.lower, bounds.upper), weights=fresh.get("count"))


def kinds(findings):
    return [one.kind for one in findings]


@pytest.mark.parametrize("name", [make.__name__ for make in TABLES["TABLES"]])
def test_a_neuron_s_error_and_intervals_hold(name):
    runs = []
    for training, fresh in (made(name, seed) for seed in range(1 if name == "wide" else 6)):
        weight = "count" if "count" in training else None
        result = study(training, "y", model="neuron", weight=weight, loss="squared_error")
        error = np.average(abs(result.model.predict(fresh) - fresh.y), weights=fresh.get("count"))
        runs.append((result.to_dict()["test"]["mae"], error, coverage(result.model, fresh)))
    stated, error, covered = np.mean(runs, axis=0)
    assert covered > 0.8
    assert error < 1.3 * stated or name in ("main_input_blank", "unseen_label", "far_rows")


def test_an_independent_table_raises_no_finding():
    training, _ = made("independent")
    assert study(training, "y", model="neuron").findings == []
    assert fitted(NetworkRegressor(effort="fast"), training).findings_ == []


@pytest.mark.parametrize(
    ("name", "kind", "note"),
    [("patients", "related_rows", "no related row"), ("shuffled_walk", "time_order", "later than")],
)
def test_a_network_knows_which_rows_are_new(name, kind, note, tmp_path):
    training, fresh = made(name)
    model = fitted(NetworkRegressor(effort="fast", series=None), training)
    known, new = model.predict_frame(training), model.predict_frame(fresh)
    assert kind in kinds(model.findings_)
    assert (new.upper - new.lower).median() > 1.5 * (known.upper - known.lower).median()
    assert note in new.notes.iloc[-1] and (known.notes == "").all()
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_frame(fresh).equals(new)


def test_the_headline_is_for_new_groups_and_the_model_still_uses_relatives():
    training = made("patients")[0][:600]
    result = study(training, "y", effort="fast", test_size=0.3)
    headline = result.to_dict()["headline"]
    assert "for new groups" in headline and "For more rows of known groups" in headline
    assert (
        abs(result.model.predict(training) - training.y).mean()
        < 0.5 * result.to_dict()["test"]["mae"]
    )


def test_a_group_with_a_time_stays_an_input():
    training, fresh = (
        one.assign(shop=one.shop.str[1:].astype(int)) for one in made("shops_by_year")
    )
    result = study(training, "y", model="neuron", group="shop", time="year")
    assert (
        result.model.score(fresh, fresh.y) > 0.8 and "latest" in result.to_dict()["measured"]["how"]
    )


@pytest.mark.parametrize(
    "model", [NeuronRegressor(), NetworkRegressor(**QUICK)], ids=["neuron", "network"]
)
def test_a_blank_is_filled_from_the_column_that_determines_it(model):
    training, fresh = made("celsius_blank")
    fresh.loc[0, "fahrenheit"] = np.nan  # and Celsius too
    predicted = fitted(model, training).predict_frame(fresh)
    assert abs(predicted.prediction - fresh.y)[1:].mean() < 2
    assert predicted.upper[0] - predicted.lower[0] > 30
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {name: fresh[name].to_numpy() for name in training.columns.drop("y")}
    assert_allclose(session.run(None, inputs)[0], predicted.prediction, atol=1e-3)


def test_bounds_stay_in_the_domain_and_reach_its_end():
    training, fresh = made("yes_or_no")
    bounds = fitted(NeuronRegressor(), training).predict_frame(fresh)
    assert (bounds.lower.min(), bounds.upper.max()) == (0, 1)
    training, fresh = made("claims")
    bounds = fitted(NetworkRegressor(**QUICK), training).predict_frame(fresh)
    assert ((bounds.lower > 0) & (fresh.y == 0)).mean() < 0.01


def test_an_interval_is_not_centred_on_a_quantile(random):
    x = random.normal(size=(150, 1))
    model = NeuronRegressor(loss="quantile", quantile=0.9).fit(x, x[:, 0] + random.normal(size=150))
    assert_allclose(model.predict_interval([[0]])[0], [-1.64, 1.64], atol=0.6)


def test_a_common_factor_of_the_weights_changes_nothing(random):
    X, y, weights = random.normal(size=(40, 60)), random.normal(size=40), random.uniform(1, 2, 40)
    one, other = (NeuronRegressor().fit(X, y, factor * weights) for factor in (1, 50))
    assert_allclose(one.predict_interval(X), other.predict_interval(X))


def test_evaluate_uses_the_weights_of_the_fit(command):
    made("count_weights")[0].to_csv("rows.csv", index=False)
    command("fit rows.csv -t y --weight count --model neuron --no-report --out model")
    rows, figures = (
        pd.read_csv("rows.csv"),
        json.loads(command("evaluate model rows.csv --json").out),
    )
    assert figures["mae"] == pytest.approx(
        load("model").evaluate(rows, rows.y, rows["count"])["mae"]
    )


@pytest.mark.parametrize(
    "loss", [{"loss": "poisson"}, {"loss": "quantile", "quantile": 0.9}], ids=str
)
def test_a_model_is_judged_by_its_own_loss(loss, random):
    x = random.uniform(0, 1, 8000)
    y = random.poisson(0.03 + 0.06 * x) if loss["loss"] == "poisson" else random.normal(0, 0.1 + x)
    result = study(pd.DataFrame({"x": x, "y": y}), "y", model="neuron", test_size=0.5, **loss)
    assert "no_better_than_mean" not in kinds(result.findings)
    assert ("deviance" if loss["loss"] == "poisson" else "pinball") in result.to_dict()["headline"]
    assert result.model.importance(pd.DataFrame({"x": x}), y)[0].rise > 0


@pytest.mark.parametrize("leak", ["noisy", "rounded", "taxed", "mistyped"])
def test_near_leaks_are_named(leak, random):
    a, b, other = random.uniform(10, 90, (3, 400))
    y = a + b
    columns = {
        "noisy": {"copy": y * random.normal(1, 0.01, 400)},
        "rounded": {"copy": y.round(-1)},
        "taxed": {"copy": y * random.choice([1.19, 1.2], 400)},
        "mistyped": {"a": np.where(np.arange(400) % 97 == 0, 10 * a, a), "b": b},
    }[leak]
    found = NeuronRegressor().fit(pd.DataFrame({**columns, "other": other}), y).findings_[0]
    assert (found.kind, found.columns) == ("leak", tuple(columns))


def test_auto_takes_the_mean_where_nothing_helps(random, tmp_path):
    noise = (
        pd.DataFrame(random.normal(size=(40, 20))).add_prefix("x").assign(y=random.normal(size=40))
    )
    result = study(noise, "y", **QUICK)
    assert result.to_dict()["model"] == "mean" and "No model predicts y better" in repr(result)
    result.model.save(tmp_path / "model")
    result.report(tmp_path / "page.html")
    assert_allclose(load(tmp_path / "model").predict(noise), noise.y.mean())


def test_one_gross_target_does_not_ruin_auto(random):
    x = random.uniform(1, 2, 100)
    rows = pd.DataFrame({"x": x, "y": np.r_[9000, 10 * x[1:] + random.normal(size=99)]})
    result = study(rows, "y", **QUICK)
    assert abs(result.model.predict(rows) - 10 * x).mean() < 1
    assert "Left out row 0" in result.findings[0].message


def test_a_positive_target_gets_no_prediction_of_0(random):
    x = random.normal(size=(400, 2))
    model = NetworkRegressor(**QUICK).fit(x, np.exp(2 * x[:, 0]))
    assert_array_equal(model.predict(3 * x) > 0, True)


def test_the_worst_misses_are_named(random, tmp_path):
    x = random.normal(size=50)
    rows = pd.DataFrame(
        {"name": [f"house-{i}" for i in range(50)], "x": x, "y": x + (np.arange(50) == 7)}
    )
    study(rows, "y", model="neuron").report(tmp_path / "page.html")
    assert "row 7, name: house-7" in (tmp_path / "page.html").read_text()


def test_the_size_of_an_id_moves_no_prediction():
    training, fresh = (
        one.drop(columns="patient").assign(patient_id=one.patient.str[1:].astype(int))
        for one in made("named_patients")
    )
    model = fitted(NeuronRegressor(), training)
    assert_array_equal(model.predict(fresh), model.predict(fresh.assign(patient_id=10**6)))
    assert "related_rows" in kinds(model.findings_)


@pytest.mark.parametrize("name", ["week", "day", "order_date"])
def test_time_in_whole_numbers_is_found(name):
    training, _ = made("shuffled_walk")
    training[name] = training.pop("day").rank() // 3
    training["y"] += (training[name] / 40) ** 2
    assert "time_order" in kinds(fitted(NeuronRegressor(), training).findings_)


def test_intervals_hold_after_small_chunks(random):
    X = random.normal(size=(1300, 3))
    y, model = X[:, 0] + random.normal(size=1300), NeuronRegressor()
    for rows in np.arange(300).reshape(-1, 5):
        model.partial_fit(X[rows], y[rows])
    lower, upper = model.predict_interval(X[300:]).T
    assert ((lower <= y[300:]) & (y[300:] <= upper)).mean() > 0.85
