"""What the user says about a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..options import option


@dataclass(frozen=True, kw_only=True)
class Roles:
    target: Sequence[str] = option((), "The column to predict. Repeat it for several.")
    features: Sequence[str] = option((), "A column to predict from; all others if not given.")
    drop: Sequence[str] = option((), "A column to leave out.")
    weight: str | None = option(None, "A column of weights: how much each row counts.")
    group: str | None = option(None, "Keep rows with one value here on one side of every split.")
    time: str | None = option(
        None, "Test on the rows that are latest in this column; none for no order."
    )
