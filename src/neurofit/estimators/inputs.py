"""What a Python caller gives as X and y, as a dataset."""

from typing import Any

from ..model.dataset import Dataset
from ..model.given import NOTHING_KNOWN, Known, to_dataset
from ..tables.frames import is_lazy, to_table


def dataset_of(
    X: Any, y: Any, weights: Any = None, known: Known = NOTHING_KNOWN, *, with_factor: bool = False
) -> Dataset:
    """For a Dask collection, a sample that stands for the whole. `with_factor` is `survey`'s."""
    if is_lazy(X):
        from ..scale.collections import lazy_dataset  # an optional extra

        return lazy_dataset(X, y, weights, known, with_factor)
    y, weights = (part.compute() if is_lazy(part) else part for part in (y, weights))
    return to_dataset(to_table(X, known.columns, known.by_name), y, weights, known.target_names)


def rows_at_hand(X: Any) -> Any:
    """X itself, or rows from all over a Dask collection."""
    if not is_lazy(X):
        return X
    from ..scale.collections import probe_of

    return probe_of(X)[1]
