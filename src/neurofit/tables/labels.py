"""A column's labels: their order, which spellings are one label, and uniting those of parts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.fronts import spelled, takes_reading_options
from neurofit.wording import listing, quote

from .column import CATEGORICAL, Column
from .names import MISSING_MARKERS, key, label_key, tidy
from .table import Table

MAX_LEVELS = 1_000_000
_LONGEST_CODE = 3  # letters. In a code such as Aa or mW, the case may be the meaning.
_STRAY_SHARE = 0.02
_WORDS = ("yes", "no")


def with_levels(column: Column, spellings: Iterable[str]) -> Column:
    """With a level for each label among these spellings. Only what cannot be seen is merged."""
    levels_of = {one: one if column.is_verbatim else tidy(one) for one in spellings}
    levels_of |= {one: "" for one, level in levels_of.items() if column.is_blank(level)}
    levels = set(levels_of.values()) - {""}
    others = sorted(pair for pair in levels_of.items() if pair[0] != pair[1])
    ordered = tuple(sorted(levels, key=_level_order))
    return replace(
        column,
        kind=CATEGORICAL,
        levels=ordered,
        spellings=tuple(others),
        may_merge=not column.is_verbatim,
    )


def _level_order(level: str) -> tuple[bool, str, str]:
    """NA comes last, as a blank does, so it gives one model whether or not pandas read it first."""
    return level.lower() in MISSING_MARKERS, label_key(level), level


def with_merged_spellings(column: Column, counts: np.ndarray) -> Column:
    """Merge levels that differ only in case, where that loses nothing. `counts` has their rows."""
    if not column.may_merge:
        return column
    variants: dict[str, list[str]] = {}
    count_of = dict(zip(column.levels, counts.tolist(), strict=True))
    for level in sorted(column.levels, key=count_of.__getitem__, reverse=True):
        variants.setdefault(key(level), []).append(level)
    merged = {
        other: usual
        for usual, *others in variants.values()
        if others and _are_one_label(usual, others, count_of)
        for other in others
    }
    spellings = [(one, merged.get(level, level)) for one, level in column.spellings]
    return replace(
        column,
        levels=tuple(level for level in column.levels if level not in merged),
        spellings=tuple(sorted([*spellings, *merged.items()])),
        may_merge=False,
    )


def _are_one_label(usual: str, others: list[str], count_of: dict[str, float]) -> bool:
    """A word merges with its lower, upper and title case. A short code merges only with one rare
    stray, since AA, Aa and aa may be three things."""
    spellings = [usual, *others]
    recasings = {change(usual) for change in (str.lower, str.upper, str.title, str.capitalize)}
    if sum(map(str.isalpha, usual)) > _LONGEST_CODE or usual.lower() in _WORDS:
        return len(set(spellings) - recasings) <= 1
    is_rare = count_of[others[0]] <= max(1, _STRAY_SHARE * count_of[usual]) < count_of[usual]
    return len(others) == 1 and is_rare


def merged_labels(columns: Iterable[Column]) -> list[Finding]:
    pairs = [
        (column.name, f"{quote(tidy(one))} as {quote(level)} in {quote(column.name)}")
        for column in columns
        for one, level in column.spellings
        if level and tidy(one) != level
    ]
    if not pairs:
        return []
    message = f"Read {listing(dict.fromkeys(words for _, words in pairs), 4)}."
    if takes_reading_options():
        message += f" {spelled('categorical', 'NAME')} keeps a column's spellings apart."
    return [Finding("merged_labels", message, tuple(dict.fromkeys(name for name, _ in pairs)))]


def united(versions: Sequence[Column]) -> Column:
    """One column with the labels that its versions have in different parts of a table."""
    if all(version == versions[0] for version in versions[1:]):
        return versions[0]
    spellings = {one for version in versions for one in (*version.levels, *dict(version.spellings))}
    if len(spellings) > MAX_LEVELS:
        raise NeurofitError(
            f"Column {quote(versions[0].name)} has over {MAX_LEVELS:,} different labels, which is "
            "the limit for a table in parts. Leave it out, or group its labels."
        )
    return with_levels(versions[0], spellings)


def recoded(values: np.ndarray, own: Column, common: Column) -> np.ndarray:
    if own.levels == common.levels:
        return values
    codes = np.array([*map(common.code_of, own.levels), np.nan])
    return codes[np.nan_to_num(values, nan=-1).astype(int)]


def level_counts(column: Column, codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes[codes >= 0].astype(int), minlength=len(column.levels))


def with_common_labels(table: Table, columns: tuple[Column, ...]) -> Table:
    pairs = list(zip(table.columns, columns, strict=True))
    values = table.values
    if any(own.levels != common.levels for own, common in pairs):
        values = values.copy(order="K")
        for place, (own, common) in enumerate(pairs):
            values[:, place] = recoded(values[:, place], own, common)
    return replace(table, columns=columns, values=values)
