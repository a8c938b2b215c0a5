"""How Python functions become machine code: compiler options, and the notice."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event


def _if_known(**options: Any) -> dict[str, Any]:
    """Those of these undocumented options that this Numba has."""
    with suppress(ImportError):
        from numba.core.cpu import CPUTargetOptions

        return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}
    return {}


# Kernels allocate nothing, so they can do without reference counts (_nrt), which would cost an
# atomic operation for every view of an array.
_OPTIONS = {"nogil": True, "error_model": "numpy"} | _if_known(_nrt=False, no_cfunc_wrapper=True)
_INNER = _OPTIONS | _if_known(no_cpython_wrapper=True)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(Exception):  # no folder is writable, or Numba's private names have changed
        from .cache import KernelCache

        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def pasted[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline`, but never compiled by itself, which for a long function saves seconds."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def view[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline`, for a function that returns a view made by `matmul.matrix`."""
    # Numba lets a function return an array only with reference counts on; such a view has none.
    return cast(Function, numba.njit(forceinline=True, **_INNER | _if_known(_nrt=True))(function))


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
