"""Declaring a setting once, for Python signatures and the command line alike."""

from dataclasses import field
from typing import Any


def option(default: Any, help: str) -> Any:
    """A dataclass field that the command offers as an option."""
    return field(default=default, metadata={"help": help})
