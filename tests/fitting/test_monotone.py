"""Constraints hold for every row and value, against data that pull the other way."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DIRECTIONS = {"km": -1, "power": 1}


@pytest.fixture(scope="module")
def cars():
    """`miles` nearly repeats `km` and has blanks, so it is filled from it and projected with it."""
    random = np.random.default_rng(0)
    km, power = random.integers(1, 30, 600) * 1e4, random.uniform(50, 200, 600)
    make = random.integers(40, size=600)
    X = pd.DataFrame({"km": km, "power": power, "make": [f"m{one}" for one in make]})
    X["miles"] = np.where(random.random(600) < 0.1, np.nan, km / 1.6 + random.normal(0, 999, 600))
    wave = np.sin(km / 2e4) + np.cos(power / 15) * (make % 2)
    return X, np.exp(9 - km / 2e5 + power / 99 + wave / 2 + random.normal(0, 0.1, 600))


def worst_step(predict, X, column, direction):
    """The largest step the wrong way in dense sweeps, as a share of the predictions' size."""
    low, high = X[column].min(), X[column].max()
    grid = np.r_[np.linspace(low, high, 300), np.linspace(2 * low - high, 3 * high, 100)]
    rows = X.sample(20, random_state=0).iloc[np.repeat(np.arange(20), len(grid))]
    predicted = predict(rows.assign(**{column: np.tile(np.sort(grid), 20)})).reshape(20, 400, -1)
    return (-direction * np.diff(predicted, axis=1) / np.abs(predicted).mean()).max()


MODELS = {
    "default": NetworkRegressor(max_iter="auto", effort="fast"),
    "log": NetworkRegressor(effort="fast", target_transform="log", max_iter=10),
    "poisson": NetworkRegressor(effort="fast", loss="poisson", max_iter=10),
    "sgd": NetworkRegressor(solver="sgd", hidden_layer_sizes=(6, 1), activation="tanh", max_iter=9),
    "lbfgs": NetworkRegressor(solver="lbfgs", hidden_layer_sizes=8, activation="silu", max_iter=50),
    "exact": NeuronRegressor(),
    "sparse": NeuronRegressor(alpha="tuned"),
    "row by row": NeuronRegressor(solver="sgd", max_iter=20),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("sign", [1, -1], ids=["with the trend", "against it"])
def test_dense_sweeps(model, sign, cars, tmp_path):
    directions = {name: sign * direction for name, direction in DIRECTIONS.items()}
    model.set_params(monotonic_cst=directions).fit(*cars).save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    session = onnxruntime.InferenceSession(loaded.to_onnx().SerializeToString())

    def in_onnx(rows):
        return session.run(None, {name: rows[name].to_numpy() for name in rows})[0]

    assert loaded.monotonic_cst == directions
    assert_allclose(in_onnx(cars[0]), loaded.predict(cars[0]), rtol=1e-3, atol=1)
    for column, direction in directions.items():
        assert worst_step(loaded.predict, cars[0], column, direction) < 1e-5
        assert worst_step(in_onnx, cars[0], column, direction) < 1e-5


def test_the_free_model_fails_the_same_sweep(cars):
    assert worst_step(NetworkRegressor(effort="fast").fit(*cars).predict, cars[0], "km", -1) > 1e-3


def test_it_holds_for_several_targets_and_after_more_training(cars):
    X, y = cars
    model = NetworkRegressor(effort="fast", max_iter=8, monotonic_cst=DIRECTIONS)
    model.fit(X, np.c_[y, -y]).partial_fit(X, np.c_[-y, y])
    assert worst_step(model.predict, X, "km", -1) < 1e-5
    with pytest.raises(NeurofitError, match="monotonic_cst"):
        model.set_params(monotonic_cst=None).partial_fit(X, np.c_[y, y])


def test_it_can_bend_both_ways(random):
    x = random.uniform(-3, 3, (800, 1))
    model = NetworkRegressor(effort="fast", monotonic_cst=[1]).fit(x, np.tanh(2 * x[:, 0]))
    assert model.score(x, np.tanh(2 * x[:, 0])) > 0.995


@pytest.mark.parametrize("seed", range(8))
def test_a_neuron_is_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 6)) @ random.normal(size=(6, 6)) * [1, 10, 1e3, 1, 1e-2, 1]
    Y, signs = random.normal(size=(60, 2)), np.r_[random.choice([-1, 1], 5), 0]
    bounds = np.where(np.r_[signs, 0] > 0, 0, -np.inf), np.where(np.r_[signs, 0] < 0, 0, np.inf)
    model = NeuronRegressor(monotonic_cst=signs).fit(X, Y)
    for own, y in zip(model.coef_, Y.T, strict=True):
        best = lsq_linear(np.c_[X, np.ones(60)], y, bounds, "bvls", tol=1e-14).x
        assert_allclose(own, best[:6], rtol=1e-7, atol=1e-12)
    assert "held_at_zero" in [finding.kind for finding in model.findings_]


def test_the_command_also_in_parts(cars, command, small_sample):
    cars[0].assign(price=cars[1]).to_csv("cars.csv", index=False)
    options = "--increasing km,power --model network --effort fast --epochs 6 --chunk-rows 200"
    assert command("fit cars.csv -t price --no-report", options).status == 0
    assert worst_step(load("cars.neurofit").predict, cars[0], "km", 1) < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "make"}, "labels or text, which have no order"),
        ({"increasing": "kmm"}, "Did you mean 'km'"),
        ({"increasing": "km", "decreasing": "KM"}, "both rise and fall"),
        ({"monotonic_cst": {"km": 2}}, "1, -1 or 0"),
        ({"monotonic_cst": [1, 0, 0, 0]}, "by the columns' names"),
    ],
)
def test_mistakes(cars, options, message):
    with pytest.raises(NeurofitError, match=message):
        study(cars[0].assign(price=cars[1]), "price", model="neuron", **options)


def test_smoothing_takes_out_bumps_that_the_data_do_not_have(random, monkeypatch):
    X = pd.DataFrame({"km": random.integers(60, size=3000) * 5e3, "age": random.random(3000)})
    y = np.exp(-X.km / 3e5 - X.age) + random.normal(0, 0.1, 3000)

    def roughness():
        model = NetworkRegressor().fit(X, y)
        curve = model.predict(pd.DataFrame({"km": np.arange(60) * 5e3, "age": 0.5}))
        return np.abs(np.diff(curve, 2)).sum()

    smoothed = roughness()
    monkeypatch.setattr("neurofit.fitting.gradient.smooth_embeddings", lambda *_: None)
    assert smoothed < 0.75 * roughness()
