"""What the user says about a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from neurofit.options import text_option


@dataclass(frozen=True, kw_only=True)
class RoleOptions:
    target: Sequence[str] = text_option((), "The column to predict. Repeat it for several.")
    features: Sequence[str] = text_option((), "A column to predict from; all others if not given.")
    drop: Sequence[str] = text_option((), "A column to leave out.")
    weight: str | None = text_option(None, "A column of weights: how much each row counts.")
    group: str | None = text_option(
        None, "Keep rows with one value here on one side of every split."
    )
    time: str | None = text_option(
        None, "Test on the rows that are latest in this column; none for no order."
    )
