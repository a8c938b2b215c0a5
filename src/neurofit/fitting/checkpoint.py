"""The checkpoint file, from which a study that was killed can resume.

A study makes the same training runs in the same order whenever it is repeated. So it is enough to
keep each run's latest state: finished runs then end at once, and the last one resumes.
"""

import hashlib
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from neurofit.data.dataset import Dataset
from neurofit.engine.training.trainer import Snapshot
from neurofit.errors import NeurofitError
from neurofit.model.io.tensor_file import Format

_FORMAT = Format("neurofit checkpoint", 1, "checkpoint")
_SHORTEST_WAIT = 1.0  # seconds between saves
_SAVING_SHARE = 0.05  # of the time, at most


class Checkpoint:
    def __init__(self, path: Path, datasets: Iterable[Dataset], options: object) -> None:
        """The datasets and the options identify the study, so that no other resumes from it."""
        self.path, self.identity = path, _identity(datasets, options)
        self.runs: dict[int, Snapshot] = {}
        self.current, self.due = -1, time.monotonic() + _SHORTEST_WAIT
        if path.exists():
            identity, tensors, _ = _FORMAT.read(path)
            if identity != self.identity:
                raise NeurofitError(
                    f"The checkpoint {path} is from other data, other options or another version "
                    "of neurofit. Delete it to start afresh, or name another file."
                )
            for key, tensor in tensors.items():
                run, name = key.split("/")
                self.runs.setdefault(int(run), {})[name] = tensor

    def begin_run(self) -> Snapshot:
        self.current += 1
        return self.runs.get(self.current, {})

    def offer(self, snapshot: Callable[[], Snapshot], is_last: bool = False) -> None:
        is_due = (started := time.monotonic()) >= self.due
        if is_due or is_last:
            self.runs[self.current] = snapshot()
        if is_due:
            tensors = {
                f"{run}/{name}": tensor
                for run, kept in self.runs.items()
                for name, tensor in kept.items()
            }
            _FORMAT.write(self.path, self.identity, tensors)
            self.due = started + max(_SHORTEST_WAIT, (time.monotonic() - started) / _SAVING_SHARE)


def _identity(datasets: Iterable[Dataset], options: object) -> str:
    digest = hashlib.sha256(repr((version("neurofit"), options)).encode())
    for data in datasets:
        digest.update(repr((data.table.columns, data.n_rows)).encode())
        digest.update(data.parts(None).fold(_digest_of_rows, _digest_of_parts))
    return digest.hexdigest()


def _digest_of_rows(part: Dataset) -> bytes:
    arrays = part.fingerprints(), part.weights, part.groups, part.times
    return _digest_of_parts([b"" if array is None else array.tobytes() for array in arrays])


def _digest_of_parts(parts: list[bytes]) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()
