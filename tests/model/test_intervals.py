import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor
from neurofit.model.intervals.conformal import Conformal
from neurofit.model.intervals.spread import fit_spread


def covered(model, X, y, level=0.9):
    lower, upper = model.predict_interval(X, level).T
    return (lower <= y) & (y <= upper)


@pytest.mark.parametrize(
    "model",
    [NeuronRegressor(), NeuronRegressor(loss="huber"), NetworkRegressor(effort="fast")],
    ids=repr,
)
def test_width_follows_the_noise_of_the_row(model, random):
    X = random.uniform(0, 1, (8000, 3))
    y = 5 * X[:, 0] + (0.1 + X[:, 1]) * random.normal(size=8000) - 10
    model.fit(X[:3000], y[:3000])
    X, y = X[3000:], y[3000:]
    inside = covered(model, X, y)
    assert inside.mean() == pytest.approx(0.9, abs=0.03)
    assert inside[X[:, 1] > 0.75].mean() > 0.85
    assert inside[X[:, 1] < 0.25].mean() < 0.96
    assert covered(model, X, y, 0.5).mean() == pytest.approx(0.5, abs=0.05)


def test_a_neuron_with_many_columns_uses_left_out_residuals(random):
    X = random.normal(size=(20, 500, 50))
    y = X.sum(axis=2) + random.normal(size=(20, 500))
    neurons = (NeuronRegressor().fit(X[i, :100], y[i, :100]) for i in range(20))
    shares = [covered(neuron, X[i, 100:], y[i, 100:]).mean() for i, neuron in enumerate(neurons)]
    assert np.mean(shares) == pytest.approx(0.9, abs=0.025)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_with_no_residuals_it_asks_for_calibration(curve):
    X, y = curve
    model = NetworkRegressor(solver="adam", max_iter=20).fit(X[:200], y[:200])
    with pytest.raises(NeurofitError, match="calibrate"):
        model.predict_interval(X)
    assert covered(model.calibrate(X[200:], y[200:]), X[200:], y[200:]).mean() == pytest.approx(
        0.9, abs=0.02
    )
    assert model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:]).predict_interval(X).shape == (
        400,
        2,
    )


def test_with_too_few_rows_a_neuron_gives_students_interval(random):
    X, new = random.normal(size=(8, 2)), np.array([[0.5, 3.0]])
    y = X @ [1, 2] + random.normal(size=8)
    design, row = np.c_[np.ones(8), X], np.r_[1, new[0]]
    weights, (squares,), *_ = np.linalg.lstsq(design, y)
    error = np.sqrt(squares / 5 * (1 + row @ np.linalg.solve(design.T @ design, row)))
    neuron = NeuronRegressor().fit(X, y)
    assert_allclose(neuron.predict_interval(new)[0], stats.t.interval(0.9, 5, row @ weights, error))
    assert "Student" in neuron.findings_[0].message
    assert "Student" in neuron.predict_frame(new)["notes"][0]
    with pytest.raises(NeurofitError, match="between 0 and 1"):
        neuron.predict_interval(X, 90)


def test_dear_houses_are_covered_too(shared):
    houses = pd.read_csv(shared / "house_prices_train.csv")
    price = houses.pop("SalePrice").to_numpy()
    model = NetworkRegressor(effort="fast").fit(houses[::2], price[::2])
    dearest = np.argsort(model.predict(houses[1::2]))[-182:]
    assert covered(model, houses[1::2], price[1::2])[dearest].mean() >= 0.84


def test_rows_that_were_trained_on_never_calibrate(line):
    X, y = line
    model = NetworkRegressor(effort="fast", max_iter=10, warm_start=True).fit(X, y)
    assert covered(model.fit(X, y), X, y).mean() > 0.85
    with pytest.raises(NeurofitError, match="calibrate"):
        model.fit(X[::-1], y[::-1]).predict_interval(X)


def test_small_chunks_pool_their_residuals(line):
    (X, y), neuron = line, NeuronRegressor()
    for rows in np.arange(200).reshape(-1, 8):
        neuron.partial_fit(X[rows], y[rows])
    assert 0.82 < covered(neuron, X[200:], y[200:]).mean() <= 0.98


def test_rows_that_are_predicted_exactly_do_not_distort_the_spread():
    random = np.random.default_rng(0)
    is_zero = random.random(2000) < 0.6
    predicted = np.where(is_zero, 10 ** random.uniform(-9, -3, 2000), random.uniform(0, 100, 2000))
    sizes = np.where(is_zero, predicted, np.abs(random.normal(0, 3, 2000)))
    X = random.normal(size=(2000, 5))
    spreads = fit_spread(predicted, X, sizes)(predicted, X)
    low, high = np.quantile(spreads[~is_zero], [0.02, 0.98])
    assert high / low < 30  # their noise is the same, but the spread rises by a line from the zeros
    assert np.median(spreads[is_zero]) < np.median(spreads[~is_zero]) / 5


def test_certain_zeros_do_not_hide_the_misses_among_other_rows(random):
    is_zero = np.arange(700) < 450
    predicted = np.where(is_zero, 0, np.linspace(10, 20, 700))
    errors = np.where(is_zero, 0, random.normal(size=700))
    ones = np.ones(700)
    conformal = Conformal(
        None, predicted, errors, ones, ones, -1.0 * is_zero, np.array([0, np.inf]), False
    )
    lower, upper = conformal.multiples(predicted, 0.9).T
    assert ((lower <= errors) & (errors <= upper))[~is_zero].mean() >= 0.9
