"""The kinds of a table's columns, when each of its files has a say."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from neurofit.reading.files.file_set import blamed
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.tables.column import ANY_CATEGORY, Column

from .column_reader import ColumnReader
from .locale import AmbiguityError

_MOST_VOTERS = 16
_STRAY_SHARE = 0.05  # of the rows: more labels than this make a column of labels


def common_columns(
    sheets: Sequence[Sheet],
    options: ReadOptions,
    names: Sequence[str],
    targets: Collection[str] = (),
) -> tuple[Column, ...]:
    """Files may differ in their decimal mark and date order, so each is judged by itself."""
    stride = 1 + len(sheets) // _MOST_VOTERS
    readers = [
        ColumnReader(sheet, options) for start in range(stride) for sheet in sheets[start::stride]
    ]
    return tuple(_common(name, readers, name in targets) for name in names)


def _common(name: str, readers: list[ColumnReader], is_target: bool) -> Column:
    votes: list[tuple[Column, int]] = []
    in_doubt = []
    for reader in readers:
        with blamed(reader.sheet.file):
            try:
                column = reader.infer(name, is_target)
                values = reader.read(name, column)[1].values
            except AmbiguityError as error:  # the other files may settle it
                in_doubt.append((reader.sheet.file, error))
                continue
        if n_present := np.count_nonzero(~np.isnan(values)):
            votes.append((column, int(n_present)))
        if len(votes) == _MOST_VOTERS:
            break
    if votes:
        return _elected(votes)
    for file, doubt in in_doubt:
        with blamed(file):
            raise doubt
    return column


def _elected(votes: list[tuple[Column, int]]) -> Column:
    rows: Counter[str] = Counter()
    for column, n_rows in votes:
        rows[column.kind] += n_rows
    kind = (
        ANY_CATEGORY
        if rows[ANY_CATEGORY] > _STRAY_SHARE * rows.total()
        else rows.most_common(1)[0][0]
    )
    versions = [column for column, _ in votes if column.kind == kind]
    orders = {column.date_order for column in versions} - {None}
    with_unit = max(versions, key=lambda column: bool(column.unit))
    return replace(with_unit, date_order=orders.pop() if len(orders) == 1 else None)
