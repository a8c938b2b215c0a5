"""`neurofit export`."""

from pathlib import Path

from neurofit.files import check_outputs
from neurofit.model.io.onnx import export
from neurofit.model.io.storage import load_model
from neurofit.wording import count

from .terminal import default_output, show


def run_export(model_path: Path, out: Path | None) -> None:
    out = out or default_output([model_path], ".onnx")
    check_outputs([out], [model_path])
    exported = export(load_model(model_path), out)
    show([f"Wrote {out}, with {count(len(exported.graph.input), 'input')}: one for each column."])
