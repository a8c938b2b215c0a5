"""Predictions, bounds and notes as a frame of the caller's kind."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.inspection.drift import gross_drift
from neurofit.model.model import Model
from neurofit.model.notes import answers, result_parts
from neurofit.reading.frames import FrameReading, is_frame, is_lazy, read_frame
from neurofit.tables.table import Table


def prediction_frame(model: Model, X: Any, level: float) -> Any:
    if is_lazy(X):
        if not is_frame(X):
            raise NeurofitError("predict_frame takes a Dask frame. For a Dask array, use predict.")
        meta = dict.fromkeys(model.target.result_names(result_parts(model)), float) | {"notes": str}
        return X.map_partitions(partial(_in_memory, model.for_workers(1), level), meta=meta)
    return _in_memory(model, level, X)


def _in_memory(model: Model, level: float, X: Any) -> Any:
    table, _, misfits = _read(model, X)
    numbers, notes, of_row = answers(model, table, misfits, level)
    columns = {**numbers, "notes": np.array(notes, object)[of_row].tolist()}
    for finding in gross_drift(model, table):
        warnings.warn(finding.message, stacklevel=4)
    frame = frame_like(X, columns)
    return frame.astype({"notes": str}) if hasattr(X, "iloc") else frame


def _read(model: Model, X: Any) -> FrameReading:
    if is_frame(X) and not len(X):
        columns = model.encoder.columns
        return FrameReading(Table(columns, np.empty((0, len(columns)))))
    return read_frame(X, model.schema, has_notes=True)


def frame_like(X: Any, columns: dict[str, Any]) -> Any:
    """With a row for each of X's, and its index. A Polars frame if X is an array or records."""
    import narwhals.stable.v2 as nw

    if hasattr(X, "iloc"):
        rows = X if is_frame(X) else X.to_frame().T
        return type(rows)(columns, rows.index)
    backend: Any = nw.get_native_namespace(X) if is_frame(X) else "polars"
    return nw.from_dict(columns, backend=backend).to_native()
