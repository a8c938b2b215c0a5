import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from neurofit import DivergenceError, NetworkRegressor, NeurofitError, NeuronRegressor, load

SMALL = {"hidden_layer_sizes": (16,), "activation": "tanh"}
cut_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def kinds(model):
    return [finding.kind for finding in model.findings_]


@pytest.mark.parametrize("scale", ["auto", "minmax"])
@pytest.mark.parametrize("solver", ["sgd", "bgd", "mbgd", "adam", "lbfgs"])
def test_default_rates_reach_least_squares(solver, scale, line):
    neuron = NeuronRegressor(solver=solver, scale=scale).fit(*line)
    assert (
        neuron.evaluate(*line)["mse"] < 1.04 * NeuronRegressor().fit(*line).evaluate(*line)["mse"]
    )
    assert neuron.findings_ == []


@cut_short
@pytest.mark.parametrize("solver", ["sgd", "bgd", "mbgd", "adam", "lbfgs"])
def test_default_rates_fit_a_curve(solver, curve):
    assert NetworkRegressor(solver=solver, **SMALL).fit(*curve).score(*curve) > 0.95


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_the_target_is_put_in_reach_of_the_activation(activation, line):
    assert NeuronRegressor(activation=activation).fit(*line).score(*line) > 0.95


@cut_short
def test_a_relu_neuron_without_a_bias_starts_alive(random):
    X = random.uniform(1, 2, (50, 2))
    neuron = NeuronRegressor(activation="relu", fit_intercept=False).fit(-X, X @ [1, 2])
    assert_allclose([*neuron.coef_, neuron.intercept_], [-1, -2, 0], atol=1e-5)


@cut_short
@pytest.mark.parametrize(
    ("settings", "batches"),
    [
        ({"solver": "sgd"}, np.arange(23).reshape(23, 1)),
        ({"solver": "bgd"}, [np.arange(23)]),
        ({"solver": "mbgd", "n_batches": 5}, np.array_split(np.arange(23), 5)),
        ({"solver": "mbgd", "batch_size": 10}, np.split(np.arange(23), [10, 20])),
    ],
)
def test_solvers_step_as_the_textbook_says(settings, batches, random):
    X, y, weights = (
        random.normal(size=(23, 11)),
        random.uniform(size=(23, 2)),
        random.uniform(1, 3, 23),
    )
    neuron = NeuronRegressor(
        activation="sigmoid",
        learning_rate=0.3,
        alpha=0.01,
        max_iter=3,
        scale=None,
        init="zeros",
        shuffle=False,
        **settings,
    ).fit(X, y, weights)
    w, b = np.zeros((2, 11)), np.zeros(2)
    for rows in [*batches] * 3:
        out = 1 / (1 + np.exp(-X[rows] @ w.T - b))
        delta = (
            (out - y[rows]) * out * (1 - out) * (weights / weights.mean())[rows, None] / len(rows)
        )
        w, b = w - 0.3 * (delta.T @ X[rows] + 0.01 * w), b - 0.3 * delta.sum(axis=0)
    assert_allclose(neuron.coef_, w, atol=1e-13)
    assert_allclose(neuron.intercept_, b, atol=1e-13)
    losses = ((neuron.predict(X) - y) ** 2).sum(axis=1) / 2
    assert neuron.history_["cost"][-1] == pytest.approx(
        np.average(losses, weights=weights) + 0.005 * (w**2).sum()
    )


@cut_short
def test_adam_steps_as_the_paper_says(random):
    X, y = random.normal(size=(20, 3)), random.normal(size=20)
    neuron = NeuronRegressor(
        solver="adam", learning_rate=0.1, max_iter=7, scale=None, init="zeros", fit_intercept=False
    )
    w = first = second = np.zeros(3)
    for step in range(1, 8):
        gradient = X.T @ (X @ w - y) / 20
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        w = w - 0.1 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
    assert_allclose(neuron.fit(X, y).coef_, w, rtol=1e-10)


@cut_short
@pytest.mark.parametrize("rate", [0.01, "auto"])
@pytest.mark.parametrize("solver", ["sgd", "bgd", "mbgd", "adam"])
@pytest.mark.parametrize("kind", [NeuronRegressor, NetworkRegressor])
def test_fifty_epochs_and_fifty_more_equal_a_hundred(kind, solver, rate, curve, tmp_path):
    def model(epochs):
        layout = SMALL if kind is NetworkRegressor else {}
        return kind(solver=solver, learning_rate=rate, max_iter=epochs, warm_start=True, **layout)

    expected = model(100).fit(*curve)
    model(50).fit(*curve).save(tmp_path / "half")
    resumed, stepped = load(tmp_path / "half").fit(*curve), model(97).fit(*curve)
    for _ in range(3):
        stepped.partial_fit(*curve)
    for other in (resumed, stepped):
        assert_array_equal(other.predict(curve[0]), expected.predict(curve[0]))
        assert other.n_iter_ == 100


def test_the_default_network_continues_too(curve):
    model = NetworkRegressor()
    for _ in range(40):
        model.partial_fit(*curve)
    assert model.score(*curve) > 0.95
    model = NetworkRegressor(effort="fast", max_iter=2, warm_start=True).fit(*curve)
    assert model.score(*curve) < model.set_params(max_iter=40).fit(*curve).score(*curve)
    with pytest.raises(NeurofitError, match="change of hidden_layer_sizes"):
        model.set_params(hidden_layer_sizes=(3,)).fit(*curve)


@cut_short
@pytest.mark.parametrize(
    "settings",
    [
        {"effort": "fast", "max_iter": 5},
        {"solver": "adam", "hidden_layer_sizes": (128, 128), "batch_size": 199, "max_iter": 3},
    ],
    ids=["members", "shards"],
)
def test_the_seed_alone_fixes_the_result(settings, curve):
    one, two, other = (
        NetworkRegressor(n_jobs=jobs, random_state=seed, **settings).fit(*curve).predict(curve[0])
        for jobs, seed in [(1, 3), (2, 3), (2, 4)]
    )
    assert_array_equal(one, two)
    assert (one != other).all()


@pytest.mark.parametrize(
    "model",
    [
        NeuronRegressor(solver="bgd", learning_rate=2.5, max_iter=6),
        NeuronRegressor(solver="sgd", learning_rate=0.01, scale=None, max_iter=20),
        NetworkRegressor(solver="mbgd", learning_rate=5.0, max_iter=20),
        NetworkRegressor(solver="mbgd", learning_rate=5.0, early_stopping=True, max_iter=20),
        NetworkRegressor(solver="adam", learning_rate=1e4, max_iter=3),
    ],
    ids=repr,
)
@cut_short
def test_divergence_names_a_rate_that_works(model, line):
    with pytest.raises(DivergenceError, match="works") as raised:
        model.fit(*line)
    assert not raised.value.history["cost"][-1] < raised.value.history["cost"][0]
    assert not hasattr(model, "n_iter_")
    costs = model.set_params(learning_rate=raised.value.suggested_rate).fit(*line).history_["cost"]
    assert costs[-1] < 1.1 * costs[0]


@cut_short
def test_a_failed_continuation_loses_nothing(line):
    neuron = NeuronRegressor(solver="bgd", max_iter=50, warm_start=True).fit(*line)
    before = neuron.predict(line[0])
    with pytest.raises(DivergenceError):
        neuron.set_params(learning_rate=9).fit(*line)
    assert_array_equal(neuron.predict(line[0]), before)


@pytest.mark.parametrize(
    "model",
    [
        NeuronRegressor(solver="bgd", learning_rate=1e-9, max_iter=100),
        NeuronRegressor(solver="sgd", scale=None, max_iter=100),
        NeuronRegressor(loss="huber", max_iter=2),
        NetworkRegressor(solver="adam", max_iter=3),
        NetworkRegressor(effort="fast", learning_rate=1e-6),
        NeuronRegressor(loss="absolute_error", solver="sgd", learning_rate=0.8, max_iter=100),
        NeuronRegressor(loss="huber", solver="adam", learning_rate=1e-9),
        NeuronRegressor(activation="sigmoid", scale="standard", alpha=0.001),
        NetworkRegressor(solver="sgd", init="zeros", early_stopping=True, **SMALL),
        NetworkRegressor(solver="mbgd", learning_rate=1e-9, max_iter=30),
        NetworkRegressor(solver="bgd", init="zeros", **SMALL),
    ],
    ids=repr,
)
def test_stopping_short_is_said(model, line):
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model.fit(*line)
    assert "not_converged" in kinds(model)


def test_a_dead_hidden_layer_is_said(line):
    with pytest.warns(ConvergenceWarning, match="layer 1 are dead"):
        NetworkRegressor(solver="adam", init="zeros", max_iter=3).fit(*line)


@cut_short
def test_a_setting_that_the_solver_ignores_is_said(line):
    with pytest.warns(UserWarning, match="no use for batch_size"):
        NeuronRegressor(solver="sgd", batch_size=32, max_iter=1).fit(*line)


@cut_short
@pytest.mark.parametrize("ending", ["epochs", "patience", "callback", "error"])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_restores_the_best_weights_on_every_exit(ending, solver, random):
    X, X_val = random.normal(size=(2, 60, 5))
    y, y_val = X[:, 0] + random.normal(size=60), X_val[:, 0] + random.normal(size=60)
    seen = []

    def callback(epoch):
        seen.append(epoch.validation_mse)
        if epoch.epoch == 40 and ending == "error":
            raise ZeroDivisionError
        return epoch.epoch == 40 and ending == "callback"

    rate = {"learning_rate": 0.01} if solver == "adam" else {}
    patience = 5 if ending == "patience" else 1000
    model = NetworkRegressor(
        solver=solver,
        max_iter=60,
        early_stopping=True,
        n_iter_no_change=patience,
        callback=callback,
        **rate,
    )
    if ending == "error":
        with pytest.raises(ZeroDivisionError):
            model.fit(X, y, X_val=X_val, y_val=y_val)
    else:
        model.fit(X, y, X_val=X_val, y_val=y_val)
    errors = model.history_["validation_mse"]
    assert errors[1:] == seen
    assert model.n_iter_ == {"epochs": 60, "patience": np.argmin(errors) + 5}.get(ending, 40)
    assert model.evaluate(X_val, y_val)["mse"] == pytest.approx(min(errors), rel=1e-5)
    assert min(errors) < errors[-1]


@pytest.fixture
def hears_ctrl_c():
    """A process that was started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    "settings",
    [
        {"early_stopping": True, "solver": "auto"},
        {"solver": "adam", "batch_size": 400, "hidden_layer_sizes": (99, 99)},
    ],
)
@pytest.mark.usefixtures("hears_ctrl_c")
def test_ctrl_c_keeps_the_model_so_far(settings, curve):
    model = NetworkRegressor(max_iter=1, **settings)
    with pytest.warns() if settings["solver"] == "adam" else np.errstate():
        model.fit(*curve)  # compiled before the clock starts
    threading.Timer(0.7, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=10**7).fit(*curve)
    assert "interrupted" in kinds(model)
    assert model.n_iter_ > 1
    assert np.isfinite(model.predict(curve[0])).all()


def test_a_time_limit_ends_with_a_usable_model(curve):
    NetworkRegressor(max_iter=1).fit(*curve)
    model = NetworkRegressor(max_iter=10**6, time_limit=1, effort="fast").fit(*curve)
    assert kinds(model) == ["time_limit"]
    assert model.score(*curve) > 0.9


@cut_short
def test_a_big_stated_network_on_few_rows_is_said(line):
    assert "too_few_rows" in kinds(NetworkRegressor(solver="adam", max_iter=1).fit(*line))
    assert "too_few_rows" not in kinds(
        NetworkRegressor(solver="adam", max_iter=1, alpha=0.01).fit(*line)
    )


def test_shards_that_give_way_to_one_thread_end_the_same(random, monkeypatch):
    X = random.normal(size=(4000, 20))
    settings = {
        "solver": "adam",
        "hidden_layer_sizes": (128, 128),
        "batch_size": 128,
        "max_iter": 8,
    }
    alone = NetworkRegressor(n_jobs=1, **settings).fit(X, X[:, 0])
    monkeypatch.setattr("neurofit.engine.training.thread_runner._SHORTFALL", -100)  # always crowded
    crowded = NetworkRegressor(n_jobs=2, **settings).fit(X, X[:, 0])
    assert np.array_equal(crowded.predict(X), alone.predict(X))
