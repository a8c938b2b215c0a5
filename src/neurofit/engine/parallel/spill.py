"""A temporary file for shuffling rows between parts on one machine."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.files import scratch_space


class Spill:
    """Takes arrays of places × rows × columns, and gives back all the rows of one place.

    The file has no name, so nothing is left behind, however the process ends.
    """

    def __init__(self, shapes: Sequence[tuple[int, int, int]], dtype: Any) -> None:
        self.n_places, _, n_columns = shapes[0]
        self.first_rows = np.cumsum([0, *(shape[1] for shape in shapes)]).tolist()
        self.shape = (self.first_rows[-1], n_columns)
        self.dtype = np.dtype(dtype)
        self.lock = threading.Lock()
        with scratch_space():
            needed = self._offset(self.n_places, 0)
            folder = tempfile.gettempdir()
            if needed > (free := shutil.disk_usage(folder).free):
                raise NeurofitError(
                    f"Mixing the rows needs {needed / 1e9:.1f} GB of temporary space, and {folder} "
                    f"has {free / 1e9:.1f} GB. Set TMPDIR to a folder with more."
                )
            self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def write(self, part: np.ndarray, number: int) -> None:
        with self.lock, scratch_space():
            for place, rows in enumerate(part):
                self.file.seek(self._offset(place, self.first_rows[number]))
                self.file.write(rows.data)
            self.file.flush()

    def read(self, place: int) -> np.ndarray:
        rows = np.empty(self.shape, self.dtype)
        with self.lock:
            self.file.seek(self._offset(place, 0))
            self.file.readinto(rows.data)
        return rows

    def _offset(self, place: int, row: int) -> int:
        return int((place * self.shape[0] + row) * self.shape[1] * self.dtype.itemsize)
