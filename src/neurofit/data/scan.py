"""One pass over a table in parts, which leaves a sample and a profile of it in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from neurofit.engine.least_squares.qr import Design, QRFactor, factorise, merged_factors
from neurofit.engine.parallel.partitions import OnProgress, Partitions
from neurofit.engine.parallel.threads import serial_blas
from neurofit.tables.checks.redundancy import likenesses, merged_likenesses
from neurofit.tables.column import NUMBER, UNUSED, Column
from neurofit.tables.labels import with_common_labels, with_merged_spellings
from neurofit.tables.profile import TableProfile, merged_profiles, profile_table
from neurofit.tables.statistics import LARGEST_VALUE, Statistics, merged_statistics, summarise
from neurofit.wording import first_few

from .dataset import Dataset, PartitionedData

SAMPLE_CELLS, MOST_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS = 4_000_000, 250_000, 2000


@dataclass(frozen=True)
class ReadPart:
    """A part as it was read. Its label codes may differ from those of other parts."""

    data: Dataset | None  # None if it has no rows
    n_read: int  # including the rows that were left out
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Scan:
    data: Dataset | None  # a sample that points to all the parts; None if no part has a row
    n_read: int
    remarks: list[str]


@dataclass(frozen=True)
class _Figures:
    """What is known of parts that have rows."""

    sample: Dataset
    extremes: Dataset
    profile: TableProfile
    targets: Statistics
    likeness: np.ndarray
    factor: QRFactor | None


@dataclass(frozen=True)
class _Seen:
    sizes: list[int]
    n_read: int
    remarks: list[str] = field(default_factory=list)
    figures: _Figures | None = None


def scan_table(
    read_parts: Partitions[ReadPart],
    shape: tuple[int, int],
    *,
    with_factor: bool = False,
    on_progress: OnProgress = None,
) -> Scan:
    """`shape` is an estimate of the table's. `with_factor` also computes the QR factor in
    the same pass, if the columns are plain."""
    n_wanted = min(MOST_SAMPLE_ROWS, max(_FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // shape[1]))
    look_at = partial(
        _look_at, min(1, n_wanted / max(1, shape[0])), with_factor, read_parts.jobs_each
    )
    numbered = read_parts.mapped(look_at, range(len(read_parts)))
    with serial_blas():
        seen = numbered.fold(_itself, _merged, on_progress)
    if (figures := seen.figures) is None:
        return Scan(None, seen.n_read, seen.remarks)
    sample, profile = figures.sample, figures.profile
    if 3 * len(sample) < min(profile.n_rows, n_wanted):  # most rows were left out
        return scan_table(
            read_parts, (profile.n_rows, shape[1]), with_factor=with_factor, on_progress=on_progress
        )
    columns = _with_merged_spellings(profile)
    if any(
        own.levels != merged.levels for own, merged in zip(profile.columns, columns, strict=True)
    ):
        recoded_parts = read_parts.mapped(partial(_recoded_part, columns))
        return scan_table(recoded_parts, shape, with_factor=with_factor, on_progress=on_progress)
    profile = replace(profile, columns=columns)
    sample = _with_labels(columns, sample)
    parts = read_parts.take(np.flatnonzero(seen.sizes)).mapped(partial(_as_part, profile.columns))
    likeness = dict(zip(sample.table.names, figures.likeness.tolist(), strict=True))
    sizes = [size for size in seen.sizes if size]
    partitioned = PartitionedData(
        parts, sizes, profile, figures.targets, figures.extremes, likeness, figures.factor
    )
    return Scan(replace(sample, partitioned=partitioned), seen.n_read, seen.remarks)


def _with_merged_spellings(profile: TableProfile) -> tuple[Column, ...]:
    def merged(place: int, column: Column) -> Column:
        if not column.may_merge:
            return column
        counted = profile.value_counts[place]
        return with_merged_spellings(
            column, counted.by_level(counted.values, len(column.levels))[0]
        )

    return tuple(merged(*pair) for pair in enumerate(profile.columns))


def _recoded_part(columns: tuple[Column, ...], part: ReadPart) -> ReadPart:
    return replace(part, data=None if part.data is None else _with_labels(columns, part.data))


def _itself(seen: _Seen) -> _Seen:
    return seen


def _look_at(
    share: float, with_factor: bool, n_jobs: int | None, part: ReadPart, number: int
) -> _Seen:
    data, remarks = part.data, list(part.remarks)
    if data is None or not len(data):
        return _Seen([0], part.n_read, remarks)
    profile = profile_table(data.table, data.weights, n_jobs)
    targets = summarise(data.y, data.weights)
    n_drawn = math.ceil(share * len(data))
    drawn = np.sort(np.random.default_rng(number).choice(len(data), n_drawn, replace=False))
    sample, ends = data.take(drawn), data.take(np.array([0, -1]))
    sample = replace(sample, table=sample.table.with_own_texts())
    lowest_and_highest = np.where(
        profile.statistics.weight > 0, [profile.statistics.low, profile.statistics.high], np.nan
    )
    extremes = replace(
        ends,
        table=replace(ends.table, values=lowest_and_highest, texts={}),
        y=np.array([targets.low, targets.high]),
    )
    factor = _plain_factor(data, profile, targets, n_jobs) if with_factor else None
    return _Seen(
        [len(data)],
        part.n_read,
        remarks,
        _Figures(sample, extremes, profile, targets, likenesses(data.table), factor),
    )


def _plain_factor(
    data: Dataset, profile: TableProfile, targets: Statistics, n_jobs: int | None
) -> QRFactor | None:
    """Numbers with no gaps are their own features, so their factor need not wait for an encoder."""
    statistics, kinds = profile.statistics, [column.kind for column in profile.columns]
    used = np.flatnonzero(np.array(kinds) != UNUSED)
    ends = np.r_[statistics.low[used], statistics.high[used], targets.low, targets.high]
    are_plain = set(kinds) <= {NUMBER, UNUSED} and not (
        statistics.n_missing[used].any() or targets.n_missing.any()
    )
    if not are_plain or np.abs(ends).max() > LARGEST_VALUE:
        return None
    values, centres = data.table.values, statistics.mean[used]
    values = values if len(used) == len(kinds) else values[:, used]

    def write_inputs(block: np.ndarray, start: int) -> None:
        np.subtract(values[start : start + len(block)], centres, out=block[:, : len(used)])

    order: Literal["C", "F"] = "F" if values.flags.f_contiguous else "C"
    design = Design(write_inputs, centres, data.y, targets.mean, data.weights, True, n_jobs, order)
    return factorise(design)


def _merged(parts: list[_Seen]) -> _Seen:
    known = [part.figures for part in parts if part.figures]
    return _Seen(
        [size for part in parts for size in part.sizes],
        sum(part.n_read for part in parts),
        first_few(remark for part in parts for remark in part.remarks),
        _merged_figures(known) if known else None,
    )


def _merged_figures(parts: list[_Figures]) -> _Figures:
    profile = merged_profiles([part.profile for part in parts])

    def joined(rows: list[Dataset]) -> Dataset:
        first, *others = (_with_labels(profile.columns, one) for one in rows)
        return first.joined(others)

    factors = [part.factor for part in parts if part.factor]
    return _Figures(
        joined([part.sample for part in parts]),
        joined([part.extremes for part in parts]),
        profile,
        merged_statistics([part.targets for part in parts]),
        merged_likenesses([part.likeness for part in parts]),
        merged_factors(factors) if len(factors) == len(parts) else None,
    )


def _as_part(columns: tuple[Column, ...], part: ReadPart) -> Dataset:
    assert part.data is not None
    return _with_labels(columns, part.data)


def _with_labels(columns: tuple[Column, ...], data: Dataset) -> Dataset:
    return replace(data, table=with_common_labels(data.table, columns))
