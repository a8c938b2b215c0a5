import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from numpy.testing import assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load
from neurofit.model.io.storage import MODEL_FILE


@pytest.fixture
def saved(homes, tmp_path):
    NeuronRegressor().fit(*homes).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "model",
    [
        NeuronRegressor(),
        NeuronRegressor(loss="huber", random_state=np.random.RandomState(0)),
        NetworkRegressor(max_iter=3, callback=id),
    ],
    ids=["exact", "lbfgs", "network"],
)
def test_a_loaded_model_is_the_saved_one(model, homes, tmp_path):
    model.fit(*homes).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict(homes[0]), model.predict(homes[0]))
    assert_array_equal(loaded.predict_interval(homes[0]), model.predict_interval(homes[0]))
    assert (loaded.history_, loaded.findings_, loaded.summary()) == (
        model.history_,
        model.findings_,
        model.summary(),
    )


def rewritten(path, **changes):
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    return safetensors.numpy.save(safetensors.numpy.load_file(path), metadata | changes)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.read_bytes()[:-9], "cut short"),
        (lambda path: path.read_bytes()[:-1] + b"\x55", "damaged"),
        (lambda path: rewritten(path, format_version="3"), "Upgrade neurofit"),
        (lambda path: safetensors.numpy.save({"w": np.ones(2)}), "not a neurofit model"),
        (lambda path: b"\x80\x04a pickle", "not a neurofit model"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(spoil, message, saved):
    saved.write_bytes(spoil(saved))
    with pytest.raises(NeurofitError, match=message):
        load(saved)


def test_a_full_disk_leaves_the_old_file_whole(saved, line, monkeypatch):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(NeurofitError, match="No space left"):
        NeuronRegressor().fit(*line).save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def _set(holder, key, value):
    holder[key] = value


@pytest.mark.parametrize(
    "alter",
    [
        lambda model, _: _set(model["settings"], "verbose", {"tensor": "model.ranges"}),
        lambda model, _: _set(model["members"][0], "sizes", [3, 7000, 7000, 1]),
        lambda model, _: _set(model["members"][0]["embedding"]["lookups"][0], "column", 999),
        lambda model, _: _set(model["members"][0], "step", 10**30),
        lambda model, _: _set(model["columns"][2], "levels", ["one"]),
        lambda model, _: _set(model["calendar"][0], "part", "moon"),
        lambda model, _: _set(model, "n_rows", "many"),
        lambda _, tensors: _set(tensors["model.features.source"], 0, 999),
        lambda _, tensors: _set(tensors["model.features.start"], -1, 10**9),
        lambda _, tensors: _set(tensors["model.features.factor"], 0, np.nan),
        lambda _, tensors: _set(tensors, "model.ranges", np.ones(9)),
        lambda model, _: _set(model["members"][0], "share", 9),
        lambda model, _: _set(model["members"][0], "features", {"tensor": "model.features.start"}),
        lambda model, _: _set(model["members"][0]["config"], "rate", -1),
    ],
)
def test_a_file_with_a_right_checksum_is_still_checked(alter, tmp_path):
    text, tensors, _ = MODEL_FILE.read(
        Path(__file__).parents[2] / "model_files/format_2/mixed_network.neurofit"
    )
    alter(description := json.loads(text), tensors)
    MODEL_FILE.write(tmp_path / "model", json.dumps(description), tensors)
    with pytest.raises(NeurofitError, match="not a valid neurofit model"):
        load(tmp_path / "model")


def test_loading_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model").write_bytes(pickle.dumps(MakesAFolder()))
    for path in (tmp_path / "model", tmp_path, None):
        with pytest.raises(NeurofitError):
            load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("solver", ["exact", "sgd", "lbfgs"])
def test_a_model_that_would_overflow_is_not_made(solver):
    with pytest.raises(NeurofitError, match="too large, too small"):
        NeuronRegressor(solver=solver, alpha=0.1, max_iter=9).fit(
            [[0], [1e-290], [3e-290]], [0, 1e90, 3e90]
        )


def test_overflow_in_choosing_a_rate_is_explained():
    X = np.random.default_rng(0).normal(size=(9, 3)) * 1e90
    with pytest.raises(NeurofitError):
        NetworkRegressor(solver="bgd", scale=None, output_activation="exp").fit(X, X[:, 0])
