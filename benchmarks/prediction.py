"""Predicting many rows, and one."""

from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from neurofit import NetworkRegressor

from .timing import mse, race, row, simulated

LAYOUT = {
    "hidden_layer_sizes": (64, 64),
    "max_iter": 20,
    "batch_size": 64,
    "solver": "adam",
    "random_state": 0,
}


def frame_with_text(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = simulated(n_rows, 8)
    frame = pd.DataFrame(X[:, :6]).add_prefix("x")
    for name, values in (("colour", X[:, 6]), ("shape", X[:, 7])):
        frame[name] = pd.Series(np.digitize(values, [-1, -0.3, 0.3, 1])).astype(str).radd(name)
    return frame, y


def careful_pipeline(model):
    """What a scikit-learn user puts around a model to give it a raw frame."""
    text = (
        "text",
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        ["colour", "shape"],
    )
    columns = ColumnTransformer([text], remainder=make_pipeline(SimpleImputer(), StandardScaler()))
    return TransformedTargetRegressor(make_pipeline(columns, model), transformer=StandardScaler())


def run() -> None:
    X, y = (part.astype(np.float32) for part in simulated(10**6, 20))
    ours, peer = (
        kind(**LAYOUT).fit(X[:20_000], y[:20_000]) for kind in (NetworkRegressor, MLPRegressor)
    )
    session = onnxruntime.InferenceSession(to_onnx(peer, X[:1]).SerializeToString())
    predictors = {"neurofit": ours.predict, "MLPRegressor": peer.predict}
    in_onnx = {"ONNX Runtime": lambda: session.run(None, {"X": X})[0]}
    laps = race({name: partial(predict, X) for name, predict in predictors.items()} | in_onnx)
    is_good = mse(y, laps["neurofit"].result) < 1.1 * mse(y, laps["MLPRegressor"].result)
    row("predict 1,000,000 × 20, MLP (64, 64)", laps, ["MLPRegressor", "ONNX Runtime"], 2, is_good)
    laps = race({name: partial(predict, X[:1]) for name, predict in predictors.items()}, calls=2000)
    row("predict one row, array", laps, ["MLPRegressor"], 5, is_good)

    frame, y = frame_with_text(10**6)
    pipeline = careful_pipeline(MLPRegressor(**LAYOUT)).fit(frame[:5000], y[:5000])
    for name, model in (
        ("MLP (64, 64)", NetworkRegressor(**LAYOUT)),
        ("default network", NetworkRegressor()),
    ):
        model.fit(frame[:5000], y[:5000])
        errors = [mse(y[-5000:], one.predict(frame[-5000:])) for one in (model, pipeline)]
        for rows, calls, target in ((frame[:1], 100, 10), (frame, 1, None))[
            : 1 if name == "default network" else 2
        ]:
            laps = race(
                {
                    "neurofit": partial(model.predict, rows),
                    "pipeline": partial(pipeline.predict, rows),
                },
                calls=calls,
            )
            size = "one row" if calls > 1 else f"{len(rows):,} rows"
            row(
                f"predict {size}, raw frame, {name}",
                laps,
                ["pipeline"],
                target,
                errors[0] < 1.1 * errors[1],
            )
