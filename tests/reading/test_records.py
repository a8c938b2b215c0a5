import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NeurofitError, NeuronRegressor, read_table
from neurofit.reading.frames import read_frame
from neurofit.reading.records import plain_table
from neurofit.tables.table import Schema


@pytest.fixture
def model(homes):
    return NeuronRegressor().fit(*homes)


def test_records_predict_as_their_frame_does(model, homes):
    X = homes[0][:40]
    records, expected = X.to_dict("records"), model.predict(X)
    assert_array_equal(model.predict(records), expected)
    assert_array_equal(model.predict(X.to_dict("list")), expected)
    for one in (
        records[3],
        X.iloc[3],
        {key.upper(): str(cell) for key, cell in records[3].items()},
    ):
        assert_array_equal(model.predict(one), expected[3:4])
    assert model.predict_frame(X.iloc[3]).index.tolist() == [3]
    del records[0]["age"]  # it is blank there
    assert_array_equal(model.predict(records[:2]), expected[:2])
    with pytest.raises(NeurofitError, match="needs the column 'age'"):
        model.predict(records[0])


@pytest.mark.parametrize(
    ("record", "note", "warning"),
    [
        ({"size": 80, "town": "Ayr", "age": 20140}, "age far outside", "'age' is 20,140, but ran"),
        (dict.fromkeys(["size", "town", "age"]), "every cell is blank", "Every cell is blank"),
    ],
)
def test_an_impossible_record_is_not_priced_in_silence(model, record, note, warning):
    assert note in model.predict_frame(record)["notes"][0]
    with pytest.warns(UserWarning, match=warning):
        model.predict(record)


@pytest.mark.parametrize("streaming", ["--no-stream", "--chunk-rows=7"])
@pytest.mark.parametrize("is_array", [True, False])
def test_the_command_answers_in_the_inputs_format(model, homes, command, is_array, streaming):
    model.save("m")
    records = json.loads(homes[0][:30].assign(ref="007").to_json(orient="records"))
    records = [{key: cell for key, cell in one.items() if cell is not None} for one in records]
    records[0]["more"] = {"ids": [1, 10**22]}
    text = json.dumps(records, indent=2) if is_array else "\n".join(map(json.dumps, records))
    Path("new").write_text(text, encoding="utf-8-sig")
    out = command("predict m new", streaming).out
    answers = json.loads(out) if is_array else list(map(json.loads, out.splitlines()))
    assert_allclose([one["prediction"] for one in answers], model.predict(homes[0][:30]), 1e-6)
    assert (
        answers[0].items() >= records[0].items()
        and answers[0]["notes"]
        and answers[1]["notes"] is None
    )


def test_json_in_and_out_of_other_formats(model, homes, homes_csv, command):
    model.save("m")
    assert command("predict m homes.csv --json").json[1]["size"] == homes[0]["size"][1]
    assert command("predict m homes.csv --out p.jsonl").status == 0
    fit = command("fit p.jsonl -t price --features size,town,age --model neuron --json --no-report")
    assert fit.json["rows"] == 300
    assert np.isclose(read_table("p.jsonl")["size"].mean(), homes[0]["size"].mean())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": 2,\n{"a": 3}', "starts on line 2 is broken"),
        ('[{"a": 1}, 5]', "Item 2 is 5"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "orient='records'"),
        ("[]", "no records"),
        ('{"a":' * 1_000_000, "nested too deeply"),
        ('{"b": 1, "a":' + '[{"a":' * 51 + "1" + "}]" * 51 + "}", "over 100 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_json(text, message, tmp_path):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(NeurofitError, match=message):
        read_table(tmp_path / "x.json")


def test_a_stray_record_does_not_change_how_another_is_read(model):
    one, stray = ({"size": size, "town": "Ayr", "age": 5} for size in ("1,200", "12,5"))
    assert model.predict([one, stray])[0] == model.predict(one | {"size": 1200})[0]


@pytest.fixture(scope="module")
def of_text():
    days = pd.date_range("2019", periods=60, freq="11D")
    cells = {
        "km": [f"{n * 1234:,} km" for n in range(60)],
        "cost": [f"${n * 7.25:.2f}" for n in range(60)],
        "plain": np.arange(60) % 7,
        "us": days.strftime("%m/%d/%Y"),
        "german": days[::-1].strftime("%d.%m.%y"),
        "iso": days.strftime("%Y-%m-%d")[np.arange(60) * 7 % 60],
    }
    model = NeuronRegressor(time=None, series=None).fit(pd.DataFrame(cells), np.arange(60) % 5)
    return model.model_.encoder.columns


NUMBERS = st.from_regex(r"\$?-?[0-9]{1,4}([,.][0-9]{1,3}){0,2} ?(km|mi|k)?", fullmatch=True)
DATES = st.from_regex(
    r"([0-3]?[0-9]|20[0-9]{2})[-/.][01]?[0-9][-/.](20)?[0-3][0-9]", fullmatch=True
)


@settings(max_examples=150)
@given(st.integers(0, 2), NUMBERS, DATES | st.dates(date(1700, 1, 1), date(2200, 1, 1)))
def test_the_quick_way_reads_a_cell_as_the_reader_does(of_text, place, number, day):
    for column, cell in ((of_text[place], number), (of_text[3 + place], day)):
        if (quick := plain_table([{column.name: cell}], [column])) is not None:
            slow = read_frame([{column.name: cell}] * 20, Schema((column,)))
            assert quick.values[0, 0] == slow.table.values[0, 0] and not slow.lost


def test_one_row_of_dates_in_different_units():
    days = np.datetime64("2020-01-01") + np.arange(30)
    X = pd.DataFrame({"start": days.astype("M8[ns]"), "end": days[::-1].astype("M8[s]")})
    X.loc[0, "end"] = np.datetime64("9999-12-31", "s")
    model = NeuronRegressor(time=None).fit(X, np.arange(30))
    assert model.predict(X[:1]) == model.predict(X)[0]
