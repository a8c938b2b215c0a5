"""Writing to the terminal. Results go to standard output, and all else to standard error."""

import glob
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from neurofit.files import unused_path
from neurofit.wording import printable

INTERRUPTED = 130  # the exit status after Ctrl-C


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2))


def default_output(sources: Sequence[Path], suffix: str) -> Path:
    """A name after the input's or its folder's, in the working folder, that no file has yet."""
    source = sources[0]
    if len(sources) > 1 or (glob.has_magic(str(source)) and not source.exists()):
        try:
            source = Path(os.path.commonpath([one.absolute().parent for one in sources]))
        except ValueError:  # they are on different drives
            return unused_path("model", suffix)
    source = next(
        one for one in (source, *source.parents) if one.exists() or not glob.has_magic(str(one))
    )
    stem = Path(source.absolute().name.removesuffix(".gz")).stem
    return unused_path("model" if stem in ("-", "", "..") else stem, suffix)
