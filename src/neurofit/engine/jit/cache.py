"""Numba's disk cache, made to notice every change in the sources, to load quickly and to heal.

It relies on Numba's private names. If they change, `compile.py` does without a cache.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

_ENGINE = next(folder for folder in Path(__file__).parents if folder.name == "engine")
_ENGINE_SOURCES = b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))


@cache
def _digest(own_file: str) -> str:
    return hashlib.sha256(_ENGINE_SOURCES + Path(own_file).read_bytes()).hexdigest()[:12]


class _CheckedKernels(CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it is stored under a checksum."""

    def reduce(self, compiled: Any) -> Any:
        content = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, context: Any, stored: Any) -> Any:
        checksum, content = stored
        if hashlib.sha256(content).digest() != checksum:
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(context, pickle.loads(content))


class KernelCache(FunctionCache):
    _impl_class = _CheckedKernels

    def __init__(self, function: Callable[..., Any]) -> None:
        if not hasattr(FunctionCache, "_index_key"):  # then stale kernels would go unnoticed
            raise AttributeError("Numba's cache has changed")
        super().__init__(function)
        # Numba watches only the date and size of the defining file, so it misses a changed callee.
        self.digest = _digest(function.__code__.co_filename)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self.digest, numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, for a third of a second.
            rtsys.initialize(context)
            loaded = self._load_overload(signature, context)
        except Exception:  # whatever is wrong, the kernel is compiled and saved afresh
            with suppress(Exception):
                self.flush()
            return None
        # Two processes that compile at once can put different kernels under one number.
        return loaded if loaded and loaded.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk only costs time
            super().save_overload(signature, compiled)
