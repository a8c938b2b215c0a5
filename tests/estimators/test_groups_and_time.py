from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, study
from neurofit.engine.training.blocks import mixed

MODELS = pytest.mark.parametrize(
    "model", [NeuronRegressor, partial(NetworkRegressor, effort="fast")], ids=["neuron", "network"]
)


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


def visits(random, n_patients):
    """Each patient has fixed traits, and a level of their own that those say nothing of."""
    who = np.arange(n_patients).repeat(10)
    traits = pd.DataFrame(random.normal(size=(n_patients, 50))[who]).add_prefix("trait ")
    return traits, random.normal(size=n_patients)[who] + random.normal(0, 0.05, len(who)), who


@MODELS
def test_with_groups_the_intervals_hold_for_new_groups(model, random):
    (X, y, who), (new_X, new_y, _) = visits(random, 80), visits(random, 200)
    found = model().fit(X, y)
    assert coverage(found, new_X, new_y) > 0.8 and found.findings_[0].kind == "related_rows"
    grouped = model().fit(X, y, groups=who)
    assert coverage(grouped, new_X, new_y) > 0.8
    named = model().fit(X, y, groups=pd.Series([f"patient {number}" for number in who]))
    assert_array_equal(named.predict_interval(new_X), grouped.predict_interval(new_X))


def test_groups_of_a_dask_frame(random):
    X, y, who = visits(random, 80)
    lazy = dd.from_pandas(X.assign(y=y, who=who), npartitions=3)
    model = NeuronRegressor().fit(lazy[list(X)], lazy.y, groups=lazy.who)
    assert_allclose(
        model.predict_interval(X), NeuronRegressor().fit(X, y, groups=who).predict_interval(X)
    )


def test_groups_must_be_one_for_each_row(line):
    with pytest.raises(NeurofitError, match="a value for each of the 300 rows"):
        NeuronRegressor().fit(*line, groups="patient")


@pytest.fixture
def walk(random):
    frame = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=600), "x": random.normal(size=600)}
    )
    return frame, random.normal(size=600).cumsum() + frame.x


@MODELS
def test_with_time_the_intervals_come_from_periods_that_were_not_seen(model, walk):
    X, y = (part.sample(frac=1, random_state=0) for part in walk)
    later = X.assign(day=X.day + (X.day.max() - X.day.min()))
    unordered, timed = (
        np.diff(model(time=time).fit(X, y).predict_interval(later)).mean() for time in (None, "day")
    )
    assert timed > 1.5 * unordered


@MODELS
def test_a_sorted_frame_is_said_to_be_in_time_order(model, walk):
    (finding,) = (
        one for one in model(series=None).fit(*walk).findings_ if one.kind == "time_order"
    )
    assert "time=" in finding.message
    assert "time_order" not in [one.kind for one in model(time=None).fit(*walk).findings_]


def test_validation_periods_of_a_streamed_table_are_held_out_whole(walk, monkeypatch, tmp_path):
    monkeypatch.setattr("neurofit.data.scan.MOST_SAMPLE_ROWS", 150)
    blocks = []
    monkeypatch.setattr(
        "neurofit.fitting.examples.mixed",
        lambda parts, *more: blocks.extend(parts.each()) or mixed(parts, *more),
    )
    walk[0].assign(y=walk[1]).to_csv(tmp_path / "walk.csv", index=False)
    study(
        tmp_path / "walk.csv",
        "y",
        model="network",
        time="day",
        chunk_rows=200,
        test_size=0,
        n_members=1,
        epochs=1,
    )
    held_out = np.flatnonzero(np.concatenate([block.folds for block in blocks]) == 0)
    assert held_out[0] > 500 and len(held_out) == held_out[-1] - held_out[0] + 1 > 50


def test_an_index_of_dates_is_a_time_order_too(walk):
    frame = walk[0].assign(y=walk[1]).set_index("day")
    for time in ("auto", "day"):
        assert "latest" in study(frame, "y", model="neuron", time=time).to_dict()["measured"]["how"]
        assert (
            "No standard errors" in NeuronRegressor(time=time).fit(frame[["x"]], frame.y).summary()
        )
    assert (
        "No standard errors" not in NeuronRegressor(time=None).fit(frame[["x"]], frame.y).summary()
    )


def test_a_warm_start_finds_the_time_order_again(walk):
    assert "No standard errors" in NeuronRegressor(warm_start=True).fit(*walk).fit(*walk).summary()
