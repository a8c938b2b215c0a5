"""One pass over a table in parts, which leaves a sample and a census of it in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from ..engine.factor import Design, Factor, factorise, merged_factors
from ..engine.partitions import OnProgress, Partitions
from ..engine.threads import serial_blas
from ..tables.census import Census, merged_census, take_census
from ..tables.checks.redundancy import likenesses, merged_likenesses
from ..tables.labels import with_common_labels
from ..tables.statistics import LARGEST_VALUE, Statistics, merged_statistics, summarise
from ..tables.table import NUMBER, UNUSED, Column
from ..wording import first_few
from .dataset import Dataset, Whole

SAMPLE_CELLS, MOST_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS = 4_000_000, 250_000, 2000


@dataclass(frozen=True)
class Chunk:
    """A part as it was read. Its labels may be its own."""

    data: Dataset | None  # None if it has no rows
    n_read: int  # with the rows that were left out
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Survey:
    data: Dataset | None  # a sample, with the whole; None if no part has a row
    n_read: int
    remarks: list[str]


@dataclass(frozen=True)
class _Figures:
    """What is known of parts that have rows."""

    sample: Dataset
    extremes: Dataset
    census: Census
    targets: Statistics
    likeness: np.ndarray
    factor: Factor | None


@dataclass(frozen=True)
class _Seen:
    sizes: list[int]
    n_read: int
    remarks: list[str] = field(default_factory=list)
    figures: _Figures | None = None


def survey(
    chunks: Partitions[Chunk],
    shape: tuple[int, int],
    *,
    with_factor: bool = False,
    on_progress: OnProgress = None,
) -> Survey:
    """`shape` is about that of the whole table. `with_factor` does the exact neuron's work in
    the same pass, if the columns are plain."""
    n_wanted = min(MOST_SAMPLE_ROWS, max(_FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // shape[1]))
    look_at = partial(_look_at, min(1, n_wanted / max(1, shape[0])), with_factor, chunks.jobs_each)
    numbered = chunks.mapped(look_at, range(len(chunks)))
    with serial_blas():
        seen = numbered.fold(_itself, _merged, on_progress)
    if (figures := seen.figures) is None:
        return Survey(None, seen.n_read, seen.remarks)
    sample, census = figures.sample, figures.census
    if 3 * len(sample) < min(census.n_rows, n_wanted):  # most rows were left out
        return survey(
            chunks, (census.n_rows, shape[1]), with_factor=with_factor, on_progress=on_progress
        )
    parts = chunks.take(np.flatnonzero(seen.sizes)).mapped(partial(_as_part, census.columns))
    likeness = dict(zip(sample.table.names, figures.likeness.tolist(), strict=True))
    sizes = [size for size in seen.sizes if size]
    whole = Whole(parts, sizes, census, figures.targets, figures.extremes, likeness, figures.factor)
    return Survey(replace(sample, whole=whole), seen.n_read, seen.remarks)


def _itself(seen: _Seen) -> _Seen:
    return seen


def _look_at(
    share: float, with_factor: bool, n_jobs: int | None, chunk: Chunk, number: int
) -> _Seen:
    data, remarks = chunk.data, list(chunk.remarks)
    if data is None or not len(data):
        return _Seen([0], chunk.n_read, remarks)
    census, targets = take_census(data.table, data.weights, n_jobs), summarise(data.y, data.weights)
    n_drawn = math.ceil(share * len(data))
    drawn = np.sort(np.random.default_rng(number).choice(len(data), n_drawn, replace=False))
    ends = data.take(np.array([0, -1]))
    lowest_and_highest = np.where(
        census.statistics.weight > 0, [census.statistics.low, census.statistics.high], np.nan
    )
    extremes = replace(
        ends,
        table=replace(ends.table, values=lowest_and_highest),
        y=np.array([targets.low, targets.high]),
    )
    factor = _plain_factor(data, census, targets, n_jobs) if with_factor else None
    return _Seen(
        [len(data)],
        chunk.n_read,
        remarks,
        _Figures(data.take(drawn), extremes, census, targets, likenesses(data.table), factor),
    )


def _plain_factor(
    data: Dataset, census: Census, targets: Statistics, n_jobs: int | None
) -> Factor | None:
    """Numbers with no gaps are their own features, so their factor need not wait for an encoder."""
    statistics, kinds = census.statistics, [column.kind for column in census.columns]
    used = np.flatnonzero(np.array(kinds) != UNUSED)
    ends = np.r_[statistics.low[used], statistics.high[used], targets.low, targets.high]
    are_plain = set(kinds) <= {NUMBER, UNUSED} and not statistics.n_missing[used].any()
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
    census = merged_census([part.census for part in parts])

    def joined(rows: list[Dataset]) -> Dataset:
        first, *others = (_with_labels(census.columns, one) for one in rows)
        return first.joined(others)

    factors = [part.factor for part in parts if part.factor]
    return _Figures(
        joined([part.sample for part in parts]),
        joined([part.extremes for part in parts]),
        census,
        merged_statistics([part.targets for part in parts]),
        merged_likenesses([part.likeness for part in parts]),
        merged_factors(factors) if len(factors) == len(parts) else None,
    )


def _as_part(columns: tuple[Column, ...], chunk: Chunk) -> Dataset:
    assert chunk.data is not None
    return _with_labels(columns, chunk.data)


def _with_labels(columns: tuple[Column, ...], data: Dataset) -> Dataset:
    return replace(data, table=with_common_labels(data.table, columns))
