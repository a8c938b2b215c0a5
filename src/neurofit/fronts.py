"""Which front the user came through, so that a message names a remedy as that front spells it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from functools import partial
from typing import Any

from .wording import quote


class Front(Enum):
    COMMAND = "command"
    STUDY = "study"
    READ_TABLE = "read_table"
    ESTIMATOR = "estimator"


_front: ContextVar[Front | None] = ContextVar("front", default=None)


def current_front() -> Front:
    return _front.get() or Front.ESTIMATOR


@contextmanager
def entered_through(front: Front) -> Iterator[None]:
    """Where one front calls another, the outer one counts."""
    token = _front.set(_front.get() or front)
    try:
        yield
    finally:
        _front.reset(token)


def in_this_front[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """For a function that another thread or process will call."""
    return partial(_call_in, current_front(), function)


def _call_in[Result](front: Front, function: Callable[..., Result], *arguments: Any) -> Result:
    with entered_through(front):
        return function(*arguments)


def option_name(name: str) -> str:
    """max_iter, or --max-iter."""
    return f"--{name.replace('_', '-')}" if current_front() is Front.COMMAND else name


def spelled(name: str, value: Any) -> str:
    """dates='day-first', or --dates day-first."""
    if current_front() is not Front.COMMAND:
        return f"{name}={value:.10g}" if isinstance(value, float) else f"{name}={value!r}"
    if isinstance(value, bool):
        return option_name(name if value else f"no_{name}")
    if isinstance(value, float):
        return f"{option_name(name)}={value:.10g}"
    return f"{option_name(name)} {'none' if value is None else value}"


def spelled_column(name: str, column: str) -> str:
    """drop='price', or --drop 'price'."""
    return f"{option_name(name)}{' ' if current_front() is Front.COMMAND else '='}{quote(column)}"


def takes_reading_options() -> bool:
    """Estimators take none: their user converts the column."""
    return current_front() is not Front.ESTIMATOR


def takes_column_roles() -> bool:
    return current_front() in (Front.COMMAND, Front.STUDY)
