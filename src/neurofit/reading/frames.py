"""From the arrays and frames that a Python caller has, to typed tables."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from neurofit.errors import InputTypeError, NeurofitError
from neurofit.tables.column import Column
from neurofit.tables.names import Names, distinct
from neurofit.tables.table import (
    BY_NAME,
    BY_NUMBER,
    BY_POSITION,
    Schema,
    Table,
    are_plain,
    used_names,
)
from neurofit.wording import listing, quoted

from .forks import helper
from .records import FEW_ROWS, Record, cells_by_key, plain_table, records_in

if TYPE_CHECKING:
    from .layout.sheet import Sheet


class FrameReading(NamedTuple):
    table: Table
    lost: Sequence[str] = ()  # remarks on cells that did not fit
    misfits: Mapping[str, Mapping[str, np.ndarray]] = {}  # as in a file's `Reading`


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def is_lazy(data: Any) -> bool:
    """Whether it is a Dask collection."""
    return hasattr(data, "__dask_graph__")


def to_table(data: Any, schema: Schema | None = None) -> Table:
    """`read_frame`, with a warning of cells that did not fit."""
    reading = read_frame(data, schema)
    for remark in reading.lost:
        warnings.warn(remark, stacklevel=2)
    return reading.table


def read_frame(data: Any, schema: Schema | None = None, has_notes: bool = False) -> FrameReading:
    """Type the columns of an array or frame, or read them as those of the `schema`.

    Columns are matched by name where both sides have names, and otherwise by position.
    """
    known = schema.columns if schema else None
    if schema and (records := records_in(data)):
        return _from_records(records, schema, has_notes)
    if not is_frame(data):
        data = _as_matrix(data)
        _check_shape(data.shape, known)
        if data.dtype.kind == "f" and are_plain(known or ()):
            columns = known or tuple(map(Column, _names(data.shape[1], None)))
            return FrameReading(Table(columns, data, BY_POSITION))
    elif schema and (table := _from_few_rows(data, schema)) is not None:
        return FrameReading(table)
    if helper.is_needed:
        return helper.call(read_frame, data, schema, has_notes)
    if not is_frame(data):
        return _from_series(
            dict(zip(_names(data.shape[1], known), data.T, strict=True)),
            known,
            BY_POSITION,
            has_notes,
        )

    series = _frame_series(data)
    matching = _matching(list(series), schema)
    if matching == BY_NAME:
        names = distinct(map(str, series))
        cells = list(series.values())
    else:
        cells = (
            [series[j] for j in range(len(known or series))]
            if matching == BY_NUMBER
            else list(series.values())
        )
        _check_shape((len(data), len(cells)), known)
        names = _names(len(cells), known)
    return _from_series(dict(zip(names, cells, strict=True)), known, matching, has_notes)


def frame_sheet(frame: Any) -> Sheet:
    """A frame's cells as a file's would come. Its rows are counted from 0, as Python counts."""
    import polars as pl

    from .layout.sheet import Sheet
    from .polars_series import to_polars

    def cells_of(series: Any) -> pl.Series:
        try:
            return to_polars(series)
        except InputTypeError:  # refused later, and only if the column is used
            return pl.Series([[0]] * len(series))

    series = _frame_series(frame)
    cells = pl.DataFrame(
        dict(zip(distinct(map(str, series)), map(cells_of, series.values()), strict=True))
    )
    return Sheet(cells, Names(cells.columns), np.arange(cells.height))


def _matching(labels: list[Any], schema: Schema | None) -> str:
    """How a frame with these column labels is lined up with the schema."""
    is_counted = labels == list(range(len(labels)))  # as pandas does for columns with no names
    if schema is None:
        return BY_NUMBER if is_counted else BY_NAME
    if schema.matching == BY_NUMBER and set(labels) >= set(range(len(schema.columns))):
        return BY_NUMBER
    if schema.matching == BY_NUMBER and set(labels) & set(range(len(schema.columns))):
        absent = sorted(set(range(len(schema.columns))) - set(labels))
        raise NeurofitError(
            f"The model needs the columns numbered {listing(absent)}, which X lacks."
        )
    has_names = not is_counted or set(used_names(schema.columns)) <= set(map(str, labels))
    return BY_NAME if schema.matching == BY_NAME and has_names else BY_POSITION


def _from_few_rows(frame: Any, schema: Schema) -> Table | None:
    is_few = hasattr(frame, "to_numpy") and 0 < len(frame) <= FEW_ROWS
    if schema.matching != BY_NAME or not is_few:
        return None
    is_pandas = hasattr(frame, "iloc")
    names = frame.columns.tolist() if is_pandas else frame.columns
    if len(set(names)) < len(names):
        return None
    rows = _pandas_rows(frame) if is_pandas else frame.rows()
    return plain_table([dict(zip(names, row, strict=True)) for row in rows], schema.columns)


def _pandas_rows(frame: Any) -> list[list[Any]]:
    if len(frame) == 1:
        with suppress(ValueError):  # dates in different units may have no common type
            return [frame.iloc[0].tolist()]  # three times as quick on columns of text
    return frame.to_numpy(object).tolist()


def _from_records(records: Sequence[Record], schema: Schema, has_notes: bool) -> FrameReading:
    if len(records) <= FEW_ROWS and (table := plain_table(records, schema.columns)) is not None:
        return FrameReading(table)
    if helper.is_needed:
        return helper.call(_from_records, records, schema, has_notes)
    cells = cells_by_key(records, set(used_names(schema.columns)))
    if schema.matching != BY_NAME:
        cells = {f"x{key}" if key.isdigit() else key: own for key, own in cells.items()}
    return _from_series(cells, schema.columns, BY_NAME, has_notes)


def _names(n_columns: int, known: Sequence[Column] | None) -> list[str]:
    return [column.name for column in known] if known else [f"x{j}" for j in range(n_columns)]


def _as_matrix(data: Any) -> np.ndarray:
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        raise InputTypeError("Sparse input is not supported. Convert it with X.toarray().")
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMA(data) else np.asarray(data)
        if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
            array = np.array(data, object)  # keep a list's numbers as numbers
    except ValueError as error:
        raise NeurofitError(
            f"X must have the same number of values in each row ({error})."
        ) from error
    if array.dtype.kind == "c":
        raise NeurofitError("Complex data not supported.")
    if array.ndim != 2:
        raise NeurofitError(
            f"Expected a 2D array, got a {array.ndim}D array. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if array.dtype.kind in "biuf" and array.dtype not in (np.float64, np.float32):
        return array.astype(float)
    return array


def _check_shape(shape: tuple[int, ...], known: Sequence[Column] | None) -> None:
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if not size:
            raise NeurofitError(
                f"Found array with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )
    if known and shape[1] != len(known):
        raise NeurofitError(
            f"X has {shape[1]} features, but neurofit is expecting {len(known)} features as "
            f"input: {quoted(column.name for column in known)}."
        )


def _frame_series(data: Any) -> dict[Any, Any]:
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise NeurofitError(f"Two columns have one name. Rename one. ({error})") from error
    except TypeError as error:
        raise InputTypeError(
            f"A {type(data).__name__} cannot be read as a table. If it is lazy, collect it first."
        ) from error
    _check_shape(frame.shape, None)
    return {series.name: series for series in frame.iter_columns()}


def _from_series(
    series: dict[str, Any], known: Sequence[Column] | None, matching: str, has_notes: bool
) -> FrameReading:
    import polars as pl

    from .layout.sheet import Sheet
    from .options import ReadOptions
    from .polars_series import to_polars
    from .read import conform_sheet, type_sheets

    names = Names(list(series))
    needed = set(series) if known is None else set(map(names.get, used_names(known)))
    cells = pl.DataFrame({name: to_polars(one) for name, one in series.items() if name in needed})
    sheet = Sheet(cells, names, np.arange(cells.height))
    if known is None:
        reading = type_sheets([sheet], ReadOptions(missing=["none"]), cells.columns)
    else:
        reading = conform_sheet(sheet, ReadOptions(), known, has_notes)
    return FrameReading(replace(reading.table, matching=matching), reading.lost, reading.misfits)


def dated_index(frame: Any) -> tuple[str, np.ndarray] | None:
    """The name and the days of a pandas index that holds dates."""
    if is_lazy(frame) or not hasattr(frame, "iloc"):
        return None
    index = frame.index.to_timestamp() if hasattr(frame.index, "to_timestamp") else frame.index
    if index.dtype.kind != "M":
        return None
    days = (index.tz_localize(None).to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return str(index.name or "index"), days


def require_same_order(X: Any, **others: Any) -> None:
    """pandas lines rows up by their index, and neurofit by position. Refuse where those differ."""
    for name, values in others.items():
        if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
            ours, theirs = X.index, values.index
            if (
                len(ours) == len(theirs)
                and ours.is_unique
                and theirs.is_unique
                and ours.isin(theirs).all()
            ):
                raise NeurofitError(
                    f"X and {name} have the same index in another order, so their rows do not line "
                    f"up. Pass {name}.loc[X.index], or {name}.to_numpy() if they do as they stand."
                )
