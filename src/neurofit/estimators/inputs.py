"""What a Python caller gives as X and y, as a dataset."""

from typing import Any

from neurofit.data.dataset import Dataset
from neurofit.data.sources.arrays import NO_SCHEMA, Schema, to_dataset
from neurofit.reading.frames import is_lazy, to_table


def dataset_of(
    X: Any, y: Any, weights: Any = None, known: Schema = NO_SCHEMA, *, with_factor: bool = False
) -> Dataset:
    """For a Dask collection, a sample that stands for the whole. `with_factor` is `scan_table`'s."""
    if is_lazy(X):
        from neurofit.data.sources.dask import lazy_dataset  # an optional extra

        return lazy_dataset(X, y, weights, known, with_factor)
    y, weights = (part.compute() if is_lazy(part) else part for part in (y, weights))
    return to_dataset(to_table(X, known.columns, known.by_name), y, weights, known.target_names)


def rows_at_hand(X: Any) -> Any:
    """X itself, or rows from all over a Dask collection."""
    if not is_lazy(X):
        return X
    from neurofit.data.sources.dask import probe_of

    return probe_of(X)[1]
