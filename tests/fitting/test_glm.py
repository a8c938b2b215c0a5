"""Counts, claims and probabilities, against statsmodels."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, mean_tweedie_deviance, roc_auc_score

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, plot, study

FAMILIES = {
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
    "log_loss": sm.families.Binomial(),
    "squared_error": sm.families.Gaussian(),
}
LINKED = list(FAMILIES)[:4]


@pytest.fixture(scope="module")
def policies():
    random, n = np.random.default_rng(0), 1500
    table = pd.DataFrame({"age": random.uniform(18, 80, n), "fuel": random.choice(list("abc"), n)})
    table["years"], table["fleet"] = random.uniform(0.1, 1, n), random.integers(40, size=n)
    rate = np.exp(
        1 - table.age / 40 + 0.5 * (table.fuel == "b") + random.normal(0, 0.2, 40)[table.fleet]
    )
    table["poisson"] = random.poisson(rate * table.years)
    table["gamma"] = random.gamma(2, 400 * rate * table.years)
    table["tweedie"] = random.gamma(2 * table.poisson, 400)
    return table.assign(log_loss=(table.poisson > 0) * 1.0, squared_error=table.gamma)


def ours(table, loss, **more):
    has_exposure = loss in LINKED[:3]
    X = table[["age", "fuel", "years"][: 2 + has_exposure]]
    return NeuronRegressor(loss=loss, exposure="years" if has_exposure else None, **more), X


def theirs(table, loss, weights=None, **how):
    design = np.c_[np.ones(len(table)), table.age, table.fuel == "b", table.fuel == "c"]
    exposure = table.years if loss in LINKED[:3] else None
    model = sm.GLM(table[loss], design, FAMILIES[loss], exposure=exposure, var_weights=weights)
    return model.fit(tol=1e-13, tol_criterion="params", **how)


def column(model, key):
    return [term[key] for term in model.summary().coefficients]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", LINKED)
def test_coefficients_errors_and_bands(policies, loss, is_weighted, tmp_path):
    weights = 1.0 + policies.fleet % 3 if is_weighted else None
    model, X = ours(policies, loss)
    model.fit(X, policies[loss], weights).save(tmp_path / "m")
    model, expected = load(tmp_path / "m"), theirs(policies, loss, weights)
    assert_allclose(column(model, "coefficient"), expected.params, 1e-7)
    assert_allclose(
        column(model, "odds_ratio" if loss == "log_loss" else "rate_ratio"),
        np.exp(expected.params),
        1e-7,
    )
    assert_allclose(column(model, "std_error"), expected.bse, 1e-6)
    assert_allclose(column(model, "p_value"), expected.pvalues, 1e-3)
    assert_allclose(
        column(model, "robust_std_error"), theirs(policies, loss, weights, cov_type="HC0").bse, 1e-6
    )
    assert_allclose(model.predict(X), expected.fittedvalues, 1e-7)
    band = expected.get_prediction(expected.model.exog, exposure=X.get("years"))
    assert_allclose(
        model.predict_interval(X, 0.8, kind="mean"),
        band.conf_int(alpha=0.2),
        1e-6,
    )
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(
        session.run(None, {name: X[name].to_numpy() for name in X})[0], model.predict(X), 1e-6
    )


@pytest.mark.parametrize("loss", FAMILIES)
def test_groups_give_cluster_robust_errors(policies, loss):
    model, X = ours(policies, loss)
    model.fit(X, policies[loss], groups=policies.fleet)
    expected = theirs(policies, loss, cov_type="cluster", cov_kwds={"groups": policies.fleet})
    assert_allclose(column(model, "std_error"), expected.bse, 1e-6)
    assert "cluster-robust, over 40 groups" in model.summary()


def test_the_command_in_parts_equals_memory(policies, command, monkeypatch):
    monkeypatch.setattr("neurofit.data.scan.MOST_SAMPLE_ROWS", 500)
    policies.to_csv("p.csv", index=False)
    options = "-t tweedie --features age,fuel --exposure years --loss tweedie --group fleet --json"
    said = command("fit p.csv --model neuron --chunk-rows 400", options).json
    expected = theirs(policies, "tweedie", cov_type="cluster", cov_kwds={"groups": policies.fleet})
    assert_allclose([term["std_error"] for term in said["coefficients"]], expected.bse, 1e-6)
    assert 0 < said["test"]["deviance_explained"] < 1 and "years × exp(" in said["equations"][0]
    judged = command("evaluate p.neurofit p.csv --json").json
    assert judged["deviance"] == pytest.approx(
        mean_tweedie_deviance(policies.tweedie, expected.fittedvalues, power=1.5)
    )
    assert judged["expected_total"] == pytest.approx(expected.fittedvalues.sum())


def test_a_large_fit_starts_from_a_sample_and_ends_the_same(policies, monkeypatch):
    monkeypatch.setattr("neurofit.fitting.glm._WARM_UP_ROWS", 300)
    model, X = ours(policies, "poisson")
    assert_allclose(
        column(model.fit(X, policies.poisson), "std_error"), theirs(policies, "poisson").bse, 1e-6
    )


@pytest.mark.parametrize("loss", LINKED)
def test_newton_and_lbfgs_minimise_one_penalised_loss(policies, loss):
    fits = [ours(policies, loss, alpha=0.1, solver=solver) for solver in ("exact", "lbfgs")]
    assert_allclose(*(model.fit(X, policies[loss]).coef_ for model, X in fits), 1e-4)


@pytest.mark.parametrize("loss", LINKED[:3])
def test_a_network_keeps_the_total_and_scales_with_exposure(policies, loss):
    X = policies[["age", "fuel", "years"]]
    model = NetworkRegressor(loss=loss, exposure="years", effort="fast").fit(X, policies[loss])
    assert model.predict(X).sum() == pytest.approx(policies[loss].sum(), rel=1e-4)
    assert_allclose(model.predict(X.assign(years=3 * X.years)), 3 * model.predict(X))
    assert model.evaluate(X, policies[loss])["deviance_explained"] > 0.08
    lower, upper = model.predict_interval(X).T
    assert policies[loss].between(lower, upper).mean() > 0.87
    assert len(plot.lift(model, X, policies[loss]).get_xticks()) == 10


@pytest.mark.parametrize(
    ("loss", "name", "value", "message"),
    [
        ("gamma", "gamma", 0, "above 0, but 'gamma' is 0 on line 9"),
        ("tweedie", "tweedie", -1, "'tweedie' is -1 on line 9"),
        ("log_loss", "log_loss", 2, "from 0 to 1, but 'log_loss' is 2 on line 9"),
        ("poisson", "years", np.nan, "exposure must be above 0, but 'years' is blank on line 9"),
    ],
)
@pytest.mark.parametrize("streaming", ["--no-stream", "--chunk-rows=5"])
def test_a_value_outside_the_domain_is_named(
    policies, command, loss, name, value, message, streaming
):
    table = policies[:20].copy()
    table.loc[[7, 15], name] = value
    table.to_csv("p.csv", index=False)
    exposure = [] if loss == "log_loss" else ["--exposure=years"]
    assert (
        message
        in command(f"fit p.csv -t {loss} --loss {loss} --features age", streaming, *exposure).err
    )


@pytest.mark.parametrize("labels", [(0, 1), ("No", "Yes"), ("FALSE", "TRUE"), ("nein", "ja")])
@pytest.mark.parametrize("streaming", ["--no-stream", "--chunk-rows=200"])
def test_two_values_give_a_probability(policies, command, labels, streaming):
    table = policies.sort_values("log_loss").reset_index()
    claimed = table[["age", "fuel"]].assign(claimed=np.array(labels)[table.log_loss.astype(int)])
    claimed.to_csv("p.csv", index=False)
    said = command("fit p.csv -t claimed --model neuron --no-report --json", streaming).json
    assert said["loss"] == "log_loss" and "two values" in said["assumed"][-1]
    answer = command("predict p.neurofit p.csv").table
    assert list(answer)[3:] == ["prediction", "notes"]
    assert_allclose(answer.prediction, theirs(table, "log_loss").fittedvalues, 1e-6)
    for figures in (
        command("evaluate p.neurofit p.csv --json").json,
        load("p.neurofit").evaluate(table, pd.read_csv("p.csv").claimed),
    ):
        assert figures["auc"] == pytest.approx(
            roc_auc_score(table.log_loss, answer.prediction), 1e-4
        )
        assert figures["log_loss"] == pytest.approx(log_loss(table.log_loss, answer.prediction))


def test_the_study_of_a_probability(policies):
    table = policies[["age", "fuel", "log_loss"]][:500]
    result = study(table, "log_loss", effort="fast")
    assert "AUC" in repr(result) and "interval" not in repr(result)
    assert "Calibration" in result._repr_html_()
    with pytest.raises(NeurofitError, match="no prediction interval"):
        result.model.predict_interval(table)
    assert (
        study(table, "log_loss", loss="squared_error", model="neuron").model.loss == "squared_error"
    )
    with pytest.raises(NeurofitError, match="have two values"):
        study(table, "fuel")


@pytest.mark.parametrize("loss", ["poisson", "log_loss"])
def test_separation_is_named_and_held_back(policies, loss):
    model, X = ours(policies, loss)
    with pytest.warns(UserWarning, match="separation: .* by 'fuel = c',"):
        model.fit(X, policies[loss] * (X.fuel != "c"))
    assert -12 < model.coef_[2] < -4
    assert [error is None for error in column(model, "std_error")] == [False, False, False, True]


def test_a_sure_and_wrong_sigmoid_still_learns():
    X, y = [[-1.0], [1.0]] * 20, [0, 1] * 20
    model = NeuronRegressor(
        loss="log_loss", solver="bgd", learning_rate=9, max_iter=60, init=[-100.0]
    )
    assert (model.set_params(alpha=1e-3).fit(X, y).predict(X).round() == y).all()


@pytest.mark.parametrize("loss", ["squared_error", "tweedie"])
def test_the_quick_way_with_labels_gives_the_same(policies, loss, monkeypatch):
    labels = policies.fleet.astype(str).radd("f").mask(policies.fleet == 3)
    X = pd.DataFrame(
        {"make": labels, "age": policies.age.mask(policies.age > 78), "fuel": policies.fuel}
    )
    plain = NeuronRegressor(loss=loss).fit(X, policies[loss], policies.years)
    monkeypatch.setattr("neurofit.fitting.designs._FEWEST_ROWS", 1)
    twice = pd.concat([X, X]), np.tile(policies[loss], 2), np.tile(policies.years, 2)
    assert_allclose(NeuronRegressor(loss=loss).fit(*twice).coef_, plain.coef_, 1e-7)


@pytest.mark.parametrize("n_rows", [100, 1000])
def test_separation_by_a_number_is_named(n_rows, random):
    X = pd.DataFrame({"age": random.uniform(20, 70, n_rows)})
    with pytest.warns(UserWarning, match="marked off by 'age'"):
        NeuronRegressor(loss="log_loss").fit(X, X.age > 45)


def test_separation_by_the_first_label_names_that_label(random):
    X = pd.DataFrame({"region": np.repeat(list("abc"), [12, 200, 200])})
    with pytest.warns(UserWarning, match="marked off by 'region = a',"):
        NeuronRegressor(loss="poisson").fit(X, random.poisson(X.region != "a"))


def test_a_few_more_rows_move_a_solved_model_little(random):
    X = pd.DataFrame({"region": random.choice(list("abc"), 1500), "x": random.normal(size=1500)})
    y = random.poisson(0.4, 1500)
    model = NeuronRegressor(loss="poisson").fit(X, y)
    assert_allclose(model.predict(X), model.partial_fit(X[:5], y[:5]).predict(X), rtol=0.02)


def test_a_blank_exposure_is_not_filled_in_silently():
    model = NeuronRegressor(loss="poisson", exposure="years")
    model.fit(pd.DataFrame({"years": [1, 2, 3, 2] * 5, "x": range(20)}), [1, 2, 2, 3] * 5)
    with pytest.warns(UserWarning, match="exposure 'years' is blank"):
        model.predict({"years": None, "x": 3})
