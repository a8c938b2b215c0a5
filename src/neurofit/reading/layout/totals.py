"""Recognising rows of totals and averages among the data."""

import re

import numpy as np
import polars as pl

from neurofit.reading.values.cells import is_value, is_word
from neurofit.reading.values.numbers import as_numbers, plain_numbers

_SUMS = r"(grand |sub-?|sous-)?totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*"
_OTHERS = r"average|avg|mean|median|overall|all|(min|max)(imum)?|sd|std?\.? ?(dev)?|variance|count"
_SUM_LABEL = rf"(?i)^\W*({_SUMS})\b|\b({_SUMS})\W*$"
_ANY_LABEL = rf"{_SUM_LABEL}|^\W*({_OTHERS})\W*$"
_MOST_COLUMNS = 8  # a few columns are enough to check the arithmetic
_TAIL_ROWS, _FEWEST_TAIL_ROWS, _GIANT = 1000, 30, 10


def find_totals(
    cells: pl.DataFrame, value_columns: list[int], may_be_bare: bool = True
) -> list[int]:
    """Rows that sum up others. 'Total' can be a company and 'Average' a grade, so a label counts
    only where it stands in place of a value, where the numbers bear it out, or once at the end."""
    if cells.height < 3 or not value_columns:
        return []
    word_columns = sorted(set(range(cells.width)) - set(value_columns))
    labelled: dict[int, tuple[int, str]] = {}
    for column in {0, *word_columns}:
        for row in has_total_label(cells[:, column]).arg_true():
            labelled[row] = column, cells[row, column]
    last = cells.height - 1
    for column, cell in enumerate(cells.row(last)):
        if cell and re.search(_ANY_LABEL, cell):
            labelled[last] = column, cell
    if not labelled and not (may_be_bare and may_be_bare_total(cells, value_columns)):
        return []

    numbers = np.column_stack([_numbers(cells[:, j]) for j in value_columns[-_MOST_COLUMNS:]])
    running = _RunningSums(numbers)
    totals = []
    for row in sorted({*labelled, last} if may_be_bare else labelled):
        column, label = labelled.get(row, (0, ""))
        misplaced = bool(label) and _holds_values(cells[:, column])
        stated = numbers[row]
        is_sum_word = bool(re.fullmatch(rf"(?i)\W*({_SUMS})\W*", label))
        alone = bool(label) and row >= last - 8 and (cells[:, column] == label).sum() == 1
        # Hidden rows or rounding can spoil a total's arithmetic, but it still tops its columns.
        closing = is_sum_word and alone and row == last and _tops(stated, numbers[:row])
        opening = is_sum_word and row == 0 and _agree(stated, np.nansum(numbers[1:], axis=0)).any()
        follows = alone and row - 1 in totals  # as SD, Min and Max follow Mean
        is_lone_number = not label and sum(map(bool, cells.row(0))) == 1
        if (
            misplaced
            or closing
            or opening
            or follows
            or (not is_lone_number and running.is_summary(row, bool(label), alone))
        ):
            totals.append(row)
            running.leave_out(row)
    return totals


def _tops(stated: np.ndarray, above: np.ndarray) -> bool:
    return 2 * np.sum(stated > np.fmax.reduce(above)) > np.isfinite(stated).sum()


def _agree(stated: np.ndarray, computed: np.ndarray, rounding: float = 1e-3) -> np.ndarray:
    return np.isclose(stated, computed, rtol=rounding, atol=0) & (computed != 0)


def has_total_label(column: pl.Series) -> pl.Series:
    return column.str.contains(_ANY_LABEL)


def _holds_values(column: pl.Series) -> bool:
    sample = [cell.strip() for cell in column.drop_nulls().head(50)]
    others = [cell for cell in sample if not re.search(_ANY_LABEL, cell)]
    return any(map(is_value, others)) and sum(map(is_word, others)) <= len(others) / 20


def _numbers(text: pl.Series) -> np.ndarray:
    if (plain := plain_numbers(text)) is not None:
        return plain.to_numpy()
    readings = as_numbers(text)
    return max(readings["point"], readings["comma"], key=pl.Series.count).to_numpy()


def may_be_bare_total(cells: pl.DataFrame, value_columns: list[int]) -> bool:
    """A cheap first test: a total outweighs the rows just above it."""
    tail = np.column_stack([_numbers(cells[-30:, j]) for j in value_columns[-_MOST_COLUMNS:]])
    above = np.abs(np.nansum(tail[:-1], axis=0))
    return 2 * np.sum(np.abs(tail[-1]) >= 0.99 * above) > np.isfinite(tail[-1]).sum()


def ends_in_a_giant(cells: pl.DataFrame) -> bool:
    """Whether most numbers in the last row dwarf those above, as the total of a long table does."""
    tail = cells.tail(_TAIL_ROWS)[:, -_MOST_COLUMNS:]
    sizes = np.abs(np.column_stack([_numbers(column.cast(pl.String)) for column in tail]))
    above = np.fmax.reduce(sizes[:-1], initial=0)
    is_giant = (sizes[-1] > _GIANT * above) & (above > 0)
    return len(sizes) > _FEWEST_TAIL_ROWS and bool(
        2 * is_giant.sum() > np.isfinite(sizes[-1]).sum()
    )


class _RunningSums:
    """Sums and counts of the data rows before a row: all of them, and since the last total."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers
        both = np.stack([np.nan_to_num(numbers), np.isfinite(numbers)], axis=1)
        self.before = np.cumsum(both, axis=0) - both
        self.both = both
        self.left_out = self.block_start = np.zeros_like(both[0])

    def leave_out(self, row: int) -> None:
        self.left_out = self.left_out + self.both[row]
        self.block_start = self.before[row] + self.both[row]

    def is_summary(self, row: int, labelled: bool, may_be_mean: bool) -> bool:
        stated = self.numbers[row]
        n_stated = np.isfinite(stated).sum()
        for sums, counts in (self.before[row] - self.left_out, self.before[row] - self.block_start):
            enough = counts >= (2 if labelled else 5)
            agrees = _agree(stated, sums)
            if may_be_mean:
                agrees |= _agree(stated, sums / np.maximum(counts, 1), 5e-3)
            n_agreeing = (agrees & enough).sum()
            if n_agreeing and 2 * n_agreeing >= n_stated + (not labelled):
                return True
        return False
