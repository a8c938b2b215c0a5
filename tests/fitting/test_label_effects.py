"""Labels with many levels, whole numbers that are labels, and the neuron's own penalty."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import NetworkRegressor, NeuronRegressor, load, study


def stores(n_rows, n_stores, seed=0):
    random, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 3, n_stores)
    X = pd.DataFrame(
        {"x": random.normal(size=n_rows), "store": random.integers(n_stores, size=n_rows)}
    )
    return X, 2 * X.x + effects[X.store] + random.normal(0, 0.5, n_rows)


def as_labels(X):
    return X.assign(store="S" + X.store.astype(str))


def test_a_well_posed_neuron_keeps_every_level_and_is_exact(random, tmp_path):
    X, y = stores(2400, 300)
    X, weights = as_labels(X), random.uniform(0.5, 2, len(X))
    design, roots = np.c_[X.x, pd.get_dummies(X.store)], np.sqrt(weights)
    fitted = design @ np.linalg.lstsq(design * roots[:, np.newaxis], y * roots)[0]
    NeuronRegressor().fit(X, np.c_[y, -y], weights).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert_allclose(model.predict(X), np.c_[fitted, -fitted], atol=1e-5)

    of_term = dict(zip(model.terms_, model.coef_[0], strict=True))
    by_hand = model.intercept_[0] + of_term["x"] * X.x + ("store = " + X.store).map(of_term)
    assert_allclose(by_hand, fitted, atol=1e-5)

    X.assign(y=y, w=weights).to_csv(tmp_path / "stores.csv", index=False)
    streamed = study(tmp_path / "stores.csv", "y", weight="w", model="neuron", chunk_rows=500)
    assert_allclose(streamed.model.predict(X), fitted, atol=1e-5)


@pytest.mark.parametrize("model", [NeuronRegressor(), NetworkRegressor(effort="fast")], ids=repr)
def test_labels_with_a_row_or_two_each_are_learned(model):
    (X, y), (fresh, truth) = stores(800, 400), stores(1000, 400, seed=1)
    assert model.fit(as_labels(X), y).evaluate(as_labels(fresh), truth)["rmse"] < 1.6


@pytest.mark.parametrize("model", [NeuronRegressor(), NetworkRegressor(effort="fast")], ids=repr)
def test_whole_number_codes_act_as_labels(model):
    (X, y), (fresh, truth) = stores(2000, 300), stores(300, 300, seed=1)
    assert model.fit(X, y).evaluate(fresh, truth)["rmse"] < 0.8
    assert "coded_labels" in [one.kind for one in model.findings_]
    new = model.predict_frame(fresh.assign(store=fresh.store + 1000))
    assert truth.between(new.lower, new.upper).mean() > 0.8 and (new.upper - new.lower).max() < 20
    odd = pd.DataFrame({"x": 0.0, "store": [5, 5.5, 4000, np.nan]})
    assert "unseen category in store" in model.predict_frame(odd).notes[2]
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    exported = session.run(None, {name: odd[name].to_numpy(float) for name in odd})[0]
    assert_allclose(exported, model.predict(odd), atol=1e-3)


def test_whole_number_amounts_stay_numbers(random):
    X = pd.DataFrame({"rooms": random.integers(1, 30, 900), "store": random.integers(20, size=900)})
    model = NeuronRegressor().fit(X, np.sqrt(X.rooms) + random.normal(0, 0.1, 900))
    assert model.terms_ == ["rooms", "store"]


def test_a_tuned_penalty_is_taken_only_where_it_helps(random):
    X = random.normal(size=(2100, 95))
    y = X @ random.normal(0, 0.2, 95) + random.normal(size=2100)
    plain, tuned = (
        NeuronRegressor(alpha=alpha).fit(X[:100], y[:100]) for alpha in ("auto", "tuned")
    )
    assert plain.score(X[100:], y[100:]) < 0 < 0.3 < tuned.score(X[100:], y[100:])
    assert_allclose(tuned.fit(X, y).coef_, plain.fit(X, y).coef_)


@pytest.mark.parametrize(
    ("name", "is_code"),
    [
        ("city", True),
        ("Store No", True),
        ("id_cliente", True),
        ("store_id_x", True),
        ("city mpg", False),
    ],
)
def test_a_name_marks_a_code_only_by_its_subject(name, is_code):
    X, y = stores(600, 6)
    model = NeuronRegressor().fit(X.rename(columns={"store": name}), y)
    assert ("coded_labels" in [one.kind for one in model.findings_]) == is_code
