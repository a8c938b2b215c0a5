"""How Python functions become machine code: compiler options, the disk cache and the notice."""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts (_nrt), which would cost an
# atomic operation for every view of an array.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_ENGINE = next(folder for folder in Path(__file__).parents if folder.name == "engine")
_ENGINE_SOURCES = b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))


@cache
def _digest(own_file: str) -> str:
    return hashlib.sha256(_ENGINE_SOURCES + Path(own_file).read_bytes()).hexdigest()[:12]


class _KernelCache(FunctionCache):
    """Numba's disk cache, made to notice every change in the sources, and to load quickly."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the date and size of the defining file, so it misses a changed callee.
        self.digest = _digest(function.__code__.co_filename)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self.digest, numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba first imports its whole compiler, for a third of a second. Loading needs none of it.
        rtsys.initialize(context)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            loaded = self._load_overload(signature, context)
            # Two processes that compile at once can put different kernels under one number.
            return loaded if loaded and loaded.signature.args == tuple(signature) else None
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # a full disk only costs time
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def pasted(function: Function) -> Function:
    """Like `inline`, but never compiled by itself, which for a long function saves seconds."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def view(function: Function) -> Function:
    """Like `inline`, for a function that returns a view made by `matmul.matrix`."""
    # Numba lets a function return an array only with reference counts on; such a view has none.
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS, "_nrt": True}
    return cast(Function, numba.njit(**options)(function))


class _CompileNotice(event.Listener):
    """Explains the pause, once in a process, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("neurofit."):
            self.given = True
            logging.getLogger("neurofit").warning(
                "neurofit is compiling its engine for this machine. This takes up to half a "
                "minute; later runs reuse the result."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
