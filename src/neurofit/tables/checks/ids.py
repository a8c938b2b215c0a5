"""Ids: columns that name rows, and should not be learned from."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from neurofit.findings import Finding
from neurofit.fronts import spelled_column, takes_column_roles
from neurofit.tables.column import CATEGORICAL, NUMBER, UNUSED, Column
from neurofit.tables.names import words_in
from neurofit.tables.table import Table
from neurofit.wording import quote, quoted

_ID_WORDS = "id|ids|uid|uuid|guid|idx|index|key|instant|serial|rowid|rownames"
_COUNTING_WORDS = r"no|nr|num|number|row|record|obs|observation|case|seq|sno|unnamed|#|№|n°"
_FILLERS = r"s|sl|sr|column|names?|\d+"
_SAVED_INDEX = r"__null_dask_index__|__index_level_0__"  # it may start anew in each file
_FEWEST_TEXT_IDS = 20
_FEWEST_SUBJECTS, _MOST_ROWS_PER_SUBJECT = 10, 20


def is_counter(values: np.ndarray, rows: np.ndarray | None = None) -> bool:
    """Whole numbers that go up or down in one step from row to row. A sample gives its `rows`."""
    if len(values) < 3 or values[0] % 1:
        return False
    gaps = np.broadcast_to(1, len(values) - 1) if rows is None else np.diff(rows)
    step = (values[1] - values[0]) / gaps[0]
    starts_so = step and not step % 1 and values[2] - values[1] == step * gaps[1]
    return bool(starts_so and (np.diff(values) == step * gaps).all())


def _is_id(column: Column, values: np.ndarray, n_rows: int) -> bool:
    if column.kind == NUMBER and re.fullmatch(_SAVED_INDEX, column.name):
        return True
    if column.kind == CATEGORICAL and not column.has_words:
        n_present = int(np.count_nonzero(~np.isnan(values)))
        is_rare = len(column.levels) >= 0.9 * n_present * n_rows / len(values)
        are_all_different = n_rows > 2 and len(column.levels) == n_rows
        return (n_present >= _FEWEST_TEXT_IDS and is_rare) or are_all_different
    words = words_in(column.name) or ["unnamed"]
    is_plain_id = all(
        re.fullmatch(f"{_ID_WORDS}|{_COUNTING_WORDS}|{_FILLERS}", word) for word in words
    )
    is_plain_id &= not all(re.fullmatch(_FILLERS, word) for word in words)
    ends_in_id = words[-1] in ("id", "uid") or words[0] == "id"
    # "Order No" is an id and "Price index" is not, which only the values can tell.
    may_be_id = re.fullmatch(f"{_ID_WORDS}|{_COUNTING_WORDS}", words[-1])
    if column.kind != NUMBER or not (is_plain_id or ends_in_id or may_be_id):
        return False
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(present) < 3 or (distinct % 1).any() or len(distinct) < 0.8 * len(present):
        return False
    is_dense = distinct[-1] - distinct[0] < 1.25 * len(distinct) * n_rows / len(values)
    is_sequence = is_dense and len(distinct) > 0.95 * len(present)
    return ends_in_id or is_plain_id or (is_sequence and not _names_a_period(words))


def _names_a_period(words: list[str]) -> bool:
    return bool({"day", "week", "month", "quarter", "year", "period", "time", "cycle"} & set(words))


def find_ids(table: Table, protected: Collection[str] = (), n_rows: int = 0) -> list[Finding]:
    """Ids let a model look rows up, and in a sorted file they predict the target perfectly.

    The table may be a sample of `n_rows` rows.
    """
    ids = [
        column.name
        for column, values in zip(table.columns, table.values.T, strict=True)
        if column.name not in protected and _is_id(column, values, n_rows or len(table))
    ]
    is_left = any(column.kind != UNUSED and column.name not in ids for column in table.columns)
    ids = [
        column.name
        for column in table.columns
        if column.kind == UNUSED or (is_left and column.name in ids)
    ]
    message = f"Left out {quoted(ids)}: an id names a row and predicts nothing."
    return [Finding("id_column", message, tuple(ids))] if ids else []


def find_text_ids(probe: Table, protected: Collection[str] = ()) -> list[Finding]:
    """These must go before a pass over a huge table, or the list of them would fill the memory."""
    others = [column.name for column in probe.columns if column.kind != CATEGORICAL]
    return find_ids(probe, [*protected, *others])


def with_ids_as_labels(table: Table, protected: Collection[str] = ()) -> Table:
    """Patient 1001 is not a thousand times patient 1, so an id that repeats is a label."""
    columns, values = list(table.columns), table.values
    for place, column in enumerate(table.columns):
        if (
            column.kind != NUMBER
            or column.name in protected
            or words_in(column.name)[-1:] != ["id"]
        ):
            continue
        own = table.values[:, place]
        ids = np.unique(own[~np.isnan(own)])
        if _FEWEST_SUBJECTS <= len(ids) <= len(own) / 2 and not (ids % 1).any():
            values = values.astype(float, order="F", copy=values is table.values)
            values[:, place] = np.where(np.isnan(own), np.nan, ids.searchsorted(own))
            columns[place] = Column(
                column.name, CATEGORICAL, levels=tuple(f"{one:.0f}" for one in ids)
            )
    return replace(table, columns=tuple(columns), values=values)


def find_repeated_ids(table: Table) -> list[Finding]:
    """An id that comes a few times each, as a patient's does, marks rows that belong together."""
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.kind == UNUSED or words_in(column.name)[-1:] != ["id"]:
            continue
        if len(np.unique(values)) >= max(_FEWEST_SUBJECTS, len(values) / _MOST_ROWS_PER_SUBJECT):
            name = quote(column.name)
            remedy = (
                spelled_column("group", column.name)
                if takes_column_roles()
                else f"groups=X[{name}]"
            )
            message = (
                f"{name} repeats, so the score is for ids that the model has met. "
                f"For new ones, add {remedy}."
            )
            return [Finding("repeated_id", message, (column.name,))]
    return []
