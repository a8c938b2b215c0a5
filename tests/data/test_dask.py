"""The estimators on Dask collections, with Dask's threads."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import DivergenceError, NetworkRegressor, NeurofitError, NeuronRegressor

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
pytestmark = [
    pytest.mark.usefixtures("small_sample", "small_blocks"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def in_parts(table, cuts=(0, 0, 7, 2500, 2500, 5800)):
    parts = [table.iloc[start:stop] for start, stop in zip(cuts, [*cuts[1:], None], strict=True)]
    return dd.from_map(lambda number: parts[number], range(len(parts)), meta=table.iloc[:0])


def split(table):
    return table.drop(columns="y"), table["y"]


def figures(model):
    return (
        pd.DataFrame(model.summary().coefficients)
        .select_dtypes("number")
        .drop(columns=["p_value", "hc3_p_value"], errors="ignore")
    )


@pytest.mark.parametrize("settings", [{}, {"alpha": 0.1}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize(
    "columns", [["a", "b", "y"], ["a", "c", "shop", "day", "y"]], ids=["plain", "mixed"]
)
def test_the_neuron_is_the_one_in_memory(columns, settings, sales):
    table, weights = sales.sort_values("shop")[columns], np.arange(len(sales)) // 1000
    whole = NeuronRegressor(**settings).fit(*split(table), weights)
    model = NeuronRegressor(**settings).fit(*split(in_parts(table)), weights)
    assert model.terms_ == whole.terms_ and list(model.feature_names_in_) == columns[:-1]
    assert_allclose(figures(model), figures(whole), rtol=1e-9)
    assert model.evaluate(*split(in_parts(table))) == pytest.approx(
        whole.evaluate(*split(table)), rel=1e-9
    )


def test_a_hard_problem_keeps_its_digits():
    x = np.linspace(1, 3, 400)
    X, y = np.vander(x, 8)[:, :-1], np.exp(x) + np.cos(40 * x)
    lazy = NeuronRegressor().fit(da.from_array(X, (70, 3)), da.from_array(y, 111))
    assert_allclose(lazy.coef_, NeuronRegressor().fit(X, y).coef_, rtol=1e-9)


def test_predictions_are_lazy(sales):
    model, seen = NeuronRegressor().fit(sales[["a", "shop"]], sales[["y", "b"]]), []
    frame = in_parts(sales).map_partitions(lambda part: seen.append(1) or part, meta=sales[:0])
    predicted, bounds = model.predict(frame), model.predict_interval(frame)
    assert list(predicted.columns) == ["prediction_y", "prediction_b"] and not seen
    assert_array_equal(predicted.compute(), model.predict(sales))
    assert_array_equal(bounds.compute(), model.predict_interval(sales).reshape(-1, 4))
    with pytest.raises(NeurofitError, match="no column 'shop'"):
        model.predict(frame[["a"]])


def test_rows_that_come_out_of_a_shuffle(sales):
    table = sales.assign(y=2 * sales.a, key=np.arange(len(sales)) % 20)
    frame = dd.from_pandas(table, npartitions=4).set_index("key")
    model = NeuronRegressor().fit(frame[["a"]], frame.y)
    assert_allclose(model.coef_, [2])
    both = frame.assign(predicted=model.predict(frame)).compute()
    assert_allclose(both.predicted, both.y, atol=1e-9)
    for X, y in (
        (frame[["a"]].values, frame.y.values),
        (frame[["a"]], frame.y.compute()),
        (frame[["a"]].persist(), frame.y),
    ):
        with pytest.raises(NeurofitError, match="may not line up"):
            NeuronRegressor().fit(X, y)
    kept = frame.persist()
    assert_allclose(NeuronRegressor().fit(kept[["a"]].values, kept.y.compute()).coef_, [2])


def test_the_index_that_dask_saves_is_no_feature(sales, command):
    in_parts(sales).reset_index(drop=True).to_parquet("sales")
    result = command("fit sales -t y --model neuron --no-report --json").json
    assert result["features"] == list(sales.columns[:-1])


def test_predictions_fit_beside_their_rows(sales, line):
    model, frame = NeuronRegressor().fit(*split(sales)), dd.from_pandas(sales, npartitions=4)
    frame["predicted"] = model.predict(frame)
    assert_array_equal(frame.compute()["predicted"], model.predict(sales))
    assert NeuronRegressor().fit(*line).predict(da.from_array(line[0], 80)).chunks == (
        (80, 80, 80, 60),
    )


def test_frames_read_from_files(sales, tmp_path):
    table = sales.assign(
        code=(sales.a > 0).astype(int).astype("category"),
        ticket=[f"t{n}" for n in range(len(sales))],
    )
    dd.from_pandas(table, npartitions=9).to_csv(tmp_path, index=False)
    frame = dd.read_csv(tmp_path / "*", dtype={"code": "category"})
    model, whole = (
        NeuronRegressor().fit(*split(frame[frame.a < 2])),
        NeuronRegressor().fit(*split(table[table.a < 2])),
    )
    assert model.terms_ == whole.terms_
    assert_allclose(model.coef_, whole.coef_, rtol=1e-8)


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ({"loss": "huber", "huber_delta": 0.5}, 1e-4),
        ({"solver": "bgd", "learning_rate": 0.1, "max_iter": 20}, 1e-9),
        ({"solver": "bgd", "learning_rate": 0.1, "max_iter": 20, "shuffle": False}, 1e-9),
        ({"solver": "sgd", "learning_rate": 0.001, "max_iter": 2, "shuffle": False}, 1e-9),
    ],
    ids=["lbfgs", "bgd", "bgd unshuffled", "sgd in order"],
)
def test_stated_solvers_are_run_as_stated(settings, tolerance, sales):
    table = sales.sort_values("y")[["a", "b", "shop", "y"]]
    # The start is the sample's mean, so it is stated too.
    whole, lazy = (
        NeuronRegressor(init="zeros", **settings).fit(*split(one))
        for one in (table, in_parts(table))
    )
    assert_allclose(lazy.predict(table), whole.predict(table), atol=tolerance * 10)


def test_averaging_blocks_side_by_side_learns_as_well(sales, new_sales, monkeypatch):
    settings = {
        "solver": "adam",
        "learning_rate": 0.003,
        "batch_size": 16,
        "early_stopping": True,
        "max_iter": 40,
    }
    whole = NetworkRegressor(**settings).fit(*split(sales))
    monkeypatch.setattr("neurofit.engine.training.block_runner._STEPS_IN_SEQUENCE", 100)
    monkeypatch.setattr("neurofit.engine.training.block_runner._ROUNDS_IN_SEQUENCE", 2)
    lazy = NetworkRegressor(**settings).fit(*split(in_parts(sales.sort_values("y"))))
    errors = [model.evaluate(*split(new_sales))["rmse"] for model in (lazy, whole)]
    assert errors[0] < 1.03 * errors[1]


def test_training_goes_on(sales):
    X, y = split(in_parts(sales))
    plain = {"solver": "adam", "hidden_layer_sizes": 8, "warm_start": True}
    twice = NetworkRegressor(max_iter=2, **plain).fit(X, y).fit(X, y)
    assert_array_equal(
        twice.predict(sales), NetworkRegressor(max_iter=4, **plain).fit(X, y).predict(sales)
    )
    exact = NeuronRegressor().partial_fit(sales[["a", "shop"]], sales.y).partial_fit(X, y)
    assert_allclose(exact.coef_, NeuronRegressor().fit(sales[["a", "shop"]], sales.y).coef_, 1e-9)


def test_explanations_and_validation_take_a_sample(sales, new_sales):
    X, y = split(in_parts(new_sales))
    model = NetworkRegressor(effort="fast", max_iter=5).fit(*split(sales), X_val=X, y_val=y)
    assert model.calibrate(X, y).importance(X, y)[0].columns == ("a",)
    assert np.diff(model.effect(X, "shop").predictions).min() > 0.3


def test_hc3_errors_on_request(sales, monkeypatch):
    whole = NeuronRegressor().fit(*split(sales))
    monkeypatch.setattr("neurofit.fitting.least_squares._MOST_CELLS_FOR_HC3", 0)
    model = NeuronRegressor().fit(*split(in_parts(sales)))
    assert model.summary().coefficients[1]["hc3_std_error"] is None
    model.summary(*split(in_parts(sales)))
    assert_allclose(figures(model), figures(whole), rtol=1e-9)


def test_divergence_is_reported(sales):
    with pytest.raises(DivergenceError, match="works"):
        NeuronRegressor(solver="mbgd", learning_rate=5).fit(*split(in_parts(sales)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda X, y: (X, y.repartition(npartitions=2)), "partition them alike"),
        (lambda X, y: (X, np.ones(5)), "inconsistent numbers"),
        (lambda X, y: (X, y.where(y < 5)), "NaN"),
        (lambda X, y: (X, None), "requires y"),
        (lambda X, y: (X, y, 0 * y), "weights are zero"),
        (lambda X, y: (X[X.a > 99], y[X.a > 99]), "0 sample"),
        (lambda X, y: (X.assign(a=X.a.where(X.a < 3, np.inf)), y), "infinity"),
        (lambda X, y: (X.a, y), "2D"),
        (lambda X, y: (dask.delayed(1), y), "not a table"),
    ],
)
def test_bad_input(arguments, message, sales):
    with pytest.raises(NeurofitError, match=message):
        NeuronRegressor().fit(*arguments(*split(in_parts(sales))))
