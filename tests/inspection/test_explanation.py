import pickle
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, plot


def exact_shapley(predict, row, background):
    n = len(row)
    sets = np.array(list(product([False, True], repeat=n)))[:, ::-1]
    worth = (
        predict(np.where(sets[:, None], row, background).reshape(-1, n)).reshape(2**n, -1).mean(1)
    )
    weights = np.array([1 / n / comb(n - 1, min(size, n - 1)) for size in sets.sum(axis=1)])
    gains = (worth[np.arange(2**n) | 1 << j] - worth for j in range(n))
    return np.array([weights @ gain for gain in gains])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_is_near_the_exact_values_over_the_real_rows(random, tmp_path):
    X = random.normal(size=(600, 8)) + random.normal(size=(600, 1)) / 2
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + np.tanh(X[:, 3] + X[:, 4]) * X[:, 5] + X[:, 6]
    NetworkRegressor(solver="adam", hidden_layer_sizes=24, max_iter=150, learning_rate=0.01).fit(
        X, y
    ).save(tmp_path / "m")
    model = load(tmp_path / "m")
    own = model.explain(X[:6]).contributions.to_numpy()
    exact = [exact_shapley(model.predict, row, X) for row in X[:6]]
    assert np.sqrt(np.mean((own - exact) ** 2)) < 0.05 * model.predict(X).std()
    assert not np.isin(model.model_.training_summary().background, X).any()


def test_a_linear_neuron_is_exact(homes):
    X, y = homes
    model = NeuronRegressor().fit(X, y)
    found = model.explain(X[5:])
    assert found.base == pytest.approx(y.mean())
    assert_allclose(
        found.contributions["size"], model.coef_[0] * (X["size"] - X["size"].mean())[5:]
    )
    assert found.contributions.index.equals(X.index[5:])


MODELS = [
    NeuronRegressor(),
    NeuronRegressor(alpha="tuned"),
    NeuronRegressor(loss="poisson"),
    NetworkRegressor(effort="fast", time=None),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_they_add_up_on_any_columns_whatever_the_batch(model, sales, random):
    X, words = sales[:500].drop(columns="y"), random.choice(["good", "poor"], 500)
    X["remark"] = [
        f"a {word} one, {random.integers(9999)} {'xyz'[k % 3]}" for k, word in enumerate(words)
    ]
    X["id"] = np.arange(500)
    model.fit(X, sales.y[:500] + 20 + 3 * (words == "good"))
    rows = X[:12].assign(shop=["new", None, *X.shop[2:12]])
    found = model.explain(rows)
    parts = found.contributions
    assert list(parts) == list(X)
    assert_allclose(found.base + parts.sum(axis=1), model.predict(rows), rtol=1e-9)
    assert_array_equal(np.sign(parts.remark), np.where(words[:12] == "good", 1, -1))
    assert not parts.id.any()
    assert_allclose(model.explain(rows[7:8]).contributions, parts[7:8], atol=1e-12)


def test_several_targets_in_python_and_the_command(homes, command):
    X, y = homes
    model = NeuronRegressor(loss="poisson").fit(X, pd.DataFrame({"a": y, "b": X["size"]}))
    model.save("m")
    X[:9].to_csv("new.csv", index=False)
    table, found = command("predict m new.csv --explain").table, model.explain(X[:9])
    for name in "ab":
        own = table[[f"from_{column}_{name}" for column in X]]
        assert_allclose(table[f"base_{name}"] + own.sum(axis=1), table[f"prediction_{name}"], 1e-6)
        assert_allclose(own, found.contributions[name], 1e-8)
    assert model.explain(X[:1], target="b").base == found.base["b"]


def test_the_waterfall_ends_at_the_prediction(homes):
    X, y = homes
    model = NeuronRegressor().fit(X, y)
    for ax in (plot.explanation(model, X, row=3), plot.explanation(model.explain(X), row=3)):
        assert ax.lines[0].get_xdata()[-1] == pytest.approx(model.predict(X)[3])
        assert f"town = {X.town[3]}" in [label.get_text() for label in ax.get_yticklabels()]
    with pytest.raises(NeurofitError, match="no row at position 300"):
        plot.explanation(model, X, row=300)


def test_the_summary_is_of_the_rows_as_they_were_and_no_pickle_holds_them(random):
    X = random.normal(size=(200, 3))
    y, first = np.abs(X).sum(axis=1), X[:1].copy()
    model = NetworkRegressor(effort="fast").fit(X, y)
    expected = pickle.loads(pickle.dumps(NetworkRegressor(effort="fast").fit(X, y)))
    X += 100
    assert model.explain(first).base == expected.explain(first).base
    assert first.tobytes() not in pickle.dumps(model)
