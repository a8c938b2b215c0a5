"""Files of arrays and a description, in safetensors, under a checksum. Reading one runs no code."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np
import safetensors
import safetensors.numpy

from neurofit.errors import NeurofitError
from neurofit.files import as_path, written_atomically

type Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    noun: str  # what such a file holds, and the key of its description

    def write(self, path: str | os.PathLike[str], description: str, tensors: Tensors) -> None:
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        metadata = {
            "format": self.name,
            "format_version": str(self.version),
            self.noun: description,
            "sha256": _digest(description, tensors),
        }
        content = safetensors.numpy.save(tensors, metadata)
        with written_atomically(path) as file:
            file.write(content)

    def read(self, path: str | os.PathLike[str]) -> tuple[str, Tensors, int]:
        """The description, the tensors, and the format's version, which may be an earlier one."""
        if not (file := as_path(path)).is_file():
            raise NeurofitError(f"Cannot read {path}: there is no such file.")
        try:
            with safetensors.safe_open(file, "numpy") as opened:
                metadata, names = opened.metadata() or {}, opened.keys()
                self._check(path, metadata)
                tensors = {name: opened.get_tensor(name) for name in names}
        except (safetensors.SafetensorError, OSError, TypeError) as error:
            raise NeurofitError(
                f"{path} is not a neurofit {self.noun}, or is cut short ({error})."
            ) from error
        description = metadata.get(self.noun, "")
        if metadata.get("sha256") != _digest(description, tensors):
            raise NeurofitError(f"{path} is damaged or was altered: its checksum does not match.")
        return description, tensors, int(metadata["format_version"])

    def _check(self, path: object, metadata: dict[str, str]) -> None:
        if metadata.get("format") != self.name:
            raise NeurofitError(f"{path} is a safetensors file, but not a neurofit {self.noun}.")
        if (version := metadata.get("format_version", "")) not in map(
            str, range(1, self.version + 1)
        ):
            raise NeurofitError(
                f"{path} has format version {version}, and this neurofit reads up to "
                f"{self.version}. Upgrade neurofit to open it."
            )


def _digest(description: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
