"""Targets with two values, such as Yes and No. The second in order counts as 1."""

from typing import Any

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.reading.frames import is_lazy
from neurofit.tables.column import CATEGORICAL, Column
from neurofit.tables.labels import with_levels
from neurofit.tables.names import MISSING_MARKERS, key, words_in
from neurofit.wording import quote, quoted

from .dataset import Dataset

_YES_WORDS = {"yes", "y", "true", "ja", "j", "oui", "si", "sí", "sim", "wahr", "vrai", "pass"}
_NO_WORDS = {"no", "not", "non", "none", "never"}


def as_two_outcomes(column: Column) -> Column | None:
    """A column of labels with the levels no and yes, if it has just two apart from their case."""
    by_key = {
        key(level): level for level in reversed(column.levels) if key(level) not in MISSING_MARKERS
    }
    if column.kind != CATEGORICAL or len(by_key) != 2:
        return None
    levels = tuple(sorted(by_key.values(), key=lambda level: (_assent(level), key(level))))
    return Column(column.name, CATEGORICAL, levels=levels, missing_words=column.missing_words)


def _assent(label: str) -> int:
    is_denial = not _NO_WORDS.isdisjoint(words_in(label)[:1])
    return 1 if key(label) in _YES_WORDS else -1 if is_denial else 0


def has_two_values(data: Dataset) -> bool:
    """Whether every target is 0 or 1, and is each somewhere."""
    known = data.target_statistics()
    if not ((known.low == 0) & (known.high == 1)).all():
        return False
    return bool(np.allclose(known.variance, known.mean * (1 - known.mean), rtol=1e-9, atol=0))


def neither(column: Column, where: str) -> NeurofitError:
    return NeurofitError(
        f"The target {quote(column.name)} is neither {quote(column.levels[0])} nor "
        f"{quote(column.levels[1])} on {where}. neurofit does not sort rows into more classes."
    )


def as_outcomes(y: Any, known: tuple[Column, ...]) -> tuple[Any, tuple[Column, ...]]:
    """A y of labels as 0 and 1, with its column. Any other y is left as it is."""
    if y is None or is_lazy(y) or (known and not known[0].levels):
        return y, known
    cells = np.asarray(y)
    if cells.size != len(cells) or not any(
        isinstance(cell, str) for cell in cells.ravel()[:100].tolist()
    ):
        return y, known
    spellings, of_row = np.unique(
        [cell if isinstance(cell, str) else "" for cell in cells.ravel().tolist()],
        return_inverse=True,
    )
    labels = with_levels(Column("y"), spellings.tolist())
    if (column := known[0] if known else as_two_outcomes(labels)) is None:
        raise NeurofitError(
            f"A probability needs two labels in y, and it has {quoted(labels.levels)}."
        )
    codes = np.array([column.code_of(one) for one in spellings.tolist()], float)[of_row]
    if (codes < 0).any():
        raise neither(column, f"row {(codes < 0).argmax()}")
    codes = codes.reshape(cells.shape)
    if hasattr(y, "iloc") and cells.ndim == 1:
        return type(y)(codes, y.index, name=y.name), (column,)
    return (type(y)(y.name, codes) if hasattr(y, "name") else codes), (column,)
