"""The bytes of the files that a user names: found, unpacked, and readable from any place."""

import codecs
import glob
import gzip
import io
import os
import sys
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from neurofit.errors import NeurofitError
from neurofit.files import as_path, scratch_space
from neurofit.reading.limits import check_unpacked_size

STANDARD_INPUT = "-"
_NO_TABLES = (".neurofit", ".checkpoint", ".onnx", ".html", ".png", ".svg", ".pdf", ".gif", ".md")
_GZIP = b"\x1f\x8b"
_BLOCK_BYTES, _HEAD_BYTES = 1 << 22, 1 << 20
_HELD_IN_MEMORY = 1 << 25


def files_named(names: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """A name may be a folder, or a pattern such as sales/*.csv. No file is given twice."""
    found: dict[str, Path] = {}
    for path in map(as_path, names):
        matches = [path]
        if path.is_dir() or (glob.has_magic(str(path)) and not os.path.lexists(path)):
            pattern = Path(glob.escape(str(path)), "**") if path.is_dir() else path
            # Path.glob would take hidden files too, and no absolute pattern.
            listed = glob.glob(str(pattern), recursive=True)  # noqa: PTH207
            matches = sorted(filter(Path.is_file, map(Path, listed)))
            if path.is_dir():
                matches = [match for match in matches if _may_hold_data(match.relative_to(path))]
            if not matches:
                raise NeurofitError(f"Cannot read {path}: no file matches it.")
        found |= {os.path.realpath(match): match for match in matches}
    return list(found.values())


def _may_hold_data(path: Path) -> bool:
    """Writers such as Spark mark their own files and folders with an underscore."""
    return path.suffix.lower() not in _NO_TABLES and not any(part[0] == "_" for part in path.parts)


class _Store:
    """Holds what cannot be read twice, or from the middle. Much of it goes to a nameless file."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        self.lock, self.size = threading.Lock(), 0
        weakref.finalize(self, self.file.close)

    def add(self, blocks: Iterable[bytes]) -> tuple[int, int]:
        """Returns where they start, and their size."""
        start = self.size
        for block in blocks:
            with self.lock, scratch_space():
                self.file.seek(self.size)
                self.size += self.file.write(block)
                self.file.flush()
        return start, self.size - start

    def read(self, start: int, size: int) -> bytes:
        with self.lock:
            self.file.seek(start)
            return self.file.read(size)


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    content: Path | _Store
    offset: int = 0

    @cached_property
    def start(self) -> bytes:
        """Enough to tell the format by."""
        return self.read(0, 4096)

    @property
    def has_byte_order_mark(self) -> bool:
        return self.start.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))

    def head(self) -> bytes:
        """Enough to tell the layout by."""
        return self.read(0, _HEAD_BYTES)

    def read(self, start: int = 0, stop: int = sys.maxsize) -> bytes:
        size = max(0, min(stop, self.size) - start)
        if isinstance(self.content, _Store):
            return self.content.read(self.offset + start, size)
        with _explained(self.name), self.content.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def blocks(self) -> Iterator[bytes]:
        return (
            self.read(start, start + _BLOCK_BYTES) for start in range(0, self.size, _BLOCK_BYTES)
        )

    def holding(self, blocks: Iterable[bytes], store: _Store | None = None) -> Self:
        """Another content under this name."""
        store = store or _Store()
        offset, size = store.add(blocks)
        return replace(self, size=size, content=store, offset=offset)


def open_sources(paths: Sequence[Path]) -> list[Source]:
    store = _Store()
    return [_open(path, store) for path in paths]


def _open(path: Path, store: _Store) -> Source:
    with _explained(str(path)):
        source = Source(str(path), 0, path.absolute())
        if str(path) == STANDARD_INPUT:
            source = source.holding(_blocks_of(sys.stdin.buffer), store)
        elif path.is_file():
            source = replace(source, size=path.stat().st_size)
        else:  # a pipe, if it is anything
            with path.open("rb") as pipe:
                source = source.holding(_blocks_of(pipe), store)
        return (
            source.holding(_unpacked(source), store) if source.start.startswith(_GZIP) else source
        )


def _unpacked(source: Source) -> Iterator[bytes]:
    packed = source.content if isinstance(source.content, Path) else io.BytesIO(source.read())
    size = 0
    with gzip.open(packed) as file:
        for block in _blocks_of(file):
            size += len(block)
            check_unpacked_size(source.name, source.size, size)
            yield block


def _blocks_of(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK_BYTES), b"")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise NeurofitError(f"Cannot read {name}: {cause}.") from error
