"""The targets' names, and their scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurofit.tables.column import Column
from neurofit.tables.names import Names


@dataclass(frozen=True)
class Target:
    """y = centre + unit · the network's output."""

    columns: tuple[Column, ...]
    is_vector: bool
    centre: np.ndarray
    unit: np.ndarray
    spread: np.ndarray  # a typical distance from the middle
    lowest: np.ndarray

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def place_of(self, target: str | int) -> int:
        """By its name or its position."""
        if isinstance(target, str):
            return self.names.index(Names(self.names).find(target))
        return range(len(self.names))[target]

    def result_names(self, parts: Sequence[str]) -> list[str]:
        """Column names for these parts of each target's result, such as lower and upper."""
        has_several = len(self.names) > 1
        return [f"{part}_{name}" if has_several else part for name in self.names for part in parts]

    def scaled(self, y: np.ndarray) -> np.ndarray:
        return (y - self.centre) / self.unit

    def unscaled(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.unit + self.centre
