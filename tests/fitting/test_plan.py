"""Settings are kept to, or named as ignored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, study
from neurofit.fitting import presets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STATED = {
    "activation": "sigmoid",
    "solver": "bgd",
    "loss": "huber",
    "quantile": 0.8,
    "power": 1.2,
    "exposure": "b",
    "terms": ["a^2"],
    "huber_delta": 0.01,
    "learning_rate": 0.0007,
    "max_iter": 3,
    "batch_size": 7,
    "n_batches": 9,
    "alpha": 0.5,
    "fit_intercept": False,
    "scale": "minmax",
    "target_transform": "log",
    "monotonic_cst": {"a": -1},
    "shuffle": False,
    "init": "zeros",
    "early_stopping": True,
    "validation_fraction": 0.4,
    "n_iter_no_change": 1,
    "time": "a",
    "series": "b",
    "time_limit": 1e-9,
    "random_state": 5,
    "hidden_layer_sizes": (3,),
    "output_activation": "tanh",
    "n_members": 2,
    "embedding": "piecewise",
    "effort": "best",
}
NO_PART_IN_THE_RESULT = {"n_jobs", "warm_start", "callback", "verbose"}  # tested elsewhere
# Each with the values that it keeps to already: it draws no random number, or they are its default.
MODELS = {
    "exact": (NeuronRegressor(), {"shuffle", "random_state"}),
    "lbfgs": (NeuronRegressor(loss="absolute_error"), {"shuffle", "random_state"}),
    "sgd": (NeuronRegressor(solver="sgd", max_iter=30), set()),
    "adam": (
        NetworkRegressor(solver="adam", hidden_layer_sizes=4, max_iter=40, learning_rate=0.1),
        set(),
    ),
    "tuned": (NetworkRegressor(effort="fast", max_iter=12), {"early_stopping", "embedding"}),
}


def test_every_setting_is_tried():
    assert set(STATED) | NO_PART_IN_THE_RESULT == set(NetworkRegressor().get_params())


@pytest.mark.parametrize(("model", "kept_already"), MODELS.values(), ids=MODELS)
def test_no_stated_setting_is_ignored_in_silence(model, kept_already, random):
    X = pd.DataFrame(random.normal(size=(120, 2)), columns=["a", "b"])
    y = X.a + X.a**2 + random.normal(size=120)

    def outcome(fitted):
        intervals = fitted.predict_frame(3 * X).lower.fillna(0)
        return fitted.predict(X).tolist(), intervals.tolist(), fitted.history_

    stated = STATED | ({"init": [0.5, 0.5]} if model.kind == "neuron" else {})  # it starts at 0
    usual, silent = outcome(clone(model).fit(X, y)), []
    for name in STATED.keys() & model.get_params().keys() - kept_already:
        try:
            changed = clone(model).set_params(**{name: stated[name]}).fit(X, y)
        except NeurofitError as error:
            assert name in str(error)
            continue
        is_named = any(
            one.kind == "ignored_setting" and name in one.message for one in changed.findings_
        )
        if not is_named and outcome(changed) == usual:
            silent.append(name)
    assert silent == []


def test_patience_without_early_stopping_follows_the_training_cost(line):
    model = NeuronRegressor(solver="mbgd", max_iter=500, n_iter_no_change=4).fit(*line)
    costs = model.history_["cost"]
    assert 4 < model.n_iter_ < 100 and min(costs[-4:-1]) > 0.9999 * min(costs[:-4])


def test_a_prime_number_of_members_still_differ(curve):
    members = NetworkRegressor(n_members=7, max_iter=1).fit(*curve).model_.members
    assert {member.config for member in members} == set(presets.EFFORTS["default"].members)


def test_a_poisson_neuron_without_an_intercept_has_none(random):
    import statsmodels.api as sm

    X = random.uniform(0, 2, (300, 2))
    y = random.poisson(np.exp(1 + X @ [0.5, 0.3]))
    neuron = NeuronRegressor(loss="poisson", fit_intercept=False).fit(X, y)
    assert neuron.intercept_ == 0
    assert_allclose(
        neuron.coef_, sm.GLM(y, X, family=sm.families.Poisson()).fit().params, atol=1e-6
    )


def test_members_keep_their_own_rates_when_training_goes_on(curve, tmp_path):
    NetworkRegressor(effort="fast", max_iter=2).fit(*curve).save(tmp_path / "model")
    members = load(tmp_path / "model").partial_fit(*curve).model_.members
    assert [member.config for member in members[::4]] == list(presets.EFFORTS["fast"].members)


def test_lbfgs_validates_on_the_stated_loss(random):
    X, X_val = random.normal(size=(2, 40, 3))
    y, y_val = (rows[:, 0] + 0.05 * random.normal(size=40) for rows in (X, X_val))
    settings = {"loss": "absolute_error", "scale": None, "n_iter_no_change": 1000}
    errors = []

    def note(epoch):
        errors.append(np.abs(epoch.networks[0].forward(X_val).ravel() - y_val).mean())

    model = NeuronRegressor(early_stopping=True, callback=note, **settings).fit(
        X, y, X_val=X_val, y_val=y_val
    )
    assert model.evaluate(X_val, y_val)["mae"] == pytest.approx(min(errors), rel=1e-9)


@pytest.mark.parametrize("chunk_rows", [None, 150])
def test_a_member_may_have_its_own_target(chunk_rows, homes, monkeypatch, tmp_path):
    import onnxruntime

    monkeypatch.setitem(presets.EFFORTS, "fast", presets.Effort((presets.SMOOTH,), 0.5, 0.25))
    frame, price = homes[0], homes[1] - 50_000 * (homes[0].town == "Bath")
    frame.assign(price=price).to_csv(tmp_path / "homes.csv", index=False)
    options = {"model": "network", "effort": "fast", "test_size": 0, "chunk_rows": chunk_rows}
    options |= {"target_transform": "log", "n_members": 2}
    study(tmp_path / "homes.csv", "price", **options).model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    predicted = model.predict(frame)
    assert model.score(frame, price) > 0.95
    assert min(model.history_["validation_mse"]) < 0.05 * price.var()
    assert model.model_.members[0].view.transform is not None
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    feeds = {name: frame[name].to_numpy(object if name == "town" else float) for name in frame}
    assert_allclose(session.run(None, feeds)[0], predicted, rtol=1e-4)
    assert model.partial_fit(frame, price).score(frame, price) > 0.95


def test_a_very_wide_table_gets_few_small_members(random):
    X = random.normal(size=(60, 400))
    model = NetworkRegressor().fit(X, X[:, 0] + random.normal(0, 0.1, 60))
    assert sum(w.size for one in model.networks_ for w in one.weights) < 600_000
    fresh = random.normal(size=(99, 400))
    assert model.score(fresh, fresh[:, 0]) > 0.7
