"""Whether and where a command reads its table in parts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurofit.errors import NeurofitError
from neurofit.options import option
from neurofit.reading.options import ReadOptions
from neurofit.settings import Settings

from .options import given

if TYPE_CHECKING:
    from neurofit.reading.files.table_files import TableFiles


@dataclass(frozen=True, kw_only=True)
class StreamOptions:
    stream: bool | None = option(None, "Read the table in parts; by default, if it is large.")
    chunk_rows: int | None = option(None, "About how many rows a part has. Implies --stream.")
    scheduler: str | None = option(None, "Work on the Dask cluster at this address.")

    def __post_init__(self) -> None:
        if self.chunk_rows is not None and not (
            isinstance(self.chunk_rows, int) and self.chunk_rows > 0
        ):
            raise NeurofitError(
                f"--chunk-rows must be a whole number from 1, not {self.chunk_rows!r}."
            )
        if self.stream is False and (self.chunk_rows or self.scheduler):
            raise NeurofitError(
                "--chunk-rows and --scheduler read in parts, so they cannot go with --no-stream."
            )


@contextmanager
def table_files(paths: Sequence[Path], options: dict[str, Any]) -> Iterator["TableFiles"]:
    """The files as the options want them read, with any cluster connected."""
    from neurofit.engine.parallel.partitions import LocalPartitions
    from neurofit.reading.files.table_files import Streaming, TableFiles

    streaming, read_options = (
        StreamOptions(**given(StreamOptions, options)),
        ReadOptions(**given(ReadOptions, options)),
    )
    stream = True if streaming.chunk_rows or streaming.scheduler else streaming.stream
    spread: Any = partial(LocalPartitions, n_jobs=_n_jobs(options))
    connection: Any = nullcontext()
    if streaming.scheduler:
        from neurofit.engine.parallel.cluster import connected, from_makers

        spread, connection = from_makers, connected(str(streaming.scheduler))
    files = TableFiles(paths, read_options, Streaming(stream, streaming.chunk_rows, spread))
    if streaming.scheduler:
        files.require_plain_files()
    with connection:
        yield files


def _n_jobs(options: dict[str, Any]) -> int | None:
    return given(Settings, options).get("n_jobs")
