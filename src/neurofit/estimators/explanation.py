"""What `explain` returns."""

from dataclasses import dataclass
from typing import Any

from neurofit.errors import NeurofitError
from neurofit.inspection.explanation import Contributions, explain
from neurofit.model.model import Model
from neurofit.reading.frames import is_lazy

from .frames import frame_like


@dataclass(frozen=True, repr=False)
class Explanation:
    """A row's prediction is `base` plus its `contributions`, one for each column.

    For several targets at once, each of the two is a dict by the target's name.
    """

    base: Any
    contributions: Any
    parts: Contributions  # as `plot.explanation` takes them

    def __repr__(self) -> str:
        return f"base: {self.base}\ncontributions:\n{self.contributions}"


def explanation_of(model: Model, X: Any, target: str | int | None) -> Explanation:
    if is_lazy(X):
        raise NeurofitError("explain takes rows in memory. Give X.head(100), or X.compute().")
    place = None if target is None else model.target.place_of(target)
    parts = explain(model, model.table_of(X))
    parts = parts if place is None else parts.about(place)
    names = [column.name for column in parts.targets]
    bases = parts.base.tolist()
    frames = [
        frame_like(X, dict(zip(parts.table.names, own, strict=True))) for own in parts.values.T
    ]
    if len(names) == 1:
        return Explanation(bases[0], frames[0], parts)
    return Explanation(
        dict(zip(names, bases, strict=True)), dict(zip(names, frames, strict=True)), parts
    )
