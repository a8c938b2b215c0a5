"""The model's schema alone reads new rows, so a row's result never depends on the other rows."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from neurofit import NeuronRegressor, study

N = 120
FORMATS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "tsv": lambda rows, path: rows.to_csv(path, index=False, sep="\t"),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False, engine="xlsxwriter"),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Rows of cells that are hard to read one at a time, as text, and a model of them."""
    r, folder = np.random.default_rng(0), tmp_path_factory.mktemp("rows")
    days = pd.Timestamp("1931-01-01") + pd.to_timedelta(r.integers(30_000, size=N), "D")
    rows = pd.DataFrame(
        {
            "born": days.strftime("%d/%m/%y"),
            "at": [
                f"2024-03-{d:02}T{h:02}:00:00{z}"
                for d, h, z in zip(
                    r.integers(1, 28, N),
                    r.integers(24, size=N),
                    r.choice(["Z", "+09:00"], N),
                    strict=True,
                )
            ],
            "elapsed": [
                f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}"
                if s >= 3600
                else f"{s // 60}:{s % 60:02}"
                for s in r.integers(300, 5000, N)
            ],
            "price": [f"{n:,}" for n in (10 ** r.uniform(0, 6.5, N)).astype(int)],
            "views": [f"{n / 1000:.1f}k" if n > 999 else str(n) for n in r.integers(3000, size=N)],
            "mass": ["700 g", "heavy", "<2 kg", *(f"{n} kg" for n in range(3, N))],
            "rate": ["0.25", *(f"{n}%" for n in r.integers(5, 60, N - 1))],
            "town": r.choice(["Lyon", "lyon ", "NA", "", "N/A", "AA", "Aa", "Le  Mans"], N),
        }
    )
    rows.assign(y=r.normal(size=N)).to_csv(folder / "t.csv", index=False)
    model = study(folder / "t.csv", "y", model="neuron").model
    model.save(folder / "model")
    return rows, model, folder / "model"


def test_each_column_is_read_as_what_it_is(trained):
    rows, model, _ = trained
    assert [one.kind for one in model.model_.encoder.columns] == ["date"] * 2 + ["number"] * 5 + [
        "label"
    ]
    assert model.predict_frame(rows).notes[:4].tolist() == [
        "mass is in another unit than in training; missing mass filled in; rate has no % sign, "
        "and was taken as a fraction",
        "mass is not a number; missing mass filled in",
        "mass is only a limit",
        "",
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, N - 1), min_size=1, max_size=6), st.sampled_from(sorted(FORMATS)))
def test_any_rows_in_any_order_and_format_predict_as_in_the_whole(trained, command, chosen, form):
    rows, model, path = trained
    expected = model.predict_frame(rows).iloc[chosen]
    pd.testing.assert_frame_equal(model.predict_frame(rows.iloc[chosen]), expected)
    FORMATS[form](rows.iloc[chosen], f"new.{form}")
    assert command("predict", path, f"new.{form} --out out.parquet").status == 0
    predicted = pd.read_parquet("out.parquet")
    assert_allclose(
        predicted[["prediction", "lower"]], expected[["prediction", "lower"]], rtol=1e-12
    )
    assert predicted.notes.fillna("").tolist() == expected.notes.tolist()


def test_predict_warns_of_a_cell_that_does_not_fit(homes):
    model = NeuronRegressor().fit(*homes)
    with pytest.warns(UserWarning, match="1 cell in 'size' .'big', row 0"):
        model.predict(homes[0][:1].assign(size="big"))
    assert model.predict(homes[0][:1].assign(size="0.12k")) == model.predict(
        homes[0][:1].assign(size=120)
    )


def test_onnx_knows_every_spelling_in_training(trained, random):
    towns = trained[0][["town"]]
    model = NeuronRegressor().fit(towns, random.normal(size=N))
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(
        session.run(None, {"town": towns.town.to_numpy(object)})[0], model.predict(towns)
    )


@pytest.mark.parametrize("name", ["flight_fares", "coffee_quality"])
def test_single_rows_of_real_tables(name, shared):
    (entry,) = (
        one for one in json.loads((shared / "wide/index.json").read_text()) if name in one["file"]
    )
    frame = pd.read_csv(shared / "wide" / entry["file"], nrows=1300)
    y = frame.pop(entry["target"])
    model = NeuronRegressor().fit(frame, y)
    alone = pd.concat(model.predict_frame(frame[row : row + 1]) for row in range(0, 1300, 50))
    pd.testing.assert_frame_equal(alone, model.predict_frame(frame)[::50])


@pytest.mark.parametrize(
    ("trained", "cell", "stray"),
    [
        ([f"{day}/02/2020" for day in range(1, 29)], "02/03/2020", "03/25/2020"),
        ([f"{100_000 * i:,}" for i in range(28)], "1,253", "2,5"),
    ],
)
def test_a_stray_notation_changes_no_other_row(trained, cell, stray):
    model = NeuronRegressor(time=None).fit(pd.DataFrame({"x": trained}), np.arange(28.0))
    alone, both = (model.predict_frame(pd.DataFrame({"x": x})) for x in ([cell], [cell, stray]))
    assert both.iloc[0].equals(alone.iloc[0]) and "another way" in both.notes[1]
