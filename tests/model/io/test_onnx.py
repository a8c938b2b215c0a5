import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import NetworkRegressor, NeuronRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def run(exported, frame):
    """Feed a frame as the manual says to."""
    onnx.checker.check_model(exported, full_check=True)
    session, feeds = onnxruntime.InferenceSession(exported.SerializeToString()), {}
    for wanted in session.get_inputs():
        column = frame[wanted.name]
        if wanted.type == "tensor(string)":
            feeds[wanted.name] = column.fillna("").to_numpy(object)
        elif pd.api.types.is_numeric_dtype(column):
            feeds[wanted.name] = column.to_numpy(float)
        else:
            feeds[wanted.name] = (
                (pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)
            ).to_numpy(float)
    return session.run(None, feeds)[0]


def with_surprises(frame):
    """Gaps everywhere, labels never seen, and numbers out of range."""
    frame = frame.reset_index(drop=True)
    for place, name in enumerate(frame):
        frame[name] = frame[name].mask(frame.index % 11 == place % 11)
        if pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].mask(frame.index % 29 == place, frame[name] * 3)
        elif (
            pd.api.types.is_string_dtype(frame[name]) and not frame[name].str.match(r"\d{4}-").any()
        ):
            frame[name] = frame[name].mask(frame.index % 7 == 0, "never seen")
    return frame


@pytest.mark.parametrize(
    "model",
    [
        NeuronRegressor(),
        NeuronRegressor(loss="poisson"),
        NetworkRegressor(max_iter=8),
        NetworkRegressor(solver="adam", activation="tanh", output_activation="sigmoid", max_iter=3),
    ],
    ids=repr,
)
def test_every_kind_of_column_and_model(model, homes, random):
    frame, price = (pd.concat([part] * 8, ignore_index=True) for part in homes)
    frame["when"] = pd.Timestamp("1969-06-01") + pd.to_timedelta(
        random.integers(0, 400 * 24, 2400), "h"
    )
    frame["prediction"] = [f"shop {number}" for number in random.integers(0, 50, 2400)]
    targets = np.column_stack([price + 9000 * frame.when.dt.day_of_week, price / 1000])
    model.fit(frame, targets)
    new = with_surprises(frame).assign(
        town=lambda f: f.town.str.upper(), when=lambda f: f.when + pd.Timedelta(days=20)
    )
    assert_allclose(
        run(model.to_onnx(), new) / targets.std(0), model.predict(new) / targets.std(0), atol=1e-4
    )


def test_the_command_exports_its_missing_codes_too(command, homes):
    frame = homes[0].fillna(-999)
    frame.assign(price=homes[1]).to_csv("homes.csv", index=False)
    command("fit homes.csv -t price --model neuron --no-report")
    assert command("export homes.neurofit").status == 0
    assert_allclose(run(onnx.load("homes.onnx"), frame), load("homes.neurofit").predict(homes[0]))


def test_the_ten_benchmark_tables(shared):
    for entry in json.loads((shared / "bench/index.json").read_text()):
        frame = pd.read_csv(shared / "bench" / entry["file"], na_values="?")[:4000].drop(
            columns=entry["drop"]
        )
        y = frame[entry["target"]]
        frame = frame.drop(columns=entry["target"])
        model, new = (
            NetworkRegressor(max_iter=3, series=None).fit(frame, y),
            with_surprises(frame[:300]),
        )
        spread = np.asarray(y.std())
        assert_allclose(run(model.to_onnx(), new) / spread, model.predict(new) / spread, atol=1e-4)
