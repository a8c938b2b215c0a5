import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from neurofit import NeurofitError, NeuronRegressor, load

NIST = [
    "norris",
    "pontius",
    "noint1",
    "noint2",
    "filip",
    "longley",
    *(f"wampler{n}" for n in range(1, 6)),
]


def column(neuron, name):
    return [term[name] for term in neuron.summary().coefficients]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_digits(name, shared):
    case = json.loads((shared / "nist/certified.json").read_text())["datasets"][name]
    table = pd.read_csv(shared / "nist" / case["file"])
    X = table[case["features"]].to_numpy(float)
    X = X if name == "longley" else X ** np.arange(1, case["polynomial_degree"] + 1)
    neuron = NeuronRegressor(fit_intercept=case["intercept"]).fit(X, table.y)
    assert_allclose(
        column(neuron, "coefficient"),
        case["coefficients"],
        rtol=1e-7 if name == "filip" else 10**-12.5,
    )
    if min(case["standard_errors"]) > 0:
        assert_allclose(column(neuron, "std_error"), case["standard_errors"], rtol=1e-6)


def test_a_polynomial_with_large_residuals_keeps_its_digits(random):
    x = np.arange(40.0)
    X = x[:, np.newaxis] ** np.arange(1, 6)
    # Sixth differences are orthogonal to every polynomial of degree five.
    residuals = np.convolve(random.integers(-(10**6), 10**6, 34), [1, -6, 15, -20, 15, -6, 1])
    neuron = NeuronRegressor().fit(X, 1 + X.sum(axis=1) + residuals)
    assert_allclose(column(neuron, "coefficient"), 1, rtol=1e-13)


@pytest.mark.parametrize("n_rows", [60, 30_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_inference_matches_statsmodels(n_rows, weighted, intercept, random):
    X = random.normal(3, [1, 50, 0.1], (n_rows, 3))
    y = X[:, 0] * (0.05 + random.normal(size=n_rows)) + 4 * intercept
    weights = random.uniform(0.01, 0.2, n_rows) if weighted else None
    neuron = NeuronRegressor(fit_intercept=intercept).fit(X, y, weights)
    oracle = sm.WLS(y, sm.add_constant(X) if intercept else X, weights=weights if weighted else 1)
    assert_allclose(column(neuron, "coefficient"), oracle.fit().params, rtol=1e-9)
    for prefix, fit in (("", oracle.fit()), ("hc3_", oracle.fit(cov_type="HC3", use_t=True))):
        assert_allclose(column(neuron, prefix + "std_error"), fit.bse, rtol=1e-9)
        assert_allclose(column(neuron, prefix + "p_value"), fit.pvalues, rtol=1e-6)
        assert_allclose(
            [column(neuron, prefix + end) for end in ("lower", "upper")],
            fit.conf_int().T,
            rtol=1e-7,
        )


def test_labels_are_coded_as_a_statistician_would(homes):
    frame, price = homes
    oracle = smf.ols("price ~ town + size", frame.assign(price=price)).fit()
    neuron = NeuronRegressor().fit(frame[["town", "size"]], price)
    assert neuron.terms_ == ["town = Bath", "town = Cork", "size"]
    assert_allclose(column(neuron, "coefficient"), oracle.params)
    assert "town = Bath" in neuron.summary()


@pytest.mark.parametrize("shape", [(300, 3), (20, 50)])
def test_ridge_matches_scikit_learn(shape, random):
    X, y = random.normal(5, np.arange(1, 1 + shape[1]), shape), random.normal(size=shape[0])
    neuron, oracle = NeuronRegressor(alpha=0.3, scale=None).fit(X, y), Ridge(0.3 * len(y)).fit(X, y)
    assert_allclose(column(neuron, "coefficient"), [oracle.intercept_, *oracle.coef_], rtol=1e-9)
    scaled = NeuronRegressor(alpha=0.3).fit(X, y)
    assert_allclose(
        scaled.coef_, NeuronRegressor(alpha=0.3, solver="lbfgs").fit(X, y).coef_, atol=1e-6
    )


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 0.1}, {"loss": "huber"}, {"solver": "bgd"}, {"activation": "tanh"}],
    ids=str,
)
def test_invalid_standard_errors_are_left_out(settings, line):
    neuron = NeuronRegressor(**settings).fit(*line)
    assert set(column(neuron, "std_error")) == set(column(neuron, "p_value")) == {None}
    assert "No standard errors" in neuron.summary()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_dependent_columns_are_named_and_zero(dtype, random):
    start, length = 1.7e3 + random.uniform(0, 100, 200), random.uniform(0, 1, 200)
    X = np.column_stack([start, np.full(200, 0.1), start + length, length, start]).astype(dtype)
    neuron = NeuronRegressor().fit(X, 2 * length + random.normal(0, 0.01, 200))
    assert_allclose(neuron.coef_, [-2, 0, 2, 0, 0], atol=0.02)
    [finding] = neuron.findings_
    assert finding.columns == ("x1", "x3", "x4")
    assert "'x1' is constant; 'x3' follows from 'x0' and 'x2'" in finding.message


def test_more_columns_than_rows_regularises(random):
    X = random.normal(size=(1040, 5)) @ random.normal(size=(5, 60)) + random.normal(
        0, 0.3, (1040, 60)
    )
    y = X[:, :5].sum(axis=1) + random.normal(0, 3, 1040)
    neuron = NeuronRegressor().fit(X[:40], y[:40])
    assert [finding.kind for finding in neuron.findings_] == ["more_columns_than_rows"]
    assert (
        neuron.score(X[40:], y[40:])
        > NeuronRegressor(alpha=1e-9).fit(X[:40], y[:40]).score(X[40:], y[40:]) + 0.2
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e15, 0), (1e3, 1.7e9)])
def test_units_change_no_prediction(factor, offset, line):
    X, y = line
    expected = NeuronRegressor().fit(X, y).predict(X)
    moved = X * [factor, 1, 1] + [offset, 0, 0]
    predicted = NeuronRegressor().fit(moved, y * factor + offset).predict(moved)
    assert_allclose((predicted - offset) / factor, expected, rtol=1e-10)


def test_partial_fit_forgets_no_chunk(line, tmp_path):
    X, y = line
    neuron, whole = NeuronRegressor(), NeuronRegressor().fit(X, y)
    for rows in np.split(np.argsort(X[:, 0]), [1, 3, 100]):
        neuron.partial_fit(X[rows], y[rows]).save(tmp_path / "model")
        neuron = load(tmp_path / "model")
    assert set(column(neuron, "hc3_std_error")) == {None}
    with pytest.raises(NeurofitError, match="the 300 rows"):
        neuron.summary(X[:9], y[:9])
    with pytest.raises(NeurofitError, match="these are others"):
        neuron.summary(X, y[::-1])
    assert set(column(neuron, "hc3_std_error")) == {None}
    neuron.summary(X, y)
    for name in ("coefficient", "std_error", "hc3_std_error"):
        assert_allclose(column(neuron, name), column(whole, name), rtol=1e-9)
