"""Whole tables, with their targets among their columns: files, frames and Dask frames."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from neurofit.data.options import StreamOptions
from neurofit.engine.parallel.partitions import LocalPartitions
from neurofit.errors import NeurofitError
from neurofit.reading.files.table_files import Streaming, TableFiles
from neurofit.reading.forks import helper
from neurofit.reading.frames import frame_sheet, is_frame, is_lazy
from neurofit.reading.open_table import OpenTable, TableSource
from neurofit.reading.options import ReadOptions
from neurofit.wording import listing

_FOR_FILES = ("sheet", "encoding", "separator", "stream", "chunk_rows")


@dataclass(frozen=True)
class FrameSource:
    frame: Any
    options: ReadOptions
    name: str = "a data frame"

    def open(self, wanted: Sequence[str], verbatim: bool = False) -> OpenTable:
        if not is_lazy(self.frame):
            return OpenTable([frame_sheet(self.frame)], self.options)
        from .dask import open_dask_frame  # an optional extra

        return open_dask_frame(self.frame, self.options)


def table_source(given: Any, options: ReadOptions, streaming: Streaming) -> TableSource:
    """From a frame, a file's name, or a list of names."""
    if is_frame(given):
        return FrameSource(given, options)
    names = given if isinstance(given, list | tuple) else [given]
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise NeurofitError(
            f"A table is a data frame, a file's name or a list of names, not a "
            f"{type(given).__name__}. For arrays, use NeuronRegressor or NetworkRegressor."
        )
    return TableFiles(names, options, streaming)


@contextmanager
def opened_source(
    given: Any, options: ReadOptions, parts: StreamOptions, n_jobs: int | None = None
) -> Iterator[TableSource]:
    """The table as the options want it read, with any cluster connected."""
    stated = vars(options) | vars(parts)
    if is_frame(given) and (unusable := [name for name in _FOR_FILES if stated[name]]):
        raise NeurofitError(f"A data frame has no use for {listing(unusable)}, which is for files.")
    spread: Any = partial(LocalPartitions, n_jobs=n_jobs)
    connection: Any = nullcontext()
    if parts.scheduler:
        from neurofit.engine.parallel.cluster import connected, from_makers  # an optional extra

        spread = from_makers
        connection = connected(str(parts.scheduler))
    source = table_source(given, options, Streaming(parts.is_wanted, parts.chunk_rows, spread))
    if parts.scheduler and isinstance(source, TableFiles):
        source.require_plain_files()
    elif parts.scheduler and not is_lazy(given):
        raise NeurofitError(
            "A scheduler works on files or a Dask frame, and this frame is in memory."
        )
    with connection:
        yield source


def safe_after_fork(function: Callable[..., Any], source: TableSource, *arguments: Any) -> Any:
    """`function(source, *arguments)`, in a helper process if Polars cannot run in this one."""
    if helper.is_needed and isinstance(source, FrameSource) and not is_lazy(source.frame):
        return helper.call(function, source, *arguments)
    return function(source, *arguments)
