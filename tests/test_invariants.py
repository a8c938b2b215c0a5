"""What holds for every estimator and solver, on any table."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load
from neurofit.errors import DivergenceError

SOLVERS = ("sgd", "bgd", "mbgd", "adam", "lbfgs")
MODELS = {
    "exact neuron": NeuronRegressor(),
    **{f"{solver} neuron": NeuronRegressor(solver=solver, max_iter=3) for solver in SOLVERS},
    **{
        f"{solver} network": NetworkRegressor(solver=solver, max_iter=3, hidden_layer_sizes=(9, 3))
        for solver in SOLVERS
    },
    "default network": NetworkRegressor(max_iter=2, n_members=6),
}
pytestmark = [
    pytest.mark.parametrize("model", MODELS.values(), ids=MODELS),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
few = settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])

options = st.fixed_dictionaries(
    {},
    optional={
        "loss": st.sampled_from(["absolute_error", "huber", "poisson"]),
        "activation": st.sampled_from(["relu", "tanh", "sigmoid", "silu"]),
        "scale": st.sampled_from(["minmax", None]),
        "fit_intercept": st.just(False),
        "alpha": st.just(0.1),
        "early_stopping": st.just(True),
    },
).filter(lambda chosen: not (chosen.get("loss") == "poisson" and "activation" in chosen))


@st.composite
def tables(draw):
    """A frame with some of each kind of column, with its targets and its weights."""
    random, n = (
        np.random.default_rng(draw(st.integers(0, 999))),
        draw(st.sampled_from([2, 17, 150])),
    )
    x = random.normal(size=n)
    columns = {
        "x": x,
        "large": 1e9 + 1e3 * random.normal(size=n),
        "gaps": np.where(random.random(n) < 0.3, np.nan, x**2),
        "flag": x > 0,
        "few": random.choice(["a", "b", None], n),
        "many": [f"kind {number}" for number in random.integers(12, size=n)],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=n), "D"),
    }
    names = draw(st.lists(st.sampled_from(list(columns)[1:]), unique=True))
    y = np.abs(x[:, np.newaxis] + random.normal(size=(n, draw(st.integers(1, 2))))).squeeze()
    return (
        pd.DataFrame(columns)[["x", *names]],
        y,
        draw(st.sampled_from([None, random.random(n) + 0.1])),
    )


@few
@given(tables(), options, st.randoms(use_true_random=False))
def test_predictions_depend_on_the_row_alone(model, tmp_path, table, options, random):
    X, y, weights = table
    X_before, y_before, weights_before = deepcopy(table)
    try:
        model = clone(model).set_params(**options).fit(X, y, weights)
    except DivergenceError:
        assert options.get("scale", "auto") is None and "large" in X  # the one refusal that is due
        return
    model.save(tmp_path / "before")
    predicted = model.predict(X)
    assert np.isfinite(predicted).all()

    assert_array_equal(model.predict(X[random.sample(list(X), X.shape[1])]), predicted)
    order, cut = random.sample(range(len(X)), len(X)), random.randrange(1, len(X))
    for rows in (order[:cut], order[cut:], order[:1]):
        assert_allclose(model.predict(X.iloc[rows]), predicted[rows], rtol=1e-12, atol=1e-12)
    assert_array_equal(model.predict(X), predicted)
    assert_array_equal(load(tmp_path / "before").predict(X), predicted)

    pd.testing.assert_frame_equal(X, X_before)
    assert_array_equal(y, y_before)
    assert_array_equal(weights, weights_before)


@few
@given(st.sampled_from(["f4", "f8", "i2", ">f8"]), st.sampled_from("CF"), options)
def test_arrays_are_never_written_to(model, line, dtype, order, options):
    given = np.array(line[0], dtype, order=order), np.abs(line[1]), np.linspace(0, 1, 300)
    before = deepcopy(given)
    model = clone(model).set_params(**options).fit(*given).partial_fit(*given)
    model.calibrate(*given[:2]).predict_interval(given[0])
    model.importance(*given[:2])
    for array, copy in zip(given, before, strict=True):
        assert_array_equal(array, copy)


numbers = (
    st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e99, 1e99) | st.floats(-3, 3)
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=25)
@given(st.data(), st.integers(1, 12), st.integers(1, 3), options)
def test_finite_input_gives_finite_predictions_or_a_clear_error(
    model, data, n_rows, width, options
):
    X, new = (data.draw(arrays(float, (n, width), elements=numbers)) for n in (n_rows, 2))
    y = data.draw(arrays(float, n_rows, elements=numbers))
    try:
        model = clone(model).set_params(**options).fit(X, y)
        assert np.isfinite(model.predict(X)).all()
        assert not np.isnan(model.calibrate(X, y).predict_interval(X, 0.5)).any()
        assert np.isfinite(model.predict(new)).all()
    except NeurofitError as error:
        assert len(str(error)) > 20
