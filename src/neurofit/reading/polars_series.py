"""A frame's or a Parquet file's columns as Polars series, of the types that the reader takes."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from neurofit.errors import InputTypeError

from .values.zones import is_zone, offset_of

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"  # or Polars refuses a zone such as +05:30
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_NUMPY_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}

_readers: list[bool] = []  # for each, whether it was we who set that variable
_lock = threading.Lock()


@contextmanager
def any_arrow_type() -> Iterator[None]:
    """Within this, Polars loads the types that `with_plain_type` converts."""
    with _lock:
        is_ours = _readers[-1] if _readers else _ANY_ZONE not in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        _readers.append(is_ours)
    try:
        yield
    finally:
        with _lock:
            _readers.pop()
            if is_ours and not _readers:
                del os.environ[_ANY_ZONE]


def with_plain_type(cells: pl.Series) -> pl.Series:
    """A period as its first moment, and a time with a fixed offset as text that has the offset."""
    kind = cells.dtype
    if isinstance(kind, pl.BaseExtension):
        storage = cells.ext.storage()
        is_period = kind.ext_name() == "pandas.period"
        return (
            _period_starts(storage, json.loads(kind.ext_metadata() or "{}")["freq"])
            if is_period
            else storage
        )
    if isinstance(kind, pl.Datetime) and (offset := offset_of(kind.time_zone or "")) is not None:
        instants = cells.to_physical().cast(pl.Datetime(kind.time_unit)).dt.epoch("us")
        clock = (instants + int(offset)).cast(pl.Datetime("us"))
        return clock.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + str(kind.time_zone)
    return cells


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that has 1970-01-01, and names a year or week by its
    end."""
    length, _, end = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if length in _MONTHS_IN:
        starts = (counts * _MONTHS_IN[length] + _MONTHS.index(end or "DEC") - 11).astype("M8[M]")
    elif length == "W":
        starts = (7 * (counts - 1) + (_WEEKDAYS.index(end or "SUN") + 1) % 7 - 3).astype("M8[D]")
    elif length in _NUMPY_UNITS:
        starts = counts.astype(f"M8[{_NUMPY_UNITS[length]}]")
    else:
        return ordinals
    return pl.Series(
        ordinals.name,
        np.where(ordinals.is_null(), np.datetime64("NaT", "us"), starts.astype("M8[us]")),
    )


def to_polars(series: Any) -> pl.Series:
    """From an array or a Narwhals series. pandas can be without PyArrow, so it goes through
    NumPy."""
    if isinstance(series, np.ndarray):
        if series.dtype.kind in "mM":
            series = series.astype(f"{series.dtype.kind}8[us]")
        return _from_objects(series.tolist()) if series.dtype.kind in "OUS" else pl.Series(series)
    if not series.implementation.is_pandas_like():
        with any_arrow_type():
            return with_plain_type(series.to_polars())
    import narwhals.stable.v2 as nw  # the command has no need of it

    native = series.to_native()
    if str(native.dtype).startswith("period"):
        return pl.Series(native.dt.start_time.to_numpy().astype("M8[us]"))
    if isinstance(native.dtype, np.dtype) and native.dtype.kind in "biu":
        return pl.Series(native.to_numpy().astype(native.dtype.newbyteorder("="), copy=False))
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return pl.Series(np.asarray(native.to_numpy(float, na_value=np.nan), "=f8"))
    if series.dtype == nw.Duration:
        return pl.Series(series.to_numpy().astype("m8[us]"))
    if series.dtype == nw.Datetime:
        if native.dt.tz is None:
            return pl.Series(series.to_numpy().astype("M8[us]"))
        if (zone := str(native.dt.tz)) == "UTC" or ("/" in zone and is_zone(zone)):
            instants = native.dt.tz_convert(None).to_numpy().astype("M8[us]")
            return pl.Series(instants).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    try:
        codes, values = native.factorize()
    except TypeError as error:
        raise _not_a_cell(f"column {series.name!r} has an {error}") from error
    if series.dtype in (nw.Categorical, nw.Enum):
        cells = pl.Series(list(map(str, values)), dtype=pl.Categorical)
    else:
        cells = _from_objects(list(values))
    return cells.gather(pl.Series(codes).replace(-1, None))


def _not_a_cell(found: str) -> InputTypeError:
    return InputTypeError(
        f"Each cell of the argument must be a string, a date or a number, but {found}."
    )


def _from_objects(cells: list[Any]) -> pl.Series:
    if odd := next((cell for cell in cells if isinstance(cell, dict | list | set | complex)), None):
        raise _not_a_cell(f"one is {odd!r}")
    if all(isinstance(cell, int | float | np.number | None) for cell in cells):
        return pl.Series(np.array(cells, float))
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
