"""Lazy predictions: an array for a Dask array, and columns with the same index for a frame."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurofit.data.sources.dask import delayed_parts
from neurofit.engine.parallel.cluster import DaskPartitions, dask
from neurofit.model.model import Model
from neurofit.reading.frames import is_frame
from neurofit.tables.names import Names
from neurofit.tables.table import BY_NAME, used_names


@dataclass(frozen=True)
class _Predictor:
    predict: Callable[[Model, Any], np.ndarray]
    model: Model
    parts: tuple[str, ...]  # of the result for one target

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the result for one row."""
        target = self.model.target
        by_target = () if target.is_vector else (len(target.names),)
        return (*by_target, len(self.parts)) if len(self.parts) > 1 else by_target

    def of_array(self, rows: Any) -> np.ndarray:
        return self.predict(self.model, rows) if len(rows) else np.empty((0, *self.shape))

    def of_frame(self, rows: Any) -> Any:
        names = self.model.target.result_names(self.parts)
        frame = type(rows)(self.of_array(rows).reshape(len(rows), len(names)), rows.index, names)
        return frame if self.shape else frame[names[0]]


def lazily(
    predict: Callable[[Model, Any], np.ndarray], model: Model, X: Any, parts: tuple[str, ...]
) -> Any:
    """`predict` on each part of X. It gives these `parts` for each target."""
    predictor = _Predictor(predict, model.for_workers(1), parts)
    if is_frame(X):
        if model.matching == BY_NAME and list(X.columns) != list(range(len(X.columns))):
            names = Names(list(map(str, X.columns)))
            for name in used_names(model.encoder.columns):  # fail now, and not at compute()
                names.find(name)
        return X.map_partitions(
            predictor.of_frame, meta=predictor.of_frame(dask.dataframe.utils.make_meta(X))
        )
    results = DaskPartitions[Any](delayed_parts(X)).mapped(predictor.of_array).parts
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(results)
    arrays = [
        dask.array.from_delayed(one, (size, *predictor.shape), float)
        for one, size in zip(results, sizes, strict=True)
    ]
    return dask.array.concatenate(arrays)
