"""The X, y, weights and groups that a caller gives to an estimator, as a dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.errors import NeurofitError
from neurofit.reading.frames import is_frame, is_lazy, require_same_order, to_table
from neurofit.tables.column import ANY_CATEGORY, NUMBER, Column
from neurofit.tables.names import Names
from neurofit.tables.splits import fingerprints, group_keys
from neurofit.tables.table import BY_POSITION, Schema, Table
from neurofit.wording import count, quoted

ALL_WEIGHTS_ZERO = "All sample weights are zero, so there is nothing to learn from."


def dataset_of(
    X: Any,
    y: Any,
    weights: Any = None,
    groups: Any = None,
    schema: Schema | None = None,
    *,
    with_factor: bool = False,
) -> Dataset:
    """Rows of weight 0 are left out. `with_factor` is for the scan of a Dask collection."""
    if is_lazy(X):
        from .dask import lazy_dataset  # an optional extra

        return lazy_dataset(X, y, weights, groups, schema, with_factor)
    y, weights, groups = (one.compute() if is_lazy(one) else one for one in (y, weights, groups))
    if not len(data := dataset_in_memory(X, y, weights, groups, schema)):
        raise NeurofitError(ALL_WEIGHTS_ZERO)
    return data


def rows_in_memory(X: Any) -> Any:
    """X itself, or rows from all over a Dask collection."""
    if not is_lazy(X):
        return X
    from .dask import probe_of

    return probe_of(X)[1]


def dataset_in_memory(X: Any, y: Any, weights: Any, groups: Any, schema: Schema | None) -> Dataset:
    """A frame of targets is matched by name to those of the `schema`."""
    require_same_order(X, y=y, sample_weight=weights, groups=groups)
    table = to_table(X, schema)
    targets, names, is_vector = _as_targets(y, schema.target_names if schema else ())
    if len(targets) != len(table):
        raise NeurofitError(
            f"X and y have inconsistent numbers of samples: {len(table)} and {len(targets)}."
        )
    # A blank in one of several targets is fine.
    if not np.isfinite(targets).all() and len(
        bad := np.flatnonzero(np.isinf(targets).any(axis=1) | np.isnan(targets).all(axis=1))
    ):
        raise NeurofitError(
            f"y contains NaN or infinity in {count(len(bad), 'row')}, first at position {bad[0]}. "
            "Leave those rows out."
        )
    places = np.arange(len(table)) if is_frame(X) else None
    keys = None if groups is None else _as_group_keys(groups, table, targets)
    return with_weights(
        Dataset(table, targets, tuple(map(Column, names)), is_vector, groups=keys, places=places),
        weights,
    )


def _as_group_keys(groups: Any, table: Table, targets: np.ndarray) -> np.ndarray:
    values = np.asarray(groups)
    if values.shape not in ((len(table),), (len(table), 1)):
        raise NeurofitError(
            f"groups needs a value for each of the {count(len(table), 'row')}, as X['patient'] "
            f"would give, but has shape {values.shape}."
        )
    values = values.ravel()
    if values.dtype.kind in "biu":  # as floats, long ids would be rounded together
        return values.astype(np.uint64)
    column = to_table(
        values[:, np.newaxis],
        Schema(
            (Column("groups", NUMBER if values.dtype.kind == "f" else ANY_CATEGORY),), BY_POSITION
        ),
    )
    return group_keys(column, fingerprints(table.values, targets))


def with_weights(data: Dataset, given: Any) -> Dataset:
    if given is None:
        return data
    weights = _as_floats(given, "sample_weight")
    weights = np.full(len(data), weights) if weights.ndim == 0 else weights
    if weights.shape != (len(data),):
        raise NeurofitError(
            f"sample_weight has shape {weights.shape}, but there are {len(data)} rows."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise NeurofitError("Sample weights must be numbers from 0 up, with none missing.")
    data = replace(data, weights=np.ascontiguousarray(weights))
    return data if weights.all() else data.take(np.flatnonzero(weights))


def _as_targets(y: Any, known: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...], bool]:
    if y is None:
        raise NeurofitError("This estimator requires y to be passed, but the target y is None.")
    if is_frame(y):
        table = to_table(y)
        if others := [column.name for column in table.columns if column.kind != NUMBER]:
            raise NeurofitError(f"Targets must be numbers, and {quoted(others)} is not.")
        own = [Names(table.names).get(name) for name in known]
        table = table.select(list(map(str, own))) if own and all(own) else table
        targets = table.values
        names = table.names if table.named else []
    else:
        name = getattr(y, "name", None)
        targets = _as_floats(y, "y")
        names = [name] if isinstance(name, str) and name else []
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise NeurofitError(
            f"y must have a value or a row for each row, not shape {targets.shape}."
        )
    matrix = np.ascontiguousarray(targets if targets.ndim == 2 else targets[:, np.newaxis])
    n_targets = matrix.shape[1]
    if known and n_targets != len(known):
        raise NeurofitError(f"y has {count(n_targets, 'target')}, but the model has {len(known)}.")
    names = names or (["y"] if n_targets == 1 else [f"y{k}" for k in range(n_targets)])
    return matrix, known or tuple(names), targets.ndim == 1


def _as_floats(values: Any, name: str) -> np.ndarray:
    try:
        array = (
            np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else np.asarray(values)
        )
        if array.dtype.kind in "cmM":
            raise TypeError(
                "Complex data not supported" if array.dtype.kind == "c" else "it holds times"
            )
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise NeurofitError(f"{name} must be numbers: {error}.") from error
