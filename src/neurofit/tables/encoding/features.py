"""Choosing the features for a table, and learning their scales from the training rows."""

from dataclasses import dataclass

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.tables.column import CATEGORICAL, UNUSED, Column
from neurofit.tables.profile import TableProfile
from neurofit.tables.statistics import LARGEST_VALUE, Statistics
from neurofit.tables.table import Table
from neurofit.wording import quote, quoted

from .calendar import CYCLES, CalendarPart, choose_parts, with_parts
from .encoder import (
    FEATURE,
    IS_LEVEL,
    IS_MISSING,
    POSITION,
    PROJECTION,
    SLOT,
    VALUE,
    Encoder,
    FeaturePlan,
)
from .imputer import Imputer

_FEW_LEVELS = 32  # up to here, every level gets an indicator
_LEVELS_WORTH_A_TABLE = 8
_MOST_INDICATORS = 255
_MOST_SLOTS = 10_000
_MOST_KNOTS = 128
_MOST_PROJECTIONS = 16
_MOST_PROJECTED_COLUMNS = 256
_SAMPLE_ROWS = 50_000
_SMALLEST_UNIT = 1e-300  # so that it has an inverse


@dataclass(frozen=True)
class Style:
    scale: str | None = "standard"  # or "minmax"
    centred: bool = True
    has_baseline: bool = False  # leave out each label's first level, as an equation does
    embedded: bool = False  # add what the embedding of the default network reads


def scaling(statistics: Statistics, scale: str | None, centred: bool) -> tuple[np.ndarray, ...]:
    """Each column's centre and unit. A column that does not vary gets its own size as unit."""
    low, high, mean = statistics.low, statistics.high, statistics.mean
    zeros = np.zeros_like(mean)
    if scale is None:
        return zeros, zeros + 1
    if scale == "minmax":
        centre, unit = (low, high - low) if centred else (zeros, np.maximum(high, -low))
    else:
        deviation = statistics.deviation
        centre, unit = (mean, deviation) if centred else (zeros, np.hypot(mean, deviation))
    is_empty = statistics.weight == 0
    centre, unit = np.where(is_empty, 0, centre), np.where(is_empty, 0, unit)
    unit = np.where(unit > 0, unit, np.where(centre != 0, np.abs(centre), 1))
    return centre, np.maximum(unit, _SMALLEST_UNIT)


def check_finite(statistics: Statistics, names: list[str]) -> None:
    size = np.maximum(statistics.high, -statistics.low)
    for place in np.flatnonzero(size > LARGEST_VALUE):
        what = "infinity" if np.isinf(size[place]) else f"a value beyond {LARGEST_VALUE:g}"
        raise NeurofitError(
            f"Column {quote(names[place])} contains {what}. Replace it with a number or a "
            "missing value."
        )


def fit_encoder(
    profile: TableProfile, table: Table, weights: np.ndarray | None, style: Style
) -> tuple[Encoder, list[Finding]]:
    """The `table` may be a sample. Only the embedding's knots and projections are taken from it."""
    check_finite(profile.statistics, table.names)
    calendar = _calendar(profile, with_days=style.embedded)
    sources = [*table.columns, *(part.column(table.columns[part.source]) for part in calendar)]
    every = 1 + len(table) // _SAMPLE_ROWS
    imputer = Imputer.of(table)
    values = imputer.fill(table.values[::every]) if imputer else table.values[::every]
    sample = with_parts(values, calendar if style.embedded else ())
    chooser = _Chooser(
        profile, calendar, sample, None if weights is None else weights[::every], style
    )
    for source, column in enumerate(sources):
        if column.kind == CATEGORICAL:
            chooser.add_label(source, column)
        elif column.kind != UNUSED:
            is_filled = imputer is not None and source in imputer.sources[imputer.filled]
            chooser.add_number(source, not is_filled or np.isnan(values[:, source]).any())
    if style.embedded:
        chooser.add_projections()
    ranges = np.array([profile.statistics.low, profile.statistics.high])
    encoder = Encoder(table.columns, calendar, chooser.plan(), ranges, imputer)
    if not encoder.n_features:
        raise NeurofitError(
            f"There is nothing to learn from: {quoted(table.names)} cannot be used."
        )
    if not chooser.pooled:
        return encoder, []
    message = f"Rare labels in {quoted(chooser.pooled)} have too few rows to be told apart."
    return encoder, [Finding("rare_labels", message, tuple(chooser.pooled))]


def _calendar(profile: TableProfile, with_days: bool) -> tuple[CalendarPart, ...]:
    parts = []
    for source, cycles in profile.cycles.items():
        n_dated = profile.n_rows - profile.statistics.n_missing[source]
        has_times = bool((cycles.high - cycles.low)[CYCLES.index("sin day") :].max() > 1e-5)
        parts += choose_parts(
            source, profile.value_counts[source].values, has_times, n_dated if with_days else 0
        )
    return tuple(parts)


def _with_calendar(profile: TableProfile, calendar: tuple[CalendarPart, ...]) -> Statistics:
    """The statistics of all sources. A label made from a date is missing where that is."""
    derived = (
        profile.cycles[part.source].take([CYCLES.index(part.part)])
        if part.part in CYCLES
        else profile.statistics.take([part.source])
        for part in calendar
    )
    return Statistics(*np.hstack([one.stacked() for one in (profile.statistics, *derived)]))


class _Chooser:
    """Collects features column by column."""

    def __init__(
        self,
        profile: TableProfile,
        calendar: tuple[CalendarPart, ...],
        sample: np.ndarray,
        sample_weights: np.ndarray | None,
        style: Style,
    ) -> None:
        self.profile, self.calendar, self.style = profile, calendar, style
        self.sample, self.sample_weights = sample, sample_weights
        self.statistics = _with_calendar(profile, calendar)
        self.centres, self.units = scaling(self.statistics, style.scale, style.centred)
        self.features: list[tuple[float, ...]] = []
        self.pool: list[np.ndarray] = [np.zeros(0)]
        self.pool_size = 0
        self.pooled: list[str] = []
        self.has_constant = style.centred

    def plan(self) -> FeaturePlan:
        features = np.array(self.features, FEATURE)
        # Projections need the values first and lookups come last. An equation keeps the columns'
        # order.
        operation = features["operation"]
        rank = operation if self.style.embedded else operation == IS_MISSING
        features = features[np.argsort(rank, kind="stable")]
        softened = self.style.embedded and self.style.scale == "standard"
        return FeaturePlan(features, np.concatenate(self.pool), softened)

    def _share(self, numbers: np.ndarray) -> tuple[int, int]:
        self.pool.append(numbers.astype(float))
        self.pool_size += len(numbers)
        return self.pool_size - len(numbers), len(numbers)

    def _add(
        self,
        source: int,
        operation: int,
        *,
        level: int = 0,
        own: tuple[int, int] = (0, 0),
        centre: float = 0.0,
        unit: float = 1.0,
        fill: float = 0.0,
    ) -> None:
        self.features.append((source, operation, level, *own, centre, 1 / (unit or 1), fill))

    def _add_indicator(
        self,
        source: int,
        operation: int,
        share: float,
        level: int = 0,
        own: tuple[int, int] = (0, 0),
    ) -> None:
        is_standard = self.style.scale == "standard"
        centre = share if is_standard and self.style.centred else 0.0
        # A rare label's z-score could be 30, which would swamp a network's other inputs.
        unit = np.sqrt(share * (1 - centre)) if self.style.has_baseline else 0.5
        unit = unit if is_standard else 1.0
        self._add(source, operation, level=level, own=own, centre=centre, unit=unit, fill=share)

    def _add_missing_flag(self, source: int) -> None:
        if self.statistics.n_missing[source] and self.statistics.weight[source]:
            share = max(1 - self.statistics.weight[source] / self.profile.weight, 1e-12)
            self._add_indicator(source, IS_MISSING, share)

    def add_number(self, source: int, may_stay_blank: bool) -> None:
        fill = self.statistics.mean[source]
        self._add(source, VALUE, centre=self.centres[source], unit=self.units[source], fill=fill)
        if may_stay_blank:
            self._add_missing_flag(source)
        if self.style.embedded and len(knots := self._knots(source)) > 2:
            self._add(source, POSITION, own=self._share(knots), fill=fill)

    def _knots(self, source: int) -> np.ndarray:
        present = ~np.isnan(self.sample[:, source])
        x = self.sample[present, source]
        distinct, n_knots = np.unique(x), int(np.clip(1.5 * np.sqrt(len(x)), 3, _MOST_KNOTS))
        if len(distinct) > n_knots:
            weights = None if self.sample_weights is None else self.sample_weights[present]
            shares = np.linspace(0, 1, n_knots)
            distinct = np.unique(np.quantile(x, shares, method="inverted_cdf", weights=weights))
        # Values that differ only by rounding are one knot, or rounding would move predictions.
        gaps = np.diff(distinct)
        return (
            distinct[np.r_[True, gaps > 1e-6 * np.quantile(gaps, 0.9)]] if len(gaps) else distinct
        )

    def add_label(self, source: int, column: Column) -> None:
        """A blank is a level like any other, and comes last."""
        counts, weights = self._by_level(source, len(column.levels))
        blank_weight = max(self.profile.weight - self.statistics.weight[source], 1e-12)
        counts, weights = (
            np.r_[counts, self.statistics.n_missing[source]],
            np.r_[weights, blank_weight],
        )
        seen = np.flatnonzero(counts)
        commonest = seen[np.argsort(-counts[seen], kind="stable")]
        if len(seen) > _LEVELS_WORTH_A_TABLE and self.style.embedded:
            kept = commonest[counts[commonest] > 1][:_MOST_SLOTS]
            if len(kept):
                slots = np.zeros(len(counts))
                slots[kept] = 1 + np.arange(len(kept))
                self._add(source, SLOT, own=self._share(slots))
            return
        kept = seen
        if len(seen) > _FEW_LEVELS:
            enough = counts[commonest] >= max(2, self.profile.n_rows / 2000)
            kept = np.sort(commonest[enough][:_MOST_INDICATORS])
        if len(kept) < len(seen):
            self.pooled.append(column.name)
        elif self.style.has_baseline:
            kept = kept[1:] if self.has_constant and len(kept) > 1 else kept
            self.has_constant = True  # all the levels of one label add up to a constant
        own = self._share(counts > 0)
        for level in kept:
            self._add_indicator(source, IS_LEVEL, weights[level] / self.profile.weight, level, own)

    def _by_level(self, source: int, n_levels: int) -> tuple[np.ndarray, ...]:
        if source < len(self.profile.columns):
            counted = self.profile.value_counts[source]
            return counted.by_level(counted.values, n_levels)
        part = self.calendar[source - len(self.profile.columns)]
        days = self.profile.value_counts[part.source]
        return days.by_level(part.values(days.values), n_levels)

    def add_projections(self) -> None:
        """Magnify the directions in which related columns barely differ.

        The signal often lies there, as in the gap between two temperatures, and gradient descent
        is slow to find it.
        """
        numbers = np.array([f for f in self.features if f[1] == VALUE], FEATURE)
        if not 2 <= len(numbers) <= min(_MOST_PROJECTED_COLUMNS, len(self.sample) / 10):
            return
        if self.style.scale != "standard" or not self.style.centred:
            return
        z = np.nan_to_num(
            (self.sample[:, numbers["source"]] - numbers["centre"]) * numbers["factor"]
        )
        variances, directions = np.linalg.eigh(np.cov(z.T, aweights=self.sample_weights, ddof=0))
        # Below this lies the rounding of columns that are exact copies or sums of others.
        rounding = np.finfo(self.sample.dtype).eps * (
            1 + np.abs(numbers["centre"] * numbers["factor"])
        )
        floor = max(1e-12, (100 * rounding.max()) ** 2)
        for k in np.flatnonzero((variances > floor) & (variances < 0.1))[-_MOST_PROJECTIONS:]:
            direction = directions[:, k] * np.sign(directions[:, k].sum() or 1)
            self._add(0, PROJECTION, own=self._share(direction / np.sqrt(variances[k])))
