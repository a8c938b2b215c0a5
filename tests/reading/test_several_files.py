"""Several files as one table, in memory and in parts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import load

pytestmark = [
    pytest.mark.usefixtures("command"),
    pytest.mark.parametrize("how", ["--no-stream", "--stream"]),
]
FIT = "fit files -t y --model neuron --no-report --json --out model"
X = 1 + np.arange(30) / 8


def write(**files):
    for name, content in files.items():
        path = Path("files", name.replace("__", "/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content) if isinstance(content, str) else content.to_parquet(path)


def rows(header, line, values=X):
    return "\n".join([header, *(line.format(x, 2 * x + 0.01) for x in values)]) + "\n"


def in_german(text):
    return text.translate(str.maketrans(",.", ";,"))


def test_each_file_has_its_own_decimal_mark(how, command):
    write(a=rows("x,y", "{:.3f},{:.2f}"), b=in_german(rows("x,y", "{:.3f},{:.2f}")))
    assert command(f"{FIT} {how}").json["rows"] == 60
    assert_allclose(load("model").coef_, [2])
    assert_allclose(
        command(f"predict model files {how}").table["prediction"], np.r_[X, X] * 2 + 0.01
    )


def test_each_file_has_its_own_date_order_or_takes_the_others(how, command):
    days = pd.date_range("2024-01-05", periods=60)

    def dated(span, spelling):
        return pd.DataFrame(
            {"day": days[span].strftime(spelling), "y": np.arange(60)[span]}
        ).to_csv(index=False)

    write(a=dated(slice(27), "%d/%m/%Y"), b=dated(slice(28, 35), "%d/%m/%Y"))
    assert command(f"{FIT} {how}").json["test"]["rmse"] < 1e-6
    write(c=dated(slice(35, 60), "%m/%d/%Y"))
    assert "In files/b: " in command(f"{FIT} {how}").err
    Path("files/b").unlink()
    assert command(f"{FIT} {how}").json["test"]["rmse"] < 1e-6


def test_kinds_are_agreed(how, command):
    write(
        a="k,shop,y\nTrue,7,1\nFalse,x,0\nTrue,x,1\n",
        b=pd.DataFrame({"y": [0, 1, 0], "K": [0, 1, 0], "shop": [7, 7, 8]}),
        empty="k,shop,y\n",
    )
    command(f"{FIT} {how}")
    assert load("model").terms_ == ["k", "shop = 8", "shop = x"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": rows("x,y", "{} kg,{}"), "b": rows("x,y", "{} g,{}")}, "in 'kg' elsewhere"),
        (
            {"a": rows("x,y\n(kg),(m)", "{},{}"), "b": rows("x,y\n(g),(m)", "{},{}")},
            "headed 'x (g)'",
        ),
        ({"a": "x,y\n1,2", "b": "x,y,z\n1,2,3", "c": "x,y\n2,4"}, "a column 'z'"),
    ],
)
def test_a_file_that_does_not_fit_the_others_is_named(files, message, how, command):
    write(**files)
    outcome = command(f"{FIT} {how}")
    assert outcome.status == 2 and "In files/b: " in outcome.err and message in outcome.err


def test_percentages_in_one_file_and_fractions_in_another(how, command):
    write(
        a=pd.DataFrame({"x": [f"{10 * x}%" for x in X], "y": X}).to_csv(index=False),
        b=pd.DataFrame({"x": X / 10, "y": X}),
    )
    command(f"{FIT} {how}")
    assert_allclose(load("model").coef_, [0.1], rtol=1e-4)


def test_a_folder_holds_more_than_data(how, command):
    table = rows("x,y", "{},{}")
    write(
        **{
            "year=1__a": table,
            "year=2__a": table,
            "empty": "x,y\n",
            "_temporary__a": table,
            "a.html": "<p>",
        }
    )
    result = command(f"{FIT} {how}").json
    assert (result["rows"], result["features"]) == (60, ["x", "year"])
    assert len(command(f"predict model files/year=2 {how}").table) == 30
