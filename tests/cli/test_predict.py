import csv
import io
import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import neurofit


@pytest.fixture
def predict(command, homes_csv):
    command("fit homes.csv -t price --model neuron --no-report --out model")

    def write_and_predict(text, *options):
        Path("new.csv").write_text(text)
        return command("predict model new.csv", *options)

    return write_and_predict


def test_the_command_and_the_estimator_agree(predict, command, homes):
    table, model = command("predict model homes.csv --level 0.8").table, neurofit.load("model")
    assert list(table) == ["size", "town", "age", "price", "prediction", "lower", "upper", "notes"]
    assert_allclose(table.prediction, model.predict(homes[0]), 1e-6)
    assert_allclose(table[["lower", "upper"]], model.predict_interval(homes[0], 0.8), 1e-6)
    evaluated = command("evaluate model homes.csv --json").json
    assert evaluated["rmse"] == model.evaluate(*homes)["rmse"]
    assert evaluated["coverage"] == pytest.approx(0.9, abs=0.03)
    assert "typical error" in command("evaluate model homes.csv").out


@pytest.mark.parametrize(
    "text",
    [
        "AGE ,extra,Town,size\n10,x, bath ,100.125\n",
        "size;town;age\n100,125;Bath;10\n",
        "size;town;age\n100.125;Bath;10\n",
        "size\ttown\tage\n100,125 m²\tBath\t10,0\n",
    ],
)
def test_one_row_in_any_order_or_locale_predicts_the_same(text, predict):
    def prediction(text):
        predict(text, "--out out.parquet")
        return pd.read_parquet("out.parquet").prediction[0]

    assert prediction(text) == prediction("size,town,age\n100.125,Bath,10\n")


def test_a_one_row_date_is_read_as_in_training(command):
    days = pd.date_range("2024-01-01", periods=60)
    pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": range(60)}).to_csv("t.csv", index=False)
    command("fit t.csv -t y --model neuron --no-report")
    Path("new.csv").write_text("day\n01/02/2024\n")
    assert command("predict t.neurofit new.csv").table.prediction[0] == pytest.approx(31)


def test_notes(predict):
    notes = predict("size,town,age\n90,Ayr,5\n90,Derry,5\n,Ayr,5\n9000,,5\n").table.notes.fillna("")
    assert notes.tolist() == [
        "",
        "unseen category in town",
        "missing size filled in",
        "size far outside the training range; missing town filled in",
    ]


def test_text_stays_text_and_numbers_stay_numbers(predict):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-5", "-1.5e3", "-$4", "007", "<b>"]
    outcome = predict("=x,size,town,age\n" + "".join(f"{cell},90,Ayr,-1\n" for cell in cells))
    rows = list(csv.reader(io.StringIO(outcome.out)))
    assert [row[0] for row in rows] == ["'=x", *(f"'{cell}" for cell in cells[:4]), *cells[4:]]
    assert rows[1][3] == "-1"


def test_a_predicted_file_can_be_predicted_again(predict):
    again = predict(predict("size,town,age\n90,Ayr,5\n").out).table
    assert again["prediction (2)"][0] == again.prediction[0]


def test_mistakes(predict, command):
    assert "needs the column 'age'" in predict("size,town\n1,Ayr\n").err
    assert "would replace new.csv" in predict("size,town,age\n1,Ayr,2\n", "--out new.csv").err
    assert "not a neurofit model" in command("predict homes.csv homes.csv").err
    assert "'price'" in command("evaluate model new.csv").err


def test_percentages_and_excels_fractions_predict_the_same(command):
    Path("t.csv").write_text(
        "rate,y\n" + "".join(f"{n * 7 % 20}%,{n * 7 % 20 * 2}\n" for n in range(20))
    )
    command("fit t.csv -t y --model neuron --no-report")
    pd.DataFrame({"rate": [0.05]}).to_excel("new.xlsx", index=False, engine="xlsxwriter")
    assert command("predict t.neurofit new.xlsx").table.prediction[0] == pytest.approx(10)
    Path("new.csv").write_text("rate\n0.05\n")
    row = command("predict t.neurofit new.csv").table.iloc[0]
    assert row.prediction == pytest.approx(10) and "taken as a fraction" in row.notes


@pytest.mark.parametrize("how", ["--no-stream", "--chunk-rows 2"])
def test_one_row_for_each_row_blank_ones_too(how, predict, command, homes):
    assert predict("size,town,age\n90,Ayr,5\n,,\n\n80,Ayr,5\n,,\n\n", how).table["size"].fillna(
        0
    ).tolist() == [90, 0, 0, 80, 0]
    neurofit.NeuronRegressor().fit(homes[0][["size"]], homes[1]).save("model")
    assert predict("size\n\n1\n2\n\n3\n4\n5\n15\n", how).table.notes.notna().size == 8


@pytest.mark.parametrize("how", ["--no-stream", "--chunk-rows 1"])
def test_the_output_is_written_as_the_input_was(how, predict):
    predict("\ufeffsize;town;age\n90,5;Ayr;5\n", how, "--out out.csv")
    header, row = Path("out.csv").read_text().splitlines()
    assert header == "\ufeffsize;town;age;prediction;lower;upper;notes"
    assert re.fullmatch(r"90,5;Ayr;5(;\d{6},\d){3};", row)


def test_a_target_that_varies_little_keeps_its_digits(command, line):
    pd.DataFrame({"x": line[0][:, 0], "y": 1.7e9 + line[0][:, 0] / 100}).to_csv(
        "t.csv", index=False
    )
    command("fit t.csv -t y --model neuron --no-report")
    table = command("predict t.neurofit t.csv").table
    assert_allclose(table.prediction, table.y, rtol=0, atol=1e-4)


@pytest.mark.parametrize("how", ["--no-stream", "--chunk-rows 1"])
@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_the_name_of_the_output_picks_its_format(name, how, predict):
    import fastexcel

    text = "code,size,town,age,day\n007,90.5,=1+1,5,2024-01-31\n008,80,{=A1},6,2024-02-01\n"
    expected = predict(text).table.prediction
    assert predict(text, how, "--out", name).status == 0
    table = (
        pl.read_parquet(name)
        if "parquet" in name
        else fastexcel.read_excel(name).load_sheet(0).to_polars()
    )
    assert table[:, :4].rows() == [("007", 90.5, "=1+1", 5), ("008", 80, "{=A1}", 6)]
    assert table["day"].dtype.is_temporal()
    assert_allclose(table["prediction"], expected, 1e-6)
