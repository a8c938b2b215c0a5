"""What a user can say about a table's columns, and about reading it in parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from neurofit.errors import NeurofitError
from neurofit.fronts import option_name, spelled
from neurofit.options import as_names, option, text_option


@dataclass(frozen=True, kw_only=True)
class RoleOptions:
    target: Sequence[str] = text_option((), "The column to predict, or several.")
    features: Sequence[str] = text_option((), "Columns to predict from; all others if not given.")
    drop: Sequence[str] = text_option((), "Columns to leave out.")
    weight: str | None = text_option(None, "A column of weights: how much each row counts.")
    group: str | None = text_option(
        None, "Rows with one value in this column belong together, and the error is for new groups."
    )

    def __post_init__(self) -> None:
        for name in ("target", "features", "drop"):
            if hasattr(values := getattr(self, name), "name"):  # a series, or an index of names
                is_names = all(isinstance(value, str) for value in values)
                if not is_names or hasattr(values, "iloc"):
                    raise NeurofitError(
                        f"{name} takes the names of columns of the table, not their values."
                    )
            object.__setattr__(self, name, as_names(values))
        for name in ("weight", "group"):
            value = getattr(self, name)
            if not isinstance(value, str | Integral | None):
                raise NeurofitError(
                    f"{name} is the name of a column of the table, not a {type(value).__name__}."
                )
            object.__setattr__(self, name, None if value is None else str(value))


@dataclass(frozen=True, kw_only=True)
class StreamOptions:
    stream: bool | None = option(None, "Read files in parts; by default, if the table is large.")
    chunk_rows: int | None = option(None, "About how many rows a part has. Implies streaming.")
    scheduler: str | None = text_option(None, "Work on the Dask cluster at this address.")

    @property
    def is_wanted(self) -> bool | None:
        return True if self.chunk_rows or self.scheduler else self.stream

    def __post_init__(self) -> None:
        chunk_rows = option_name("chunk_rows")
        if self.chunk_rows is not None and not (
            isinstance(self.chunk_rows, Integral) and self.chunk_rows > 0
        ):
            raise NeurofitError(
                f"{chunk_rows} must be a whole number from 1, not {self.chunk_rows!r}."
            )
        if self.stream is False and (self.chunk_rows or self.scheduler):
            raise NeurofitError(
                f"{chunk_rows} and {option_name('scheduler')} read in parts, so they cannot go "
                f"with {spelled('stream', False)}."
            )
