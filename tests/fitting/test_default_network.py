import numpy as np
import pandas as pd
import pytest

from neurofit import NetworkRegressor, NeuronRegressor, load


def test_it_nears_the_noise_on_a_table_with_useless_columns(random):
    X = random.uniform(size=(2000, 15))
    truth = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    model = NetworkRegressor().fit(X[:1000], truth[:1000] + random.normal(size=1000))
    assert model.evaluate(X[1000:], truth[1000:])["rmse"] < 0.6
    assert model.findings_ == []


def test_fifty_rows_of_a_line_do_about_as_well_as_the_neuron(line):
    X, y = line
    network, neuron = (
        kind().fit(X[:50], y[:50]).evaluate(X[50:], y[50:])
        for kind in (NetworkRegressor, NeuronRegressor)
    )
    assert network["rmse"] < 1.4 * neuron["rmse"]


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e15, 0), (1, 1.7e9)])
def test_units_do_not_change_its_accuracy(factor, offset, curve):
    X, y = curve
    moved = X * [factor, 1] + [offset, 0], y * factor + offset
    assert NetworkRegressor(effort="fast").fit(*moved).score(*moved) > 0.99


def test_it_finds_a_signal_in_the_gap_between_near_copies(random):
    base, gap = random.normal(size=(2, 600))
    X = np.column_stack([base, base + 1e-4 * gap])
    assert NetworkRegressor(effort="fast").fit(X, np.abs(gap)).score(X, np.abs(gap)) > 0.98


def test_it_learns_labels_with_many_levels(random):
    shop, effects = random.integers(0, 400, 5000), random.normal(size=400)
    frame = pd.DataFrame({"shop": [f"shop {number}" for number in shop]})
    model = NetworkRegressor(effort="fast").fit(frame, effects[shop] + random.normal(0, 0.3, 5000))
    assert model.score(frame, effects[shop]) > 0.97
    assert abs(model.predict(pd.DataFrame({"shop": ["new"]}))) < 0.5


def test_a_target_that_is_never_negative_gets_no_negative_forecast(curve):
    X, y = curve
    model = NetworkRegressor(effort="fast").fit(X, np.maximum(y - 2, 0))
    assert model.predict(X * 3).min() == model.predict_interval(X * 3).min() == 0


@pytest.mark.parametrize("n_members", [1, 3, 7])
def test_stated_members_and_layout_are_honoured(n_members, curve):
    model = NetworkRegressor(
        n_members=n_members, hidden_layer_sizes=5, activation="tanh", max_iter=2, embedding=None
    )
    assert [(n.sizes, n.activation) for n in model.fit(*curve).networks_] == [
        ((2, 5, 1), "tanh")
    ] * n_members
    assert model.n_iter_ == 2


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_handful_of_rows_still_fits(n_rows, line):
    X, y = line
    assert np.isfinite(NetworkRegressor(effort="fast").fit(X[:n_rows], y[:n_rows]).predict(X)).all()


def test_a_capped_target_is_predicted_within_its_caps_and_its_interval(random, tmp_path):
    X = random.normal(size=(600, 2))
    y = (10 + 4 * X[:, 0] + random.normal(size=600)).clip(7, 13)
    NetworkRegressor(effort="fast").fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    predicted, (lower, upper) = model.predict(X), model.predict_interval(X).T
    assert (predicted.min(), predicted.max()) == (7, 13)
    assert ((lower <= predicted) & (predicted <= upper)).all()


def test_members_with_no_share_and_moments_are_not_kept(random):
    X = random.uniform(-1, 1, (300, 1))
    model = NetworkRegressor(effort="fast").fit(X, np.cos(6 * X[:, 0]))
    assert all(len(network.sizes) > 2 for network in model.networks_)
    assert not any(one.moments.size for one in model.model_.state.optimizers)
