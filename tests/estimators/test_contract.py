import pickle
from copy import deepcopy
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load

QUICK = {"effort": "fast", "max_iter": 30}
BOTH = pytest.mark.parametrize(
    "model", [NeuronRegressor(), NetworkRegressor(**QUICK)], ids=["neuron", "network"]
)


def expected_failures(estimator):
    if isinstance(estimator, NetworkRegressor) or estimator.solver == "sgd":
        return {
            "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other batches"
        }
    return {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [NeuronRegressor(), NeuronRegressor(solver="sgd", max_iter=200), NetworkRegressor(**QUICK)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_search_and_cross_validation(curve):
    pipeline = make_pipeline(PolynomialFeatures(), NeuronRegressor())
    grid = {"polynomialfeatures__degree": [1, 5], "neuronregressor__alpha": [0, 10]}
    best = GridSearchCV(pipeline, grid, cv=3).fit(*curve).best_params_
    assert best == {"polynomialfeatures__degree": 5, "neuronregressor__alpha": 0}
    assert cross_val_score(NetworkRegressor(effort="fast"), *curve, cv=2).min() > 0.95


@BOTH
def test_every_kind_of_frame_gives_the_same_model(model, homes):
    frame, price = homes
    expected = model.fit(frame, price).predict(frame)
    assert model.score(frame, price) > 0.97
    assert model.feature_names_in_.tolist() == ["size", "town", "age"]
    typed = frame.astype({"town": "category", "age": "Int64"})
    for other in (
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
        typed,
        frame.astype(object),
        frame.to_numpy(),
    ):
        assert_array_equal(model.fit(other, price).predict(other), expected)


@BOTH
def test_columns_are_matched_by_name(model, homes):
    frame, price = homes
    expected = model.fit(frame, price).predict(frame)
    shuffled = (
        frame[["age", "town", "size"]]
        .assign(extra=[[1]] * len(frame))
        .rename(columns={"size": " SIZE "})
    )
    assert_array_equal(model.predict(shuffled.assign(town=frame.town.str.upper())), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame[5:6]), expected[5:6])
    with pytest.raises(NeurofitError, match="needs the column 'town'"):
        model.predict(frame.drop(columns="town"))
    with pytest.raises(NeurofitError, match="'size' held numbers in training"):
        model.predict(frame.assign(size=frame.town))


def test_an_unseen_label_gets_the_average_effect(homes):
    frame, price = homes
    neuron = NeuronRegressor().fit(frame, price)
    assert neuron.predict(frame.assign(town="Derry")).mean() == pytest.approx(price.mean())


def test_scales_come_from_training_rows_only(line):
    X, y = line
    settings = {"solver": "bgd", "max_iter": 200}
    validated = NeuronRegressor(**settings).fit(X, y, X_val=X * 1e3, y_val=y * 1e3)
    assert_array_equal(validated.coef_, NeuronRegressor(**settings).fit(X, y).coef_)


def test_dates_give_trend_and_weekday():
    days = [date(2020, 1, 1) + timedelta(n) for n in range(200)]
    y = np.array([0.5 * n + 20 * (day.weekday() == 5) for n, day in enumerate(days)])
    neuron = NeuronRegressor().fit(pl.DataFrame({"day": days[:150]}), y[:150])
    for later in (
        pd.to_datetime(days[150:]),
        [day.strftime("%d %b %Y") for day in days[150:]],
        days[150:],
    ):
        assert_allclose(neuron.predict(pd.DataFrame({"day": later})), y[150:], atol=1e-8)


def test_a_frames_id_is_left_out_but_an_arrays_is_not(random):
    frame = pd.DataFrame({"Id": np.arange(100), "x": random.normal(size=100)})
    y = np.sort(random.normal(size=100))
    neuron = NeuronRegressor().fit(frame, y)
    assert (neuron.terms_, neuron.coef_[0]) == (["Id", "x"], 0)
    assert [finding.columns for finding in neuron.findings_] == [("Id",)]
    assert_array_equal(neuron.predict(frame[["x"]]), neuron.predict(frame))
    assert NeuronRegressor().fit(frame.to_numpy(), y).coef_[0] > 0
    assert NeuronRegressor().fit(frame[["Id"]], y).coef_[0] > 0


@BOTH
def test_several_targets(model, homes):
    frame, price = homes
    targets = pd.DataFrame({"price": price, "tiny": frame["size"] * 1e-6})
    assert model.fit(frame, targets).predict(frame).shape == (300, 2)
    assert model.predict_interval(frame).shape == (300, 2, 2)
    assert model.score(frame, targets[["tiny", "price"]]) > 0.97


@BOTH
def test_a_constant_target_is_predicted_exactly(model, line):
    assert set(model.fit(line[0], np.full(300, 0.1)).predict(line[0] * 2)) == {0.1}
    assert "constant_target" in [finding.kind for finding in model.findings_]


@BOTH
def test_a_column_that_never_varied_moves_nothing(model, line):
    X, y = line
    model.fit(np.column_stack([X, np.full(300, 3.0)]), y)
    assert_array_equal(
        *(model.predict(np.column_stack([X, np.full(300, value)])) for value in (3.0, 900.0))
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "newton"}, "'sgd', 'bgd', 'mbgd', 'adam', 'lbfgs', 'exact'"),
        ({"activation": "gelu"}, "'linear', 'relu', 'sigmoid', 'tanh'"),
        ({"activation": "step"}, "no derivative"),
        ({"solver": "exact", "loss": "huber"}, "exact"),
        ({"learning_rate": -1}, "above 0"),
        ({"max_iter": 2.5}, "whole number"),
        ({"batch_size": 4, "n_batches": 4}, "not both"),
        ({"quantile": 0.9}, "needs the loss 'quantile'"),
        ({"solver": "bgd", "init": [1, 2]}, "shapes"),
        ({"solver": "bgd", "random_state": "seven"}, "random_state"),
    ],
)
@pytest.mark.parametrize("kind", [NeuronRegressor, NetworkRegressor])
def test_wrong_settings_are_named(kind, settings, message, line):
    with pytest.raises(NeurofitError, match=message):
        kind(**settings).fit(*line)


@BOTH
def test_infinity_and_missing_targets_are_refused(model, line):
    X, y = line
    broken = np.where(np.arange(3) == 1, np.inf, X)
    with pytest.raises(NeurofitError, match="'x1' contains infinity"):
        model.fit(broken, y)
    with pytest.raises(NeurofitError, match="'x1' contains infinity"):
        model.fit(X, y).predict(broken)
    with pytest.raises(NeurofitError, match="1 row, first at position 4"):
        model.fit(X, np.where(np.arange(300) == 4, np.nan, y))


def test_names_and_categories_that_are_not_text(line):
    frame = pd.DataFrame(line[0], columns=["a", "b", 2020])
    assert NeuronRegressor().fit(frame, line[1]).score(frame[[2020, "b", "a"]], line[1]) > 0.95
    codes = pd.DataFrame({"g": pd.Categorical([10**17 + 1, 10**17 + 2] * 150)})
    assert NeuronRegressor().fit(codes, line[1]).terms_ == ["g = 100000000000000002"]


def test_feature_names_can_be_cleared_as_shap_does(homes):
    model = NeuronRegressor().fit(*homes)
    copy = deepcopy(model)
    copy.feature_names_in_ = None
    assert_array_equal(copy.predict(homes[0].to_numpy()), model.predict(homes[0]))
    assert not hasattr(model.fit(homes[0].to_numpy(), homes[1]), "feature_names_in_")


def test_feature_selection_with_gaps(random):
    from sklearn.feature_selection import RFE, SelectFromModel

    X = random.normal(size=(200, 4))
    y = X @ [0, 3, 0, 2]
    X[::9, 0], y[::9] = np.nan, y[::9] + 5
    for selector in (
        RFE(NeuronRegressor(), n_features_to_select=2),
        SelectFromModel(NeuronRegressor()),
    ):
        assert selector.fit(X, y).get_support().tolist() == [False, True, False, True]
    assert NeuronRegressor().fit(X, y).missing_coef_ == pytest.approx({"x0": 5})


@pytest.mark.parametrize("trained", [[0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize("given", [[0, 1, 2], [1, 2, 0]])
def test_whole_numbers_are_names_too(trained, given, line, tmp_path):
    frame = pd.DataFrame(line[0])
    NeuronRegressor().fit(frame[trained], line[1]).save(tmp_path / "model")
    assert load(tmp_path / "model").score(frame[given], line[1]) > 0.95


def test_set_params_changes_the_threads_that_predict(line, monkeypatch):
    asked = []
    model = NeuronRegressor().fit(*line)
    monkeypatch.setattr(
        "neurofit.model.model.for_each", lambda *arguments: asked.append(arguments[-1])
    )
    model.set_params(n_jobs=1).predict(line[0])
    assert asked == [1]


def test_a_column_that_was_constant_still_counts_in_later_chunks(homes):
    frame, price = homes[0][["size"]].assign(month=np.arange(300) // 100), homes[1]
    neuron = NeuronRegressor().fit(frame[:100], price[:100]).partial_fit(frame[100:], price[100:])
    assert_allclose(neuron.coef_, NeuronRegressor().fit(frame, price).coef_)


def test_predict_frame_gives_notes_in_the_callers_kind_of_frame(homes):
    model = NeuronRegressor().fit(*homes)
    new = pd.DataFrame({"size": [90, 9000], "town": ["Ayr", "Derry"], "age": 5}, index=["a", "b"])
    result = model.predict_frame(new, 0.8)
    assert result.index.tolist() == ["a", "b"]
    assert result.notes.tolist() == [
        "",
        "size far outside the training range; unseen category in town",
    ]
    assert_array_equal(result.prediction, model.predict(new))
    assert_array_equal(result[["lower", "upper"]], model.predict_interval(new, 0.8))
    assert model.predict_frame(pl.from_pandas(new), 0.8).equals(pl.from_pandas(result))
    assert isinstance(model.predict_frame(pa.Table.from_pandas(new)), pa.Table)


def test_a_numbered_column_that_is_absent_is_not_made_up_by_position(line):
    frame = pd.DataFrame(line[0])
    with pytest.raises(NeurofitError, match="columns numbered 0"):
        NeuronRegressor().fit(frame[[0, 1]], line[1]).predict(frame[[1, 2]])
