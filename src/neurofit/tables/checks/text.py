"""Telling text from labels and ids. Names, titles and reviews share words that say something."""

import re
from dataclasses import replace

import numpy as np

from neurofit.tables.column import CATEGORICAL, TEXT, Column, text_code
from neurofit.tables.names import words_in
from neurofit.tables.table import Table

_FEWEST_LEVELS, _SAMPLE_LEVELS = 20, 200
_LEAST_WORDY_SHARE = 0.2
_HARDLY_REPEATS = 0.9  # different cells per row
_SEVERAL_WORDS = re.compile(
    r"\w\W*[\s,;|]\W*\w"
    r"|[^\W\d_]{3}[-_/][^\W\d_]{3}"  # as in a web address
    r"|[\u0e00-\u0eff\u3040-\u9fff]{3}"  # Thai, Lao, Japanese and Chinese use no spaces
)


def find_text(table: Table) -> list[str]:
    """The columns of labels whose words should be read."""
    return [
        column.name
        for column in table.columns
        if column.kind == CATEGORICAL and (column.has_words or _is_wordy(column))
    ]


def _is_wordy(column: Column) -> bool:
    if column.is_verbatim or len(column.levels) < _FEWEST_LEVELS or "id" in words_in(column.name):
        return False
    sample = column.levels[:: 1 + len(column.levels) // _SAMPLE_LEVELS]
    wordy = [level for level in sample if _SEVERAL_WORDS.search(level)]
    # "Order 17" and "Order 18" are ids, and in a sorted file their numbers give the target away.
    n_patterns = len({re.sub(r"\d+", "", level) for level in wordy})
    return len(wordy) >= _LEAST_WORDY_SHARE * len(sample) and n_patterns > 1


def with_words_in(table: Table, names: list[str]) -> Table:
    columns = (replace(one, has_words=True) if one.name in names else one for one in table.columns)
    return replace(table, columns=tuple(columns))


def with_free_text(table: Table) -> Table:
    """Text that hardly repeats keeps no levels, so that no model holds its cells."""
    columns = list(table.columns)
    values = table.values
    texts = dict(table.texts)
    names = find_text(table)
    for place, column in enumerate(table.columns):
        if column.name not in names:
            continue
        is_present = table.values[:, place] >= 0
        if len(column.levels) < _HARDLY_REPEATS * is_present.sum():
            continue
        codes = np.array(list(map(text_code, column.levels)))
        texts |= zip(codes.tolist(), column.levels, strict=True)
        values = values.astype(float, order="F", copy=values is table.values)
        values[is_present, place] = codes[values[is_present, place].astype(int)]
        columns[place] = Column(
            column.name, TEXT, missing_words=column.missing_words, has_words=True
        )
    return replace(table, columns=tuple(columns), values=values, texts=texts)
