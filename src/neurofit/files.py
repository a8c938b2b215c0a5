"""Writing files so that nothing is ever lost."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from .errors import NeurofitError
from .wording import shortened


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise NeurofitError(f"A file's name is needed here, not {shortened(repr(given), 60)}.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's own raises where there is no home)


@contextmanager
def written_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is whole and on disk."""
    given = as_path(path)
    try:
        if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced
            with given.open("wb") as file:
                yield file
            return
        target = given.resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NeurofitError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def scratch_space() -> Iterator[None]:
    """Explains a failure to write temporary files."""
    try:
        yield
    except OSError as error:
        raise NeurofitError(
            f"Cannot write a temporary file: {error.strerror or error}. Set TMPDIR to a "
            "folder with room."
        ) from error


def unused_path(stem: str, suffix: str) -> Path:
    """stem.suffix in the working folder, or stem-2.suffix and so on if that is taken."""
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (Path(f"{stem}{ending}{suffix}") for ending in endings)
    return next(path for path in names if not os.path.lexists(path))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        for other in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise NeurofitError(
                    f"Writing {path} would replace {other}, which is in use. Choose another name."
                )
        if path.is_dir():
            raise NeurofitError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if not path.exists() and not os.access(path.resolve().parent, os.W_OK):
            raise NeurofitError(f"Cannot write {path}: its folder does not exist, or is read-only.")
        taken.append(path)
