"""Time zones: a name such as Europe/Paris, or a fixed offset such as +05:30."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

_OFFSET = re.compile(r"([-+])(\d\d):(\d\d)")
# One for each common pattern of summer time.
_SUMMER_TIME_ZONES = (
    *("Europe/London", "Europe/Paris", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Anchorage"),
    *("America/Santiago", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


def offset_of(zone: str) -> float | None:
    """In microseconds, if the zone is a fixed offset."""
    if not (match := _OFFSET.fullmatch(zone)):
        return None
    return (int(match[2]) * 60 + int(match[3])) * 60e6 * (-1 if match[1] == "-" else 1)


def is_zone(zone: str) -> bool:
    with suppress(pl.exceptions.PolarsError):
        return on_clock(np.zeros(1), zone) is not None
    return False


def on_clock(instants: np.ndarray, zone: str) -> np.ndarray:
    """What the zone's clock shows. Both are in microseconds since 1970, and NaN where unknown."""
    if (offset := offset_of(zone)) is not None:
        return instants + offset
    moments = pl.Series(instants).cast(pl.Int64, strict=False).cast(pl.Datetime("us", "UTC"))
    clock = moments.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return clock.dt.epoch("us").cast(pl.Float64).to_numpy()


def zone_of(clocks: np.ndarray, offsets: np.ndarray) -> str:
    """A zone that has these offsets at these times, or else the commonest offset."""
    distinct, counts = np.unique(offsets, return_counts=True)
    for zone in _SUMMER_TIME_ZONES if len(distinct) == 2 else ():
        if (on_clock(clocks - offsets, zone) == clocks).all():
            return zone
    minutes = round(distinct[counts.argmax()] / 60e6)
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
