import pydoc
import re
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurofit
from neurofit import NeurofitError, NeuronRegressor, load, read_table, study
from neurofit.cli.app import app
from neurofit.options import declared_options
from neurofit.workflow.options import SECTIONS

QUICK = {"effort": "fast", "max_iter": 4}


@pytest.fixture
def table(homes, random):
    """With an id, a constant, a copy and a date beside the useful columns."""
    frame, price = homes
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=300), "D")
    return frame.assign(Id=range(300), country="UK", area=frame["size"], sold=sold, price=price)


def without_source(page):
    """Less what must differ: the table's name, how rows are pointed to, and the call."""
    page = re.sub(
        r'<p class="quiet">.*?\. Learned|<td>(line|row) \d+|<li>Read as dates.*', "", page
    )
    return re.sub(r"<ul>.*?</ul>|data:image/svg[^\"]*|\s", "", page.split("To repeat this run")[0])


@pytest.mark.parametrize("kind", ["neuron", "network"])
def test_a_file_and_each_kind_of_frame_give_one_answer(kind, table, command):
    table.to_csv("homes.csv", index=False)
    settings, flags = (
        (QUICK, "--effort fast --epochs 4") if kind == "network" else ({}, "--no-stream")
    )
    printed = command(
        f"fit homes.csv -t price --json --no-report --seed 3 --model {kind} {flags}"
    ).json
    expected = load(printed.pop("model_file")).predict_interval(table)
    for source in ("homes.csv", table, pl.from_pandas(table)):
        result = study(source, target="price", model=kind, seed=3, **settings)
        assert result.to_dict() == printed
        assert_array_equal(result.model.predict_interval(table), expected)

    estimator = type(result.model)(random_state=3, **settings).fit(
        table.drop(columns="price"), table.price
    )
    assert_allclose(estimator.predict_interval(table), expected, rtol=1e-9)
    assert estimator.findings_ == result.findings
    assert [one.kind for one in result.findings] == [
        "id_column",
        "duplicate_column",
        "constant_column",
    ]


def test_the_report_is_the_commands_and_shows_in_a_notebook(table, command):
    table = table.rename(columns={"town": "<b>town</b>"})
    table.to_csv("homes.csv", index=False)
    command("fit homes.csv -t price --model neuron")
    result = study(table, "price", model="neuron")
    result.report("page.html")
    page = Path("page.html").read_text()
    assert without_source(page) == without_source(Path("homes.html").read_text())
    assert "neurofit.study(frame, target=&#39;price&#39;, model=&#39;neuron&#39;)" in page
    assert (
        result._repr_html_() in page
        and "<b>town" not in page
        and "<body" not in result._repr_html_()
    )
    assert "typical error" in repr(result) and "! Left out 'Id'" in repr(result)


def test_house_prices_give_the_same_answer_from_a_frame(shared, command):
    path = shared / "house_prices_train.csv"
    options = "-t SalePrice --json --no-report --effort fast --epochs 2 --test-size 0.2"
    printed = command("fit", path, options).json
    frame = pd.read_csv(path, keep_default_na=False, na_values="NA")
    result = study(frame, "SalePrice", effort="fast", epochs=2, test_size=0.2).to_dict()
    assert (result["test"], result["candidates"]) == (
        printed["test"],
        printed["candidates"],
    )


def test_a_dask_frame(table):
    lazy = study(dd.from_pandas(table, npartitions=3), "price", model="neuron")
    assert_allclose(
        lazy.model.predict(table), study(table, "price", model="neuron").model.predict(table)
    )


def test_test_and_validation_tables_may_be_frames(table):
    parts = {"test": table[200:250], "validation": pl.from_pandas(table[250:])}
    result = study(table[:200], "price", model="network", **QUICK, **parts)
    evaluation = result.model.evaluate(table[200:250], table.price[200:250])
    assert result.to_dict()["test"] == pytest.approx(dict(evaluation), rel=1e-12)
    assert len(result.model.history_["validation_mse"]) == 5


def test_a_column_that_is_dropped_may_hold_anything(table):
    odd = table.assign(tags=[[1]] * 300)
    assert "tags" not in study(odd, "price", model="neuron", drop="tags").to_dict()["features"]
    with pytest.raises(NeurofitError, match="'tags' holds List"):
        study(odd, "price", model="neuron")


def test_without_an_intercept_a_constant_column_stays(line):
    frame = pd.DataFrame(line[0], columns=list("abc")).assign(one=1, y=line[1])
    result = study(frame, "y", model="neuron", fit_intercept=False)
    assert result.model.coef_[-1] == pytest.approx(NeuronRegressor().fit(*line).intercept_)


def test_ctrl_c_is_raised_with_the_model_so_far(table):
    def interrupt(epoch):
        if epoch.epoch == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        study(table, "price", callback=interrupt, **QUICK)
    assert raised.value.result.model.score(table, table.price) > 0.9
    assert "interrupted" in [one.kind for one in raised.value.result.findings]


def test_the_time_limit_is_shared_among_the_fits(table):
    result = study(table, "price", model="network", effort="best", max_iter=10**6, time_limit=1.5)
    assert "time_limit" in [one.kind for one in result.findings]
    assert result.to_dict()["test"] and len(result.model.networks_) == 8 * 16


def test_a_setting_is_ignored_only_if_no_candidate_uses_it(table):
    frame = table[["size", "town", "price"]]
    assert study(frame, "price", **QUICK).findings == []
    with pytest.warns(UserWarning, match="no use for") as warned:
        study(frame, "price", model="neuron", **QUICK)
    assert len(warned) == 2


def test_the_baseline_and_the_metric_are_the_losss_own(table):
    result = study(table, "price", model="neuron", loss="quantile", quantile=0.9)
    assert "always the 0.9 quantile" in result.to_dict()["candidates"] and "pinball loss" in repr(
        result
    )
    misses = table.price - result.model.predict(table)
    in_sample = np.maximum(0.9 * misses, -0.1 * misses).mean()
    assert in_sample < result.to_dict()["test_by_target"]["price"]["metric"] < 1.2 * in_sample


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": ()}, "with target='NAME'"),
        ({"taget": "price"}, "Did you mean 'target'"),
        ({"test_size": 20}, "^test_size is a share"),
        ({"model": "neuron", "hidden": 3}, "model='network'"),
        ({"time": "town"}, "^time needs dates"),
        ({"sheet": "Sales"}, "for files"),
        ({"seed": 1, "random_state": 2}, "only one"),
        ({"group": np.arange(300)}, "name of a column"),
    ],
)
def test_mistakes_are_named_in_pythons_words(options, message, table):
    with pytest.raises(NeurofitError, match=message):
        study(table, **{"target": "price"} | options)


def test_each_front_names_its_own_remedy(command):
    frame = pd.DataFrame({"day": ["01/02/2024", "03/04/2024", "05/06/2024"], "y": [1, 2, 4]})
    frame.to_csv("days.csv", index=False)
    for how in ("--no-stream", "--chunk-rows 2"):
        assert "--dates day-first" in command("fit days.csv -t y", how).err
    for call, remedy in [
        (lambda: study(frame, "y"), "dates='day-first'"),
        (lambda: read_table("days.csv"), "dates='day-first'"),
        (lambda: NeuronRegressor().fit(frame[["day"]], frame.y), "Convert the column"),
    ]:
        with pytest.raises(NeurofitError, match=remedy) as raised:
            call()
        assert "--" not in str(raised.value)
    assert study(frame, "y", dates="day-first").to_dict()["rows"] == 3


@pytest.mark.parametrize("front", ["study", "NeuronRegressor", "NetworkRegressor"])
def test_help_describes_every_parameter(front):
    thing = getattr(neurofit, front)
    text, declared = (
        " ".join(pydoc.render_doc(thing).replace("|", "").split()),
        declared_options(*SECTIONS),
    )
    for name in declared if front == "study" else thing().get_params():
        assert f"{name} : default" in text
        assert name == "activation" or declared[name].metadata["help"] in text


def test_study_takes_every_option_of_fit_that_is_not_about_output():
    names = {one.name for one in app.commands["fit"].params} - set(declared_options(*SECTIONS))
    assert names == {"files", "out", "report", "no_report", "animate", "log", "as_json"}


def test_the_report_never_replaces_the_table(homes_csv):
    with pytest.raises(NeurofitError, match="would replace"):
        study(homes_csv, "price", model="neuron").report(homes_csv)
