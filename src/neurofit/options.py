"""Declaring an option once, for Python's signatures and help, and for the command line."""

import inspect
import textwrap
from collections.abc import Iterable
from dataclasses import Field, field, fields
from numbers import Real
from typing import Any

_DOC_WIDTH = 88


def option(default: Any, help: str, *, is_text: bool = False, is_python_only: bool = False) -> Any:
    """A dataclass field with its description. Unless it `is_text`, the command reads its value as
    a number, a list of numbers or a lower-case word."""
    metadata = {"help": help, "is_text": is_text, "is_python_only": is_python_only}
    return field(default=default, metadata=metadata)


def text_option(default: Any, help: str) -> Any:
    """An option whose value is kept as it was typed, such as a column's name."""
    return option(default, help, is_text=True)


def declared_options(*classes: type) -> dict[str, Field[Any]]:
    return {one.name: one for declared in classes for one in fields(declared)}


def is_default(declared: Field[Any], value: Any) -> bool:
    is_scalar = isinstance(value, str | Real | tuple)
    return bool(value == declared.default) if is_scalar else value is declared.default


def as_names(given: Any) -> tuple[str, ...]:
    """One name or several, as text."""
    if given is None:
        return ()
    return tuple(
        map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given])
    )


def with_parameters(doc: str | None, *classes: type) -> str:
    """A docstring that ends with these classes' options, as NumPy lays parameters out."""
    lines = [inspect.cleandoc(doc or ""), "", "Parameters", "----------"]
    for name, declared in declared_options(*classes).items():
        lines.append(f"{name} : default {declared.default!r}")
        lines += [f"    {line}" for line in textwrap.wrap(declared.metadata["help"], _DOC_WIDTH)]
    return "\n".join(lines)


def section_of[Section](declared: type[Section], options: dict[str, Any]) -> Section:
    """A dataclass, with those of its options that are among these."""
    return declared(
        **{name: options[name] for name in declared_options(declared) if name in options}
    )
