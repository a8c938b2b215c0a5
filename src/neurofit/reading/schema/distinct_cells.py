"""A text column's different cells, each of which is read once however often it repeats."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from neurofit.reading.values.cells import NO_VALUE_WORDS
from neurofit.reading.values.dates import Dates
from neurofit.reading.values.durations import as_durations
from neurofit.reading.values.numbers import as_numbers
from neurofit.tables.names import MISSING_MARKERS

_STRAY_SHARE = 0.05
_MANY_VALUES, _STRAY_SHARE_AMONG_MANY, _FEW_WORDS = 20, 0.2, 5


class Cells(NamedTuple):
    """A column's values. Each misfit is a note, with {} for the column's name, and its cells."""

    values: np.ndarray
    misfits: Mapping[str, np.ndarray] = {}


class DistinctCells:
    """Those that are not blank among numbers and dates, in the order in which they first come."""

    def __init__(self, cells: pl.Series, missing_words: Collection[str] = ()) -> None:
        self.name = cells.name
        spellings = cells.drop_nulls().unique(maintain_order=True)
        if cells.dtype == pl.String:
            codes = cells.cast(pl.Enum(spellings)).to_physical()
            self.of_row = codes.cast(pl.Int64).fill_null(len(spellings)).to_numpy()
        else:  # categories, whose codes spare a look at each cell's text
            codes = cells.to_physical().cast(pl.Int64).fill_null(-1)
            places = np.full(codes.to_numpy().max(initial=0) + 2, len(spellings))
            places[spellings.to_physical().to_numpy()] = np.arange(len(spellings))
            self.of_row = places[codes.to_numpy()]
        self.spellings = spellings = spellings.cast(pl.String)
        blanks = [*MISSING_MARKERS, *NO_VALUE_WORDS, *missing_words]
        self._is_filled = ~spellings.str.strip_chars().str.to_lowercase().is_in(blanks).to_numpy()
        self.text = spellings.filter(self._is_filled)
        self.counts = np.bincount(self.of_row, minlength=len(spellings) + 1)[:-1][self._is_filled]

    @cached_property
    def numbers(self) -> pl.DataFrame:
        return as_numbers(self.text)

    @cached_property
    def durations(self) -> pl.DataFrame:
        return as_durations(self.text)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.text)

    def by_row(self, cells: Cells) -> Cells:
        """From one entry for each of `text` to one for each row."""

        def spread(own: np.ndarray, blank: Any) -> np.ndarray:
            by_spelling = np.full(len(self.spellings) + 1, blank)
            by_spelling[:-1][self._is_filled] = own
            return by_spelling[self.of_row]

        misfits = {note: spread(own, False) for note, own in cells.misfits.items() if own.any()}
        return Cells(spread(cells.values, np.nan), misfits)

    def are_mostly(self, is_read: np.ndarray) -> bool:
        """Whether the cells that were not read are mere strays among those that were."""
        n_read = self.counts[is_read].sum()
        n_strays = self.counts[~is_read].sum()
        is_varied = is_read.sum() > _MANY_VALUES
        share = _STRAY_SHARE_AMONG_MANY if is_varied else _STRAY_SHARE
        are_few = n_strays <= max(1, share * n_read) or (
            is_varied and (~is_read).sum() <= _FEW_WORDS
        )
        return bool(n_read > n_strays and are_few)
