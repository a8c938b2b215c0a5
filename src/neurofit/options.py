"""Declaring a setting once, for Python signatures and the command line alike."""

from dataclasses import field
from typing import Any


def option(default: Any, help: str, *, is_text: bool = False) -> Any:
    """A dataclass field that the command offers as an option. Unless it `is_text`, the command
    reads its value as a number, a list of numbers or a lower-case word."""
    return field(default=default, metadata={"help": help, "is_text": is_text})


def text_option(default: Any, help: str) -> Any:
    """An option whose value is kept as it was typed, such as a column's name."""
    return option(default, help, is_text=True)
