"""`neurofit export`."""

from pathlib import Path

from ..files import written_atomically
from ..model.onnx_export import to_onnx
from ..model.storage import load_model
from ..wording import count
from .terminal import check_outputs, default_output, show


def run_export(model_path: Path, out: Path | None) -> None:
    out = out or default_output(model_path, ".onnx")
    check_outputs([out], [model_path])
    exported = to_onnx(load_model(model_path))
    with written_atomically(out) as stream:
        stream.write(exported.SerializeToString())
    show([f"Wrote {out}, with {count(len(exported.graph.input), 'input')}: one for each column."])
