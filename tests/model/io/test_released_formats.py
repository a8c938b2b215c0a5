"""Files that released versions saved open, whole, and predict what they did then."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import load, read_table
from neurofit.model.io.storage import FORMAT_VERSION, MODEL_FILE

HERE = Path(__file__).parents[2] / "model_files"
FILES = sorted(HERE.glob("format_*/*.neurofit"))
each_file = pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def test_every_format_version_has_files():
    versions = {int(path.parent.name.removeprefix("format_")) for path in FILES}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@each_file
def test_it_predicts_as_it_did(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    model, rows = load(path), read_table(path.with_name("rows.csv"))
    # Networks and words compute in float32, and processors differ in which products they fuse.
    tolerance = 1e-5 if path.stem.endswith(("network", "sparse_neuron")) else 1e-12
    assert_allclose(model.predict(rows), expected["predictions"], tolerance)
    if expected["intervals"]:
        assert_allclose(model.predict_interval(rows), expected["intervals"], tolerance)
    target = "is_busy" if model.loss == "log_loss" else "sold"
    assert model.n_iter_ == expected["epochs"] and target in model.summary()


@each_file
def test_it_trains_further(path):
    model, rows = load(path), read_table(path.with_name("rows.csv"))
    before = model.predict(rows)
    targets = rows[["sold", "takings"]] if before.ndim == 2 else rows["sold"]
    targets = rows["is_busy"] if model.loss == "log_loss" else targets
    after = model.partial_fit(
        rows.filter(rows["shop"] != "new"), targets.filter(rows["shop"] != "new")
    )
    assert (after.predict(rows) != before).any()
    assert_allclose(after.predict(rows), before, 0.3)


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    return {path}


@pytest.mark.parametrize("path", sorted(HERE.glob(f"format_{FORMAT_VERSION}/*.neurofit")))
def test_the_keys_in_a_file_change_only_with_its_version(path, tmp_path):
    """The file holds the names of dataclass fields, so renaming a field changes the format."""
    load(path).save(tmp_path / "again")
    then, now = (json.loads(MODEL_FILE.read(one)[0]) for one in (path, tmp_path / "again"))
    assert key_paths(now) == key_paths(then)


def test_format_1_reads_cells_as_it_did(tmp_path):
    """With its century, zones passed over, durations in seconds, K as a unit, and NA as a blank."""
    expected = json.loads((HERE / "format_1/cells/expected.json").read_text())
    rows = pd.DataFrame(expected["rows"]).assign(wait=lambda own: pd.to_timedelta(own.wait, "s"))
    load(HERE / "format_1/cells/cells.neurofit").save(tmp_path / "migrated")
    assert_allclose(load(tmp_path / "migrated").predict(rows), expected["predictions"], 1e-9)
