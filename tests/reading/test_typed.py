"""What a frame or a Parquet file has typed is taken as it is."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NeurofitError, NeuronRegressor, read_table, study
from neurofit.reading.frames import to_table


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-NOV", "M", "W", "W-THU", "W-MON", "D", "h"]
)
def test_periods(frequency, tmp_path):
    periods = pd.Series([*pd.period_range("2019-05-07", periods=3, freq=frequency), None])
    pd.DataFrame({"when": periods}).to_parquet(tmp_path / "t")
    expected = to_table(pd.DataFrame({"when": periods.dt.start_time})).values
    for source in (read_table(tmp_path / "t"), pd.DataFrame({"when": periods})):
        assert_array_equal(to_table(source).values, expected)


@pytest.mark.parametrize("zone", ["+05:30", "Asia/Tokyo", "Europe/Paris", "UTC"])
def test_an_instant_predicts_the_same_in_any_zone_and_format(zone, command):
    stamps = pd.date_range("2024-03-25", periods=300, freq="h", tz="UTC").tz_convert(zone)
    frame = pd.DataFrame({"at": stamps, "y": np.sin(stamps.hour * np.pi / 12)})
    frame.to_parquet("t.parquet"), frame.to_csv("t.csv", index=False)
    elsewhere = frame.assign(at=frame["at"].dt.tz_convert("America/Lima"))
    for source in (frame, pa.Table.from_pandas(frame), "t.parquet", "t.csv"):
        model = study(source, "y", model="neuron").model
        for rows in (
            frame,
            elsewhere,
            elsewhere.astype(str),
            frame.assign(at=stamps.tz_localize(None)),
        ):
            assert_allclose(model.predict(rows), frame.y, atol=1e-6)
    model.save("model")
    assert_allclose(
        command("predict model t.parquet --chunk-rows 90").table.prediction, frame.y, atol=1e-6
    )


def test_a_duration_is_the_same_typed_or_written(random):
    waits = pd.to_timedelta(random.integers(60, 9000, 30), "s")
    written = pd.DataFrame({"wait": ["01:00:00", "1h", "60 min", "0 days 01:00:00", "PT1H"]})
    model = NeuronRegressor().fit(pd.DataFrame({"wait": waits}), waits.total_seconds())
    assert_allclose(model.predict(written), 3600)
    model.fit(pd.DataFrame({"wait": waits.astype(str).str[-8:]}), waits.total_seconds())
    assert_allclose(model.predict(pd.DataFrame({"wait": waits})), waits.total_seconds())


def test_typed_numbers_and_categories_are_not_guessed_at(tmp_path):
    frame = pd.DataFrame(
        {"age": [*range(20, 50), 999, 999], "date": 20240131, "c": ["01", "1", "NA", "?"] * 8}
    )
    frame.astype({"c": "category"}).to_parquet(tmp_path / "t")
    assert read_table(tmp_path / "t").rows() == list(frame.itertuples(index=False, name=None))


@pytest.mark.parametrize("other", ["y", "sample_weight", "groups"])
def test_the_same_index_in_another_order_is_refused(other, homes):
    frame, price = homes
    given = {"y": price.to_numpy(), other: price.sort_values()}
    with pytest.raises(NeurofitError, match=f"X and {other} have the same index in another order"):
        NeuronRegressor().fit(frame, **given)
