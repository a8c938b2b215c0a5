"""From cells to typed columns: deciding each column's kind, or holding it to a known one."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from neurofit.errors import NeurofitError
from neurofit.fronts import spelled, takes_reading_options
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.limits import MAX_CELL_CHARACTERS, check_cell_length
from neurofit.reading.options import ReadOptions
from neurofit.reading.values.cells import MISSING_MARKERS, NO_VALUE_WORDS
from neurofit.reading.values.dates import MICROSECONDS_PER_DAY, as_dates
from neurofit.reading.values.numbers import are_codes, are_packed_dates, as_numbers, plain_numbers
from neurofit.reading.values.units import (
    are_labels,
    fractions_as_percent,
    in_known_unit,
    units_by_use,
)
from neurofit.tables.names import key, label_key
from neurofit.tables.table import ANY_CATEGORY, BY_NAME, CATEGORICAL, DATE, NUMBER, Column, Table
from neurofit.wording import count, quote, quoted

from .locale import Locale

_SAMPLE = 1000
_FEW_LEVELS = 20
_TRUTHS = {"true": 1.0, "false": 0.0}

Typed = tuple[Column, np.ndarray]


class _Words:
    """A text column's different cells, which are read once each however often they repeat."""

    def __init__(self, cells: pl.Series, blanks: frozenset[str]) -> None:
        self.cells = cells
        counted = cells.drop_nulls().alias("text").value_counts(name="n").sort("text")
        bare = pl.col("text").str.strip_chars().str.to_lowercase()
        counted = counted.filter(~bare.is_in(list(blanks)))
        self.text, self.counts = counted["text"].alias(cells.name), counted["n"].to_numpy()
        self.lowered = counted.select(bare).to_series()

    def spread(self, values: pl.Series) -> np.ndarray:
        """Give each row the value of its cell."""
        if not len(self.text):
            return np.full(len(self.cells), np.nan)
        spread = self.cells.replace_strict(self.text, values, default=None, return_dtype=pl.Float64)
        return spread.to_numpy()

    def strays(self, values: pl.Series) -> np.ndarray:
        """Which cells gave no value, and do not say that there is none."""
        return (values.is_null() & ~self.lowered.is_in(list(NO_VALUE_WORDS))).to_numpy()

    def mostly(self, values: pl.Series) -> bool:
        """Whether the cells that gave no value are mere strays among those that did."""
        n_read = self.counts[values.is_not_null().to_numpy()].sum()
        n_strays = self.counts[self.strays(values)].sum()
        few = n_strays <= max(1, 0.05 * n_read) or values.count() > _FEW_LEVELS
        return bool(n_read > n_strays and few)


class ColumnReader:
    """Types the columns of one sheet, and keeps account of what it assumed."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        self.locale = Locale(sheet, options)
        self.blanks = MISSING_MARKERS | {key(word) for word in options.missing} - {"none"}
        self.forced = dict.fromkeys(map(sheet.names.find, options.categorical), CATEGORICAL)
        self.forced |= dict.fromkeys(map(sheet.names.find, options.numeric), NUMBER)
        self.strays: dict[str, str] = {}

    def infer(self, name: str) -> Typed:
        """Decide a column's kind from its cells."""
        cells = self.sheet.cells[name]
        forced = self.forced.get(name)
        if forced == CATEGORICAL or (cells.dtype in (pl.Categorical, pl.Enum) and not forced):
            return self._labels(self._words(cells), None)
        if native := self._native(cells, None):
            return native
        words = self._words(cells)
        if not forced and (dates := self._dates(words, None)):
            return dates
        if not forced and are_codes(words.text):
            return self._labels(words, None)
        return self._numbers(words, None, forced == NUMBER) or self._labels(words, None)

    def conform(self, name: str, known: Column) -> Typed:
        """Read a column as the kind that it is known to have."""
        cells = self.sheet.cells[name]
        if known.kind in (CATEGORICAL, ANY_CATEGORY):
            column, codes = self._labels(
                self._words(cells), known if known.kind == CATEGORICAL else None
            )
            return column if column is known else replace(column, name=known.name), codes
        typed = self._native(cells, known)
        if typed is None:
            words = self._words(cells)
            typed = self._dates(words, known) if known.kind == DATE else self._numbers(words, known)
        if typed is None or (typed[0].kind != known.kind and not np.isnan(typed[1]).all()):
            raise self._other_kind(cells, known)
        found, values = typed
        if self.sheet.is_typed and not found.unit and not self.sheet.file:  # a frame's own numbers
            return known, values
        return known, in_known_unit(values, found.unit, known, self.sheet.is_workbook, self._before)

    @property
    def _before(self) -> str:
        """Where a known column was seen."""
        return "elsewhere" if self.sheet.is_part or self.sheet.file else "in training"

    def _other_kind(self, cells: pl.Series, known: Column) -> NeurofitError:
        examples = quoted(cells.cast(pl.String).drop_nulls().unique(maintain_order=True)[:3])
        here = f"from {self.sheet.place(0)} on" if self.sheet.is_part else "here"
        other_way = f", or name such words with {spelled('missing', 'WORD')}"
        return NeurofitError(
            f"Column {quote(cells.name)} held {known.kind}s {self._before}, but {here} it holds "
            f"{examples}. Correct those cells{other_way if takes_reading_options() else ''}."
        )

    def _words(self, cells: pl.Series) -> _Words:
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise NeurofitError(
                f"Column {quote(cells.name)} holds {cells.dtype} values, and not numbers, dates or "
                "labels. Leave it out, or convert it."
            )
        text = cells.cast(pl.String)
        if (text.str.len_bytes() > MAX_CELL_CHARACTERS).any():
            check_cell_length(cells.name, int(text.str.len_chars().sort(nulls_last=False)[-1]))
        return _Words(text, self.blanks)

    def _native(self, cells: pl.Series, known: Column | None) -> Typed | None:
        """A column that needs no interpreting: typed already, or plain numbers throughout."""
        kind, dtype = NUMBER, cells.dtype
        if dtype == pl.Date or dtype == pl.Datetime:
            clock = cells.dt.replace_time_zone(None) if dtype == pl.Datetime else cells
            kind, values = DATE, clock.dt.epoch("us") / MICROSECONDS_PER_DAY
        elif dtype == pl.Duration:
            values = cells.dt.total_microseconds() / 1e6
        elif dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            values = cells.cast(pl.Float64)
        elif (
            dtype != pl.String
            or self.locale.options.decimal == "comma"
            or (known and known.kind == DATE)
        ):
            return None
        elif (plain := plain_numbers(cells)) is not None:
            values = plain
        else:
            return None
        return Column(cells.name, kind), values.to_numpy()

    def _dates(self, words: _Words, known: Column | None) -> Typed | None:
        sample = words.text.gather_every(1 + len(words.text) // _SAMPLE)
        if not known:
            bare_digits = sample.str.strip_chars().cast(
                pl.Float64, strict=False
            ).count() and not are_packed_dates(sample)
            if bare_digits or not sample.str.contains(r"\d\d").any():
                return None
            if not max(as_dates(sample).count().row(0)):
                return None
        readings = as_dates(words.text)
        if len(words.text) and not words.mostly(readings[:, 0].fill_null(readings[:, 1])):
            return None
        values, day_first = self.locale.dates(words.text, readings, known)
        self._note_strays(words, values)
        return Column(words.text.name, DATE, day_first=day_first), words.spread(values)

    def _numbers(self, words: _Words, known: Column | None, forced: bool = False) -> Typed | None:
        name = words.text.name
        if words.lowered.is_in([*_TRUTHS, *(NO_VALUE_WORDS if known else ())]).all():
            return Column(name), words.spread(words.lowered.replace_strict(_TRUTHS, default=None))
        readings = as_numbers(words.text)
        readable = readings["point"].fill_null(readings["comma"])
        is_read = readable.is_not_null()
        units = units_by_use(readings["unit"].filter(is_read), words.counts[is_read.to_numpy()])
        unit = units[0] if units else ""
        if not (known or forced) and are_labels(units, len(readable)):
            return None
        if len(units) > 1 and (known or forced or words.mostly(readable)):
            raise NeurofitError(
                f"Column {quote(name)} mixes the units {quoted(units)}. Convert it to one "
                "unit, or leave it out."
            )
        foreign = ~readings["unit"].str.to_lowercase().is_in(["", unit.lower()])
        readings = readings.with_columns(pl.when(~foreign).then(pl.col("point", "comma")))
        readable = readings["point"].fill_null(readings["comma"])
        if not (readable.count() if forced or known else words.mostly(readable)):
            return None
        values = self.locale.numbers(words.text, readings, known)
        values = fractions_as_percent(values, readings["unit"]) if unit == "%" else values
        self._note_strays(words, values)
        return Column(name, unit=unit), words.spread(values)

    def _labels(self, words: _Words, known: Column | None) -> Typed:
        spellings = words.text.to_list()
        keys = [label_key(spelling) for spelling in spellings]
        if known is None:
            commonest = {keys[i]: spellings[i] for i in np.argsort(words.counts, kind="stable")}
            levels = tuple(
                unicodedata.normalize("NFC", commonest[label].strip())
                for label in sorted(commonest)
            )
            known = Column(words.text.name, CATEGORICAL, levels)
        codes = pl.Series([known.code_of.get(label, -1) for label in keys], dtype=pl.Float64)
        return known, words.spread(codes)

    def _note_strays(self, words: _Words, values: pl.Series) -> None:
        strays = words.strays(values)
        if strays.any():
            examples = words.text.filter(strays)
            first = words.cells.is_in(examples.implode()).arg_true()[0]
            self.strays[words.text.name] = (
                f"{count(words.counts[strays].sum(), 'cell')} in {quote(words.text.name)} "
                f"({quote(words.cells[first], 20)}, {self.sheet.place(first)})"
            )


def as_table(typed: Iterable[Typed], shape: tuple[int, int], matching: str = BY_NAME) -> Table:
    """Each column is put in place as it comes, so that the table is never held twice."""
    columns, values = [], np.empty(shape, order="F")
    for place, (column, cells) in enumerate(typed):
        columns.append(column)
        values[:, place] = cells
    return Table(tuple(columns), values, matching)


def with_magnitude(column: Column, values: np.ndarray) -> Column:
    sample = np.abs(values[:: 1 + len(values) // _SAMPLE])
    sample = sample[sample > 0]
    if column.kind != NUMBER or not len(sample):
        return column
    return replace(column, magnitude=float(np.median(sample)))
