"""Whole numbers that stand for labels, as a store's number or a postcode does."""

import re

import numpy as np

from neurofit.tables.column import NUMBER
from neurofit.tables.names import words_in
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import Table

from .groups import residual_ranks

_CODE_WORDS = re.compile(r"id|code|zip|zipcode|postcode|postal|plz|fips|sku")
_NUMBERED_THINGS = re.compile(
    r"store|shop|branch|outlet|site|station|plant|dept|department|region|district|county|city|"
    r"product|item|customer|vendor|supplier|category|class|type|team|school|clinic"
)
_SUFFIXES = re.compile(r"no|nr|nbr|num|number|key|index|idx|ref|name|cd|fk|sk|[a-z]|\d+")
_TIME_WORDS = {"year", "quarter", "month", "week", "day", "date", "hour", "time", "period"}
_SAMPLE_ROWS, _MOST_COLUMNS = 20_000, 200
_FEWEST_CODES, _FEWEST_NAMED_CODES, _ROWS_PER_CODE = 10, 4, 1.25
_STANDARD_ERRORS = 4
_LEAST_JUMPS, _WIDE_JUMPS = 0.01, 0.15  # as shares of the residuals' variance


def find_codes(table: Table, y: np.ndarray, only_plain: bool) -> dict[int, bool]:
    """The places of columns whose neighbouring values are no more alike in the target than distant
    ones, and whether each is plainly a code: by its name, or as it counts up and jumps widely."""
    if not table.named:
        return {}
    rows = sample_rows(len(table), _SAMPLE_ROWS)
    head = table.values[rows[:: 1 + len(rows) // 16]]
    is_whole = ~(np.abs(head - np.rint(head)) > 0).any(axis=0)
    places = [j for j in np.flatnonzero(is_whole).tolist() if table.columns[j].kind == NUMBER]
    if not 0 < len(places) <= _MOST_COLUMNS:
        return {}
    rows = rows[~np.isnan(y[rows])]
    values, residuals, found = table.values[rows], None, {}
    for place in places:
        is_present = np.isfinite(values[:, place])
        words = words_in(table.columns[place].name)
        codes, of_row = np.unique(values[is_present, place], return_inverse=True)
        is_named = _names_a_code(words)
        fewest = _FEWEST_NAMED_CODES if is_named else _FEWEST_CODES
        if not fewest <= len(codes) <= len(of_row) / _ROWS_PER_CODE or (codes % 1).any():
            continue
        is_counted = codes[-1] - codes[0] < 1.25 * len(codes) and not _TIME_WORDS & set(words)
        if only_plain and not (is_named or is_counted):
            continue
        residuals = residual_ranks(table, values, y[rows]) if residuals is None else residuals
        jumps = _jumps(of_row, residuals[is_present], is_named)
        is_plain = is_named or bool(is_counted and jumps > _WIDE_JUMPS)
        if jumps > _LEAST_JUMPS and (is_plain or not only_plain):
            found[place] = is_plain
    return found


def _names_a_code(words: list[str]) -> bool:
    """As "store no" and "id cliente" do, and "city mpg" and "store area" do not."""
    subject = [word for word in words if not _SUFFIXES.fullmatch(word)]
    is_code = any(map(_CODE_WORDS.fullmatch, subject[-2:]))
    return is_code or any(map(_NUMBERED_THINGS.fullmatch, subject[-1:]))


def _jumps(codes: np.ndarray, residuals: np.ndarray, is_named: bool) -> float:
    """The variance of the codes' effects that no smooth curve follows; 0 if within chance."""
    counts = np.bincount(codes)
    means = np.bincount(codes, residuals) / counts
    noise = ((residuals - means[codes]) ** 2).sum() / (len(codes) - len(counts)) + 1e-12
    precisions = 1 / (1 / counts[1:] + 1 / counts[:-1])
    ratios = np.diff(means) ** 2 * precisions / noise  # about 1 where neighbours are alike
    if ratios.mean() < 1 + _STANDARD_ERRORS * np.sqrt(3 / len(ratios)):
        return 0.0
    jumps = noise * (ratios.mean() - 1) / precisions.mean() / 2
    effects = counts @ means**2 / len(codes) - noise * len(counts) / len(codes)
    return float(jumps) if is_named or jumps > 0.5 * effects else 0.0
