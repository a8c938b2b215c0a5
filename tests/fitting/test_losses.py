import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor


def terms(neuron):
    return np.r_[neuron.intercept_, neuron.coef_]


@pytest.mark.parametrize(
    ("settings", "q"),
    [({"loss": "absolute_error"}, 0.5), ({"loss": "quantile", "quantile": 0.9}, 0.9)],
)
def test_quantile_neuron_matches_statsmodels(settings, q, random):
    X = random.normal(size=(500, 2))
    y = X @ [3, -1] + random.exponential(2, 500)
    expected = sm.QuantReg(y, sm.add_constant(X)).fit(q, p_tol=1e-9, max_iter=20_000).params
    assert_allclose(terms(NeuronRegressor(**settings).fit(X, y)), expected, atol=2e-3)


def test_huber_neuron_matches_scipy(random):
    X = random.normal(size=(200, 2))
    y = 100 * (X @ [3, -1] + random.standard_t(2, 200))
    expected = least_squares(
        lambda w: sm.add_constant(X) @ w - y,
        np.ones(3),
        loss="huber",
        f_scale=80,
        xtol=1e-14,
        ftol=1e-14,
    ).x
    assert_allclose(
        terms(NeuronRegressor(loss="huber", huber_delta=80).fit(X, y)), expected, atol=1e-3
    )


def test_poisson_neuron_matches_statsmodels(random):
    X, weights = random.normal(size=(300, 2)), random.integers(1, 4, 300)
    y = random.poisson(np.exp(1 + X @ [0.5, -0.3]))
    expected = (
        sm.GLM(y, sm.add_constant(X), family=sm.families.Poisson(), freq_weights=weights)
        .fit()
        .params
    )
    assert_allclose(terms(NeuronRegressor(loss="poisson").fit(X, y, weights)), expected, atol=1e-6)
    with pytest.raises(NeurofitError, match="for counts"):
        NeuronRegressor(loss="poisson").fit(X, y - 1)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_networks_shrug_off_wild_targets(loss, curve):
    X, y = curve
    wild = np.where(np.arange(400) % 20, y, 1e7)
    assert NetworkRegressor(loss=loss, effort="fast").fit(X, wild).score(X, y) > 0.95


def test_quantile_network_covers_its_share(random):
    X = random.uniform(0, 1, (3000, 1))
    y = np.sin(6 * X[:, 0]) + X[:, 0] * random.normal(size=3000)
    model = NetworkRegressor(loss="quantile", quantile=0.9, effort="fast").fit(X[:2000], y[:2000])
    assert np.mean(y[2000:] <= model.predict(X[2000:])) == pytest.approx(0.9, abs=0.03)


def test_poisson_network_finds_the_rate(random):
    X = random.uniform(-2, 2, (1500, 1))
    rate = 0.1 + 3 * X[:, 0] ** 2
    model = NetworkRegressor(loss="poisson", effort="fast").fit(X, random.poisson(rate))
    assert model.score(X, rate) > 0.98
    assert model.predict(X).min() > 0


@pytest.mark.parametrize(
    "settings", [{"alpha": 0.5}, {"solver": "bgd", "alpha": 0.5}, {"loss": "huber"}], ids=str
)
def test_weights_equal_repeats_in_loss_and_scaling(settings, line, random):
    (X, y), weights = line, random.integers(0, 4, 300)
    repeated = NeuronRegressor(**settings).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(
        terms(NeuronRegressor(**settings).fit(X, y, weights)), terms(repeated), rtol=1e-5
    )


def test_weights_steer_the_default_network_and_its_validation(curve):
    X, y = curve
    weights = np.where(np.arange(400) % 2, 1, 1e-6)
    model = NetworkRegressor(effort="fast").fit(X, np.where(weights == 1, y, -y), weights)
    assert model.score(X, y) > 0.9
    assert min(model.history_["validation_mse"]) < 0.2
