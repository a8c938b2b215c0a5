"""Predictions, bounds and notes as a frame of the caller's kind."""

from functools import partial
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.model.model import Model
from neurofit.model.notes import RESULT_PARTS, result_columns, row_notes
from neurofit.reading.frames import FrameReading, is_frame, is_lazy, read_frame
from neurofit.tables.table import Table


def prediction_frame(model: Model, X: Any, level: float) -> Any:
    if is_lazy(X):
        if not is_frame(X):
            raise NeurofitError("predict_frame takes a Dask frame. For a Dask array, use predict.")
        meta = dict.fromkeys(model.target.result_names(RESULT_PARTS), float) | {"notes": str}
        return X.map_partitions(partial(_in_memory, model.for_workers(1), level), meta=meta)
    return _in_memory(model, level, X)


def _in_memory(model: Model, level: float, X: Any) -> Any:
    import narwhals.stable.v2 as nw

    columns_read = model.encoder.columns
    if is_frame(X) and not len(X):
        table, _, misfits = FrameReading(Table(columns_read, np.empty((0, len(columns_read)))))
    else:
        table, _, misfits = read_frame(X, model.schema, has_notes=True)
    columns: dict[str, Any] = result_columns(model, table, level)
    notes, of_row = row_notes(model, table, misfits, level)
    columns["notes"] = np.array(notes, object)[of_row].tolist()
    if hasattr(X, "iloc"):
        return type(X)(columns, X.index).astype({"notes": str})
    return nw.from_dict(
        columns, backend=nw.get_native_namespace(X) if is_frame(X) else "polars"
    ).to_native()
