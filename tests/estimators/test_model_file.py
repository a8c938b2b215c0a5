import os

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from numpy.testing import assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load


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
        (lambda path: rewritten(path, format_version="2"), "Upgrade neurofit"),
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
