"""Columns that add nothing: constants, and exact copies of others."""

from collections.abc import Sequence

import numpy as np

from neurofit.findings import Finding
from neurofit.tables.table import Table
from neurofit.wording import listing, quote, quoted

_HEAD_ROWS = 64  # most columns differ this early


def constant_columns(table: Table) -> list[bool]:
    return [
        _same(values[:_HEAD_ROWS], values[:1]) and _same(values, values[:1])
        for values in table.values.T
    ]


def likenesses(table: Table) -> np.ndarray:
    """A number for each column, which its exact copies share."""
    numbers = np.arange(len(table.columns))
    originals: dict[object, list[int]] = {}
    for place, (column, values) in enumerate(zip(table.columns, table.values.T, strict=True)):
        alike = originals.setdefault((values[:_HEAD_ROWS].tobytes(), column.levels), [])
        numbers[place] = next(
            (other for other in alike if _same(values, table.values[:, other])), place
        )
        if numbers[place] == place:
            alike.append(place)
    return numbers


def merged_likenesses(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Columns are copies if they are so in every part."""
    return np.unique(np.array(parts).T, axis=0, return_inverse=True)[1].ravel()


def find_redundant(
    names: Sequence[str], are_constant: Sequence[bool], likeness: Sequence[int]
) -> list[Finding]:
    constant, copies = [], {}
    originals: dict[int, str] = {}
    for name, is_constant, number in zip(names, are_constant, likeness, strict=True):
        if is_constant:
            constant.append(name)
        elif originals.setdefault(number, name) != name:
            copies[name] = originals[number]
    findings = []
    if constant and len(constant) < len(names):
        message = f"Left out {quoted(constant)}: empty, or the same in every row."
        findings.append(Finding("constant_column", message, tuple(constant)))
    if copies:
        pairs = listing(f"{quote(copy)} (a copy of {quote(of)})" for copy, of in copies.items())
        findings.append(Finding("duplicate_column", f"Left out {pairs}.", tuple(copies)))
    return findings


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(((one == other) | (np.isnan(one) & np.isnan(other))).all())
