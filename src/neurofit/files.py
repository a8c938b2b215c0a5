"""Writing files so that nothing is ever lost."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from .errors import NeurofitError


@contextmanager
def written_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is whole and on disk."""
    given = Path(path).expanduser()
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


def unused_path(stem: str, suffix: str) -> Path:
    """stem.suffix in the working folder, or stem-2.suffix and so on if that is taken."""
    names = (Path(f"{stem}{f'-{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(path for path in names if not os.path.lexists(path))
