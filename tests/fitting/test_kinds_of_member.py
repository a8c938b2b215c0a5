"""Members that differ in kind: on the logarithm, on a few columns, and rules."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, study
from neurofit.engine.rules.growth import Grower, joined
from neurofit.fitting.presets import RULES


@pytest.mark.parametrize("solver", ["exact", "lbfgs"])
def test_a_neuron_on_the_logarithm_finds_the_rates_and_predicts_means(solver, random, tmp_path):
    X = random.normal(size=(3000, 2))
    y = np.exp(3 + X @ [0.5, -0.3] + random.normal(0, 0.6, 3000))
    NeuronRegressor(target_transform="log", solver=solver).fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert_allclose(model.coef_, np.linalg.lstsq(np.c_[X, np.ones(3000)], np.log(y))[0][:2], 1e-4)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)
    lower, upper = model.predict_interval(X).T
    assert ((lower <= y) & (y <= upper)).mean() == pytest.approx(0.9, abs=0.02)
    assert "× exp(" in model.summary()


def test_a_logarithm_in_parts_is_that_of_the_whole(random, tmp_path):
    frame = pd.DataFrame({"x": random.normal(size=900)})
    frame["y"] = np.exp(frame.x + random.normal(0, 0.3, 900))
    frame.to_csv(tmp_path / "table.csv", index=False)
    whole, in_parts = (
        study(tmp_path / "table.csv", "y", model="neuron", target_transform="log", chunk_rows=rows)
        for rows in (None, 200)
    )
    assert_allclose(in_parts.model.predict(frame), whole.model.predict(frame))


def test_a_target_with_no_logarithm_is_refused(line):
    with pytest.raises(NeurofitError, match="above 0"):
        NeuronRegressor(target_transform="log").fit(line[0], line[1] - line[1].min())


def test_a_skewed_target_with_thresholds_gets_both_kinds(random, tmp_path):
    X = pd.DataFrame(random.uniform(size=(3500, 3)), columns=["a", "b", "c"])
    X["town"] = random.choice(list("ABCDEFGHIJKL"), 3500)
    y = np.exp(2 * X.a + 1.5 * ((X.b > 0.3) & (X.c < 0.6)) + (X.town < "D"))
    y *= np.exp(random.normal(0, 0.1, 3500))
    NetworkRegressor().fit(X[:1500], y[:1500]).save(tmp_path / "model")
    model, fresh = load(tmp_path / "model"), X[1500:]
    assert "on the logarithm" in model.summary() and "threshold rules" in model.summary()
    assert model.score(fresh, y[1500:]) > 0.96
    assert model.predict(fresh).sum() == pytest.approx(y[1500:].sum(), rel=0.02)

    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    feeds = {name: fresh[name].to_numpy(object if name == "town" else float) for name in X}
    assert_allclose(session.run(None, feeds)[0], model.predict(fresh), rtol=1e-3)
    share = model.model_.rules.share
    assert model.partial_fit(X[:1500], y[:1500]).model_.rules.share == pytest.approx(share / 2)


def test_rules_find_a_threshold_and_do_not_depend_on_other_rows(random):
    X = random.uniform(size=(1000, 20)).astype(np.float32)
    y = ((X[:, 3] > 0.4) & (X[:, 17] <= 0.7)) - 0.42
    grower = Grower(X, 800, np.zeros(X.shape[1]), RULES, seed=0)
    for _ in range(100):
        grower.add_tree(y - grower.predicted, np.ones(1000))
    rules = joined(grower.trees)
    assert np.abs(rules.outputs(X[800:]) - y[800:]).mean() < 0.06
    assert_allclose(rules.outputs(X), grower.predicted)
    assert_array_equal(rules.outputs(X[70:71]), rules.outputs(X)[70:71])


def test_a_few_useful_columns_are_found_among_many(random):
    X = random.normal(size=(1500, 150))
    y = X[:, 0] + 2 * np.sin(2 * X[:, 1]) + random.normal(0, 0.3, 1500)
    model = NetworkRegressor(effort="fast").fit(X[:500], y[:500])
    assert model.evaluate(X[500:], y[500:])["rmse"] < 0.55


def test_one_wild_input_does_not_rescale_a_logarithm(random):
    X = random.normal(size=(4000, 1))
    y = np.exp(3 + 0.4 * X[:, 0] + random.normal(0, 0.3, 4000))
    X[0] = 30
    model = NeuronRegressor(target_transform="log").fit(X[:2000], y[:2000])
    assert model.predict(X[2000:]).sum() == pytest.approx(y[2000:].sum(), rel=0.05)


def test_rules_part_neighbouring_floats():
    low = np.nextafter(np.float32(1), np.float32(2))
    X = np.tile([low, np.nextafter(low, np.float32(2))], 50)[:, np.newaxis]
    grower = Grower(X, 100, np.zeros(1), RULES, seed=0)
    for _ in range(50):
        grower.add_tree(np.arange(100) % 2 - grower.predicted, np.ones(100))
    assert_allclose(joined(grower.trees).outputs(X), grower.predicted)
