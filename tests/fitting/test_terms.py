import numpy as np
import onnxruntime
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, plot, study


@pytest.fixture
def runs(random):
    table = pd.DataFrame({"a": random.uniform(1, 9, 90), "b": random.uniform(1, 3, 90)})
    table["wool"], table["load"] = random.choice(["A", "B"], 90), random.choice(list("HLM"), 90)
    return table, np.exp(random.normal(0, 0.1, 90)) * table.a**1.5 * table.b


@pytest.mark.parametrize(
    ("terms", "formula"),
    [
        (["log(a)"], "np.log(a) + b + wool + load"),
        (["log(a)", "a", "b**2"], "np.log(a) + a + b + I(b**2) + wool + load"),
        (["sqrt(a)", "-a", "1/b", "a/b"], "np.sqrt(a) + b + I(1/b) + I(a/b) + wool + load"),
        (["wool*load", "a * wool"], "a * wool + b + wool * load"),
        (["log(a)*load", "b^(1/3)"], "a + np.log(a):load + b + I(b**(1/3)) + wool + load"),
    ],
)
def test_they_equal_statsmodels_formulas(runs, terms, formula, tmp_path):
    X, y = runs
    NeuronRegressor(terms=terms).fit(X, y).save(tmp_path / "m")
    model, expected = load(tmp_path / "m"), smf.ols(f"y ~ {formula}", X.assign(y=y)).fit()
    assert_allclose(model.predict(X), expected.fittedvalues, 1e-9)
    assert len(model.terms_) == expected.df_model
    assert_allclose(
        model.predict_interval(X, 0.95, "mean"), expected.get_prediction().conf_int(), 1e-8
    )
    odd = X.assign(a=X.a.mask(X.index < 3), wool=X.wool.mask(X.index == 5, "C"))
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(
        session.run(None, {name: odd[name].to_numpy() for name in odd})[0], model.predict(odd), 1e-8
    )
    why = model.explain(odd)
    assert_allclose(why.base + why.contributions.sum(axis=1), model.predict(odd), 1e-9)


def test_names_with_signs_in_them(runs):
    X = runs[0].rename(columns={"a": "flow (m^3/s)", "b": "x*y"})
    model = NeuronRegressor(terms=["log(flow (m^3/s))", "x*y*wool", "`x*y`^2"]).fit(X, runs[1])
    assert model.terms_[-3:] == ["log(flow (m^3/s))", "x*y × [wool = B]", "(x*y)^2"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(aa)", "Did you mean 'a'"),
        ("__import__('os').getcwd()", "A term has a form such as"),
        ("a+b", "A term has a form such as"),
        ("log(wool)", "does not hold numbers"),
        ("a^999", "out of range"),
        ("log(c)", "above 0, but 'c' is -1 on row 4"),
    ],
)
def test_mistakes(runs, term, message):
    X = runs[0].assign(c=np.where(np.arange(90) == 4, -1, 2))
    with pytest.raises(NeurofitError, match=message):
        NeuronRegressor(terms=[term]).fit(X, runs[1])


def test_a_new_value_without_a_logarithm_is_noted(runs):
    model = NeuronRegressor(terms="log(a)", target_transform="log").fit(*runs)
    assert "too low for its logarithm" in model.predict_frame(runs[0][:1].assign(a=0)).notes[0]


def test_a_network_takes_terms_and_the_command_too(runs, command):
    runs[0].assign(y=runs[1]).to_csv("runs.csv", index=False)
    said = command(
        "fit runs.csv -t y --term log(a) --term log(b) --target-transform log",
        "--model neuron --chunk-rows 40",
    )
    assert " × a^1." in said.out and "optimistic" not in said.out
    assert NetworkRegressor(terms=["a*b"], effort="fast").fit(*runs).score(*runs) > 0.9


@pytest.mark.parametrize(
    ("curve", "terms", "transform"),
    [
        (lambda x, noise: 2 * x**1.7 * np.exp(noise / 20), ("log(x)",), "log"),
        (lambda x, noise: 90 * np.exp(-x / 3 + noise / 20), (), "log"),
        (lambda x, noise: 3 * x - 0.3 * x**2 + noise / 4 - 5, ("x^2",), None),
        (lambda x, noise: 8 / x - 3 + noise / 20, ("1/x", "-x"), None),
    ],
)
def test_the_search_finds_a_lab_curve(curve, terms, transform, random):
    X = pd.DataFrame({"x": random.uniform(1, 10, 40)})
    y = curve(X.x, random.normal(size=40))
    model = NeuronRegressor(terms="auto").fit(X, y)
    assert (model.model_.settings.terms, model.model_.settings.target_transform) == (
        terms,
        transform,
    )
    assert "optimistic" in model.summary()
    assert len(plot.fit(model, X, y).collections) == 2
    assert model.partial_fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(("n_rows", "n_columns"), [(12, 1), (30, 3), (300, 2)])
def test_a_straight_line_seldom_gains_a_term(n_rows, n_columns):
    def is_sought(seed):
        random = np.random.default_rng(seed)
        X = random.uniform(1, 10, (n_rows, n_columns))
        y = 5 + 2 * X.sum(axis=1) + random.normal(size=n_rows)
        return NeuronRegressor(terms="auto").fit(X, y).model_.equation.was_sought

    assert np.mean(list(map(is_sought, range(40)))) < 0.1


def test_auto_finds_the_power_law_of_the_trees(shared):
    said = study(shared / "trees.csv", "Volume").to_dict()
    assert said["test"]["mae"] < 2.3
    assert (
        pd.Series(said["equations"])
        .str.fullmatch(r"Volume = \S+ × Girth\^1.98\d* × Height\^1.11\d*")
        .item()
    )


def test_a_sweep_in_even_steps_is_a_curve_and_no_series(random):
    lab = pd.DataFrame({"T (K)": np.arange(288, 361, 3)})
    lab["k"] = 1e9 * np.exp(-8000 / lab["T (K)"]) * random.lognormal(0, 0.03, len(lab))
    (equation,) = study(lab, "k", effort="fast").to_dict()["equations"]
    assert "exp(" in equation


def test_one_outlier_is_no_curve(random):
    x = pd.DataFrame({"x": np.linspace(1, 10, 25)})
    for _ in range(5):
        y = 2 + 3 * x.x + random.normal(0, 0.3, 25) + 30 * (x.x == 10)
        assert NeuronRegressor(terms="auto").fit(x, y).terms_ == ["x"]


def test_terms_that_cancel_are_printed_with_enough_digits(random):
    table = pd.DataFrame({"year": np.arange(1990, 2020)})
    table["y"] = 5 + 0.002 * (table.year - 2002) ** 3 + random.normal(0, 0.1, 30)
    result = study(table, "y", model="neuron", terms=["year^2", "year^3"])
    right = result.to_dict()["equations"][0].split("=")[1].replace(",", "").replace("- ", "+ -")
    numbers = [float(term.split("×")[0]) for term in right.split(" + ")]
    predicted = result.model.predict({"year": 2019})
    assert_allclose(np.polyval(numbers[::-1], 2019), predicted, rtol=1e-3)


@pytest.mark.parametrize("n_rows", [8, 40, 400])
def test_intervals_of_a_power_law_grow_with_the_prediction(n_rows, random):
    x = pd.DataFrame({"x": random.uniform(1, 9, n_rows)})
    y = 3 * x.x**1.5 * random.lognormal(0, 0.2, n_rows)
    law = NeuronRegressor(terms=["log(x)"], target_transform="log").fit(x, y)
    ends = pd.DataFrame({"x": [1.5, 8.5]})
    ratios = law.predict_interval(ends) / law.predict(ends)[:, np.newaxis]
    assert_allclose(ratios, [[0.7, 1.37]] * 2, atol=0.3)


def test_a_time_course_is_tested_over_its_whole_range(random):
    minutes = np.arange(0, 60, 2.0)
    conc = 80 * np.exp(-minutes / 20) * random.lognormal(0, 0.03, 30)
    result = study(pd.DataFrame({"minutes": minutes, "conc": conc}), "conc", effort="fast")
    assert result.to_dict()["measured"]["rows"] == 30
