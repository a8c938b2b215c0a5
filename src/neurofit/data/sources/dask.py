"""Dask frames and arrays, as datasets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.scan import ReadPart, scan_table
from neurofit.engine.parallel.cluster import DaskPartitions, dask
from neurofit.engine.parallel.threads import spans_of
from neurofit.errors import NeurofitError
from neurofit.reading.frames import frame_sheet, is_frame, is_lazy, to_table
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.open_table import OpenTable
from neurofit.reading.options import ReadOptions
from neurofit.tables.checks.ids import find_text_ids
from neurofit.tables.checks.text import with_free_text
from neurofit.tables.column import ANY_CATEGORY, Column
from neurofit.tables.table import Schema, Table

from .arrays import ALL_WEIGHTS_ZERO, dataset_in_memory

_PROBE_ROWS, _FEWEST_PROBE_ROWS = 40_000, 10
_SHUFFLES = ("diskshuffle-", "p2pshuffle-", "hashjoinp2p-")
_SHUFFLE_STEPS = ("shuffle-partition-", "shuffle-barrier-")


def lazy_dataset(
    X: Any, y: Any, weights: Any, groups: Any, schema: Schema | None, with_factor: bool
) -> Dataset:
    """A sample of the rows, and what a scan of them all showed."""
    beside = {"y": y, "sample_weight": weights, "groups": groups}
    _require_one_order(X, **beside)
    sizes, rows = probe_of(X)
    probe = to_table(rows, schema)
    schema = schema or Schema(_columns_for_parts(probe, rows), probe.matching)
    cut = [_cut_like(values, name, sizes) for name, values in beside.items()]
    parts = DaskPartitions[Any](delayed_parts(X)).mapped(
        partial(_read_part, schema), *cut, range(len(sizes))
    )
    data = scan_table(parts, (sum(sizes), len(probe.columns) + 1), with_factor=with_factor).data
    if data is None:
        raise NeurofitError(ALL_WEIGHTS_ZERO)
    return data


def open_dask_frame(frame: Any, options: ReadOptions) -> OpenTable:
    sizes, rows = probe_of(frame)
    first_rows = np.cumsum([0, *sizes[:-1]]).tolist()
    sheets = DaskPartitions[Any](delayed_parts(frame)).mapped(_part_sheet, first_rows)
    return OpenTable([frame_sheet(rows)], options, parts=lambda *_: sheets, n_rows=sum(sizes))


def _part_sheet(frame: Any, first_row: int) -> Sheet | None:
    if not len(frame):
        return None
    return replace(frame_sheet(frame), lines=first_row + np.arange(len(frame)), is_part=True)


def probe_of(X: Any) -> tuple[Sequence[int], Any]:
    """The number of rows in each part, and some rows of each."""
    parts = DaskPartitions[Any](delayed_parts(X))
    most = max(_FEWEST_PROBE_ROWS, _PROBE_ROWS // len(parts))
    sizes, probes = zip(*parts.fold(partial(_probe, most), partial(sum, start=[])), strict=True)
    return sizes, _stacked(probes)


def _require_one_order(X: Any, **others: Any) -> None:
    """A shuffle leaves rows in another order each time it runs, so X and y must share one run."""
    for name, values in others.items():
        if (is_lazy(values) or hasattr(values, "__len__")) and _shuffles(values) != _shuffles(X):
            raise NeurofitError(
                f"The rows of X and {name} may not line up: they come out of a merge, set_index or "
                "shuffle, whose order differs from run to run. Take both as columns of one Dask "
                "frame, or persist() that frame before you split it."
            )


def _shuffles(values: Any) -> set[str]:
    """The names of the shuffles in its Dask graph that have not run yet."""
    keys = delayed_parts(values)[0].__dask_graph__() if is_lazy(values) else ()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    is_pending = any(name.startswith(_SHUFFLE_STEPS) for name in names)
    return {name for name in names if is_pending and name.startswith(_SHUFFLES)}


def delayed_parts(collection: Any) -> list[Any]:
    if not any(hasattr(type(collection), name) for name in ("chunks", "divisions")):
        raise NeurofitError(
            f"A Dask {type(collection).__name__} is not a table. Give a Dask data frame or array."
        )
    if hasattr(collection, "chunks"):
        collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    # If their graphs were optimised separately, X and y could be partitioned differently.
    return np.array(collection.to_delayed(optimize_graph=False), object).ravel().tolist()


def _probe(most: int, part: Any) -> list[tuple[int, Any]]:
    rows = slice(None, None, 1 + len(part) // most)
    return [(len(part), (part.iloc[rows] if hasattr(part, "iloc") else part[rows]).copy())]


def _stacked(probes: Sequence[Any]) -> Any:
    probes = [probe for probe in probes if len(probe)] or probes[:1]
    if not hasattr(probes[0], "iloc"):
        return np.concatenate(probes)
    import pandas as pd  # installed wherever there is a Dask frame

    stacked = pd.concat(probes, ignore_index=True)
    if not is_frame(stacked):
        return stacked
    # Categories that differ from part to part would become plain values.
    return stacked.astype(
        {name: "category" for name, kind in probes[0].dtypes.items() if kind == "category"}
    )


def _columns_for_parts(probe: Table, rows: Any) -> tuple[Column, ...]:
    probe = with_free_text(probe)
    ids = find_text_ids(probe) if probe.named else []
    columns = probe.ignoring([name for finding in ids for name in finding.columns]).columns
    # Where the probe found a column blank, its type must tell what it will hold.
    types = rows.dtypes if is_frame(rows) else [rows.dtype] * len(columns)
    are_text = np.isnan(probe.values).all(axis=0) & [one.kind in "OU" for one in types]
    return tuple(
        Column(one.name, ANY_CATEGORY) if is_text else one.opened()
        for one, is_text in zip(columns, are_text, strict=True)
    )


def _cut_like(values: Any, name: str, sizes: Sequence[int]) -> list[Any]:
    """Targets, weights or groups, in the same parts as X."""
    if not is_lazy(values) and not hasattr(values, "__len__"):
        return [values] * len(sizes)
    has_length = not is_lazy(values) or (
        hasattr(values, "chunks") and not np.isnan(values.shape[0])
    )
    if has_length and len(values) != sum(sizes):
        raise NeurofitError(
            f"X and {name} have inconsistent numbers of samples: {sum(sizes)} and {len(values)}."
        )
    if not is_lazy(values):
        rows = getattr(values, "iloc", values)
        return [dask.delayed(rows[span], traverse=False) for span in spans_of(sizes)]
    parts = delayed_parts(values.rechunk({0: tuple(sizes)}) if has_length else values)
    if len(parts) != len(sizes):
        raise NeurofitError(
            f"X has {len(sizes)} partitions and {name} has {len(parts)}. Take both from one "
            "frame, or partition them alike."
        )
    return parts


def _read_part(schema: Schema, X: Any, y: Any, weights: Any, groups: Any, number: int) -> ReadPart:
    if not len(X) and not (hasattr(y, "__len__") and len(y)):
        return ReadPart(None, 0)
    try:
        data = dataset_in_memory(X, y, weights, groups, schema)
        return ReadPart(replace(data, places=None), len(X))
    except NeurofitError as error:
        raise NeurofitError(f"In partition {number}: {error}") from error
