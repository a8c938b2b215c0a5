"""Labels in a table that comes in parts, each of which knows only its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.wording import quote

from .table import ANY_CATEGORY, CATEGORICAL, Column, Table

MAX_LEVELS = 1_000_000


def opened(columns: Sequence[Column]) -> tuple[Column, ...]:
    """For reading a part: the same kinds, but whatever labels it has."""
    return tuple(
        Column(one.name, ANY_CATEGORY) if one.kind == CATEGORICAL else one for one in columns
    )


def united(versions: Sequence[Column]) -> Column:
    """One column with the levels of all its versions, in the order that one table would give."""
    if all(version == versions[0] for version in versions[1:]):
        return versions[0]
    spellings = {
        key: one.levels[code] for one in reversed(versions) for key, code in one.code_of.items()
    }
    if len(spellings) > MAX_LEVELS:
        raise NeurofitError(
            f"Column {quote(versions[0].name)} has over {MAX_LEVELS:,} different labels, which is "
            "the limit for a table in parts. Leave it out, or group its labels."
        )
    return replace(versions[0], levels=tuple(spellings[key] for key in sorted(spellings)))


def recoded(values: np.ndarray, own: Column, common: Column) -> np.ndarray:
    if own.levels == common.levels:
        return values
    codes = np.array([*(common.code_of.get(key, -1) for key in own.code_of), np.nan])
    return codes[np.nan_to_num(values, nan=-1).astype(int)]


def with_common_labels(table: Table, columns: tuple[Column, ...]) -> Table:
    pairs = list(zip(table.columns, columns, strict=True))
    values = table.values
    if any(own.levels != common.levels for own, common in pairs):
        values = values.copy(order="K")
        for place, (own, common) in enumerate(pairs):
            values[:, place] = recoded(values[:, place], own, common)
    return replace(table, columns=columns, values=values)
