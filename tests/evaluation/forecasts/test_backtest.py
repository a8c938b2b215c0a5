"""Forecasts of series: finding them, their accuracy and honesty, and the rows that come later."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, study
from neurofit.data.series import find_series
from neurofit.data.sources.arrays import dataset_of
from neurofit.engine.training.callbacks import Callbacks
from neurofit.fitting.forecasting import fit_forecaster
from neurofit.settings import NeuronSettings


def weekly_sales(n_shops=8, n_weeks=170, seed=0):
    """Each shop has its own size and growth. All share a Christmas week, and gain by promotions."""
    random = np.random.default_rng(seed)
    shop, week = np.divmod(np.arange(n_shops * n_weeks), n_weeks)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(7 * week, "D")
    promotion = 1 * (random.random(len(week)) < 0.15)
    size = random.uniform(100, 500, n_shops)[shop] * random.uniform(1, 1.004, n_shops)[shop] ** week
    sales = size * (
        1 + 0.6 * (week % 52 == 50) + 0.2 * promotion + random.normal(0, 0.03, len(week))
    )
    frame = pd.DataFrame({"date": dates, "shop": [f"S{one}" for one in shop]})
    return frame.assign(promotion=promotion, sales=sales)


def past_and_future(frame, n_periods):
    is_past = frame.date.rank(method="dense", ascending=False) > n_periods
    return frame[is_past], frame[~is_past]


def fitted(model, frame):
    return model.fit(frame.drop(columns="sales"), frame.sales)


def relative_error(model, future):
    return np.abs(model.predict(future) / future.sales - 1).mean()


@pytest.mark.parametrize("model", [NeuronRegressor(), NetworkRegressor(effort="fast")], ids=repr)
def test_it_forecasts_levels_seasons_and_promotions(model, tmp_path):
    past, future = past_and_future(weekly_sales(), 20)
    fitted(model, past.sample(frac=1, random_state=0)).save(tmp_path / "model")
    result = load(tmp_path / "model").predict_frame(future)
    assert_array_equal(result.prediction, model.predict(future))
    assert_allclose(model.predict(future[7:8]), result.prediction[7:8], rtol=1e-6)
    assert relative_error(model, future) < 0.05
    assert relative_error(model, future[future.date == "2023-12-15"]) < 0.15  # the busy week
    lift = model.predict(future.assign(promotion=1)) / model.predict(future.assign(promotion=0))
    assert lift.mean() == pytest.approx(1.2, abs=0.04)
    assert future.sales.between(result.lower, result.upper).mean() > 0.85
    assert set(result.notes) == {""}

    widths = (result.upper - result.lower)[future.shop == "S0"]
    assert (np.diff(widths) > 0).all()
    far = model.predict_frame(future.assign(date=pd.Timestamp("2026-01-02")))
    assert far.notes.str.startswith("further ahead than the 37 weeks tested").all()
    new = model.predict_frame(future.assign(shop="new"))
    assert new.notes.str.contains("no recent past").all()
    assert future.sales.between(new.lower, new.upper).mean() > 0.8
    with pytest.raises(NeurofitError, match="series=None"):
        model.to_onnx()


def test_no_later_value_reaches_a_forecast_or_its_fit():
    frame, origin = weekly_sales(), 140
    is_later = frame.groupby("shop").cumcount() >= origin
    results = []
    for sales in (frame.sales, frame.sales.mask(is_later, 7 * frame.sales[::-1].to_numpy())):
        data = dataset_of(frame.drop(columns="sales"), sales)
        past = find_series(data, NeuronSettings())
        forecaster, corrector = fit_forecaster(
            data, past.until(origin), 20, NeuronSettings(), Callbacks()
        )
        forecasts = forecaster.past.forecasts(data.table)
        for known in (past, past.until(origin)):  # the test reads from the whole matrix
            own = replace(forecaster, past=known)
            results.append(own.predict(data.table, forecasts, corrector.predict)[0])
    assert len(results[0]) == is_later.sum()
    for other in results[1:]:
        assert_allclose(other, results[0], rtol=1e-9)


def test_gaps_zeros_and_series_that_start_late_or_stop(random):
    frame = weekly_sales(12)
    week = frame.groupby("shop").cumcount()
    frame.loc[frame.shop == "S3", "sales"] = 0.0
    frame = frame[~((frame.shop == "S1") & (week < 145)) & ~((frame.shop == "S2") & (week > 60))]
    past, future = past_and_future(frame, 10)
    past = past[random.random(len(past)) > 0.1]
    past = past.assign(date=past.date + pd.to_timedelta(random.integers(-1, 2, len(past)), "D"))
    model = fitted(NeuronRegressor(series="shop"), past)
    assert relative_error(model, future[future.shop != "S3"]) < 0.08
    assert relative_error(model, future[future.shop == "S1"]) < 0.12
    assert model.predict(future[future.shop == "S3"]).max() < 1


def test_a_baseline_that_wins_is_said_and_used(random):
    dates = pd.date_range("2015-01-01", periods=72, freq="MS")
    frame = pd.DataFrame({"date": dates, "sales": np.tile(random.uniform(50, 150, 12), 6)})
    result = study(frame[:60], "sales", model="neuron")
    assert_allclose(result.model.predict(frame[60:]), frame.sales[60:], rtol=1e-6)
    walk = frame.assign(sales=np.repeat([10.0, 50, 30], [20, 15, 37]))
    result = study(walk, "sales", model="neuron")
    assert "Repeating the last value" in result.to_dict()["headline"]
    assert "baseline_used" in [one.kind for one in result.findings]


@pytest.mark.parametrize("rows_per_day", [1, 4])
def test_dated_events_are_no_series(rows_per_day, random):
    dates = pd.date_range("2022-01-01", periods=200).repeat(rows_per_day)
    frame = pd.DataFrame({"date": dates, "rooms": random.integers(1, 7, len(dates))})
    frame["sales"] = 50 * frame.rooms + random.normal(0, 10, len(frame))
    later = frame.assign(date=frame.date + pd.Timedelta(200, "D"))
    found, plain = (fitted(NeuronRegressor(series=series), frame) for series in ("auto", None))
    assert_array_equal(found.predict(later), plain.predict(later))


def test_the_command_tests_reports_and_makes_future_rows(command, tmp_path):
    frame = weekly_sales(4)
    frame.to_csv("sales.csv", index=False)
    answer = command("fit sales.csv -t sales --model neuron --out model --json").json
    assert answer["forecast"]["series"] == ["shop"] and "origins" in answer["measured"]["how"]
    rivals = [
        answer["candidates"][name]["mae"]
        for name in ("the last value", "the same week a year before")
    ]
    assert answer["test"]["mae"] < min(rivals)
    assert "The error by distance ahead" in (tmp_path / "model.html").read_text()
    assert "needs 'promotion'" in command("predict model --ahead 3").err

    stopped = frame[(frame.shop != "S3") | (frame.date < "2023-06-01")]
    stopped.to_csv("sales.csv", index=False)
    command("fit sales.csv -t sales --drop promotion --series shop --model neuron --out model")
    rows = command("predict model --ahead 2").table
    assert sorted(rows.shop) == ["S0", "S0", "S1", "S1", "S2", "S2"]
    assert set(rows.date) == {"2024-04-05", "2024-04-12"}
    assert_allclose(rows.prediction, load("model").predict(rows[["date", "shop"]]), rtol=1e-6)


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        (
            {"date": pd.date_range("2020-01-31", periods=49, freq="ME")},
            [["2024-02-29"], ["2024-03-31"]],
        ),
        ({"date": pd.bdate_range("2024-01-01", periods=49)}, [["2024-03-08"], ["2024-03-11"]]),
        (
            {"year": 2019 + np.arange(47) // 12, "month": 1 + np.arange(47) % 12},
            [[2022, 12], [2023, 1]],
        ),
    ],
    ids=["month ends", "working days", "year and month"],
)
def test_future_rows_keep_the_table_s_calendar(time, expected, command, random):
    frame = pd.DataFrame(time)
    frame.assign(sales=50 + np.cumsum(random.normal(1, 1, len(frame)))).to_csv(
        "sales.csv", index=False
    )
    command("fit sales.csv -t sales --model neuron --out model --no-report")
    assert command("predict model --ahead 2").table[list(time)].to_numpy().tolist() == expected


def test_series_that_cannot_be_used_are_refused(homes):
    with pytest.raises(NeurofitError, match="no column holds the time"):
        NeuronRegressor(series="town").fit(*homes)


def test_no_cycle_is_invented_for_a_time_of_day_that_was_not_seen(random):
    taken = pd.date_range("2023-02-01 07:00", periods=90) + pd.to_timedelta(
        random.integers(30, size=90), "m"
    )
    frame = pd.DataFrame({"taken": taken, "load": random.uniform(0, 10, 90)})
    model = fitted(
        NeuronRegressor(), frame.assign(sales=65 + 3 * frame.load + random.normal(0, 2, 90))
    )
    (row,) = model.predict_frame(
        pd.DataFrame({"taken": [pd.Timestamp("2023-05-02")], "load": 5})
    ).itertuples()
    assert row.prediction == pytest.approx(80, abs=3) and "time of day never seen" in row.notes


@pytest.mark.parametrize("mistyped", ["2012-01-04", "2031-01-04"])
def test_a_mistyped_date_is_named_and_does_no_harm(mistyped):
    past, future = past_and_future(weekly_sales(), 20)
    past.loc[3, "date"] = pd.Timestamp(mistyped)
    model = fitted(NeuronRegressor(), past)
    assert relative_error(model, future) < 0.06
    assert any(mistyped in one.message for one in model.findings_)


def test_many_short_steady_series_are_judged_on_their_own_future(random):
    shop, month = np.divmod(np.arange(100 * 20), 20)
    frame = pd.DataFrame({"date": pd.date_range("2022-01-01", periods=20, freq="MS")[month]})
    frame["shop"], frame["sales"] = shop.astype(str), random.poisson(random.gamma(2, 8, 100)[shop])
    past, future = past_and_future(frame.assign(shop="S" + frame.shop), 3)
    result = study(past, "sales", model="neuron")
    fresh = np.abs(result.model.predict(future) - future.sales).mean()
    assert result.to_dict()["test"]["mae"] == pytest.approx(fresh, rel=0.2)


def test_a_constraint_that_rules_out_forecasts_is_named():
    sales, rising = weekly_sales(n_weeks=40), {"promotion": 1}
    with pytest.warns(UserWarning, match="one for each 'shop'.*not forecast"):
        fitted(NeuronRegressor(monotonic_cst=rising), sales)
    meant = fitted(NeuronRegressor(monotonic_cst=rising, series=None), sales)
    assert "not_forecast" not in [one.kind for one in meant.findings_]
