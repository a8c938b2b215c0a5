"""Choosing the features for each of an encoder's sources, and their scales."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.tables.checks.groups import likeness_within
from neurofit.tables.column import CATEGORICAL, TEXT, UNUSED, Column
from neurofit.tables.profile import TableProfile
from neurofit.tables.statistics import Statistics, summarise
from neurofit.tables.table import Table

from .calendar import CYCLES
from .encoder import (
    EFFECT,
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
from .formula import Formula

MOST_INDICATORS = 255  # for one label
_MOST_DENSE_LEVELS = 1000  # of all labels together
_FEW_LEVELS = 32  # up to here, every level gets an indicator
_LEVELS_WORTH_A_TABLE = 8
_MOST_SLOTS = 10_000
_NOTABLE_SINGLES = 0.02  # the share of the rows whose label no other row has
_MUCH_ALIKE = 0.6  # a correlation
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
    may_be_sparse: bool = False  # give a label with many levels one feature: its effect
    may_shrink: bool = False  # the solver may choose a penalty, which should hold back rare labels
    monotone: tuple[int, ...] = ()  # the places of columns whose features must all rise with them
    formula: Formula = Formula()  # noqa: RUF009 (it is a tuple)
    exposure: int | None = None  # the place of a column that scales predictions, and is no input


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


class FeatureChooser:
    """Collects features source by source. The `table` may be a sample of the profile's rows."""

    def __init__(
        self,
        encoder: Encoder,
        profile: TableProfile,
        table: Table,
        y: np.ndarray,
        weights: np.ndarray | None,
        style: Style,
    ) -> None:
        self.encoder, self.profile, self.style = encoder, profile, style
        self.table, self.y, self.weights = table, y, weights
        every = slice(None, None, 1 + len(table) // _SAMPLE_ROWS)
        self.sample = encoder.source_values(table, every)
        self.sample_weights = None if weights is None else weights[every]
        self.n_profiled = len(encoder.columns) + len(encoder.calendar)
        self.statistics = self._statistics()
        self.centres, self.units = scaling(self.statistics, style.scale, style.centred)
        self.features: list[tuple[float, ...]] = []
        self.pool: list[np.ndarray] = [np.zeros(0)]
        self.pool_size = 0
        self.pooled: list[str] = []
        self.has_constant = style.centred
        sizes = [len(one.levels) for one in encoder.sources if len(one.levels) > _FEW_LEVELS]
        self.is_sparse = style.may_be_sparse and (
            style.may_shrink
            or max(sizes, default=0) > MOST_INDICATORS
            or sum(sizes) > _MOST_DENSE_LEVELS
        )

    def _statistics(self) -> Statistics:
        """Of all sources. A label made from a date is missing where that is."""
        profile = self.profile
        parts = [profile.statistics] + [
            profile.cycles[part.source].take([CYCLES.index(part.part)])
            if part.part in CYCLES
            else profile.statistics.take([part.source])
            for part in self.encoder.calendar
        ]
        if self.encoder.has_derived:
            own = summarise(self.sample[:, self.n_profiled :], self.sample_weights)
            sampled = len(self.sample) if self.sample_weights is None else self.sample_weights.sum()
            parts.append(replace(own, weight=own.weight * profile.weight / sampled))
        return Statistics(*np.hstack([one.stacked() for one in parts]))

    def _choose(self) -> None:
        encoder, imputer = self.encoder, self.encoder.imputer
        filled = imputer.sources[imputer.filled] if imputer else ()
        # In an equation, a code's number would only repeat what its labels say.
        replaced = [one.source for one in encoder.codes] if self.style.has_baseline else []
        first_product = len(encoder.sources) - len(encoder.products)
        for source, column in enumerate(encoder.sources):
            if source in self.style.formula.replaced:
                self._add_missing_flag(source)
            elif source >= first_product:
                self.add_number(source, may_stay_blank=False, has_knots=False)
            elif source == self.style.exposure:
                continue
            elif column.kind == CATEGORICAL:
                self.add_label(source, column)
            elif column.kind not in (TEXT, UNUSED) and source not in replaced:
                may_stay_blank = source not in filled or bool(
                    np.isnan(self.sample[:, source]).any()
                )
                is_topic = source >= self.n_profiled and ": topic " in column.name
                self.add_number(source, may_stay_blank, has_knots=not is_topic)
        if self.style.embedded:
            self.add_projections()

    def plan(self) -> FeaturePlan:
        self._choose()
        features = np.array(self.features, FEATURE)
        # Projections need the values first and lookups come last. An equation keeps the columns'
        # order.
        operation = features["operation"]
        rank = (
            operation
            if self.style.embedded
            else operation * np.isin(operation, (IS_MISSING, EFFECT))
        )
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
        is_z_score = self.style.has_baseline and not self.style.may_shrink
        unit = np.sqrt(share * (1 - centre)) if is_z_score else 0.5
        unit = unit if is_standard else 1.0
        self._add(source, operation, level=level, own=own, centre=centre, unit=unit, fill=share)

    def _add_missing_flag(self, source: int) -> None:
        if self.statistics.n_missing[source] and self.statistics.weight[source]:
            share = max(1 - self.statistics.weight[source] / self.profile.weight, 1e-12)
            self._add_indicator(source, IS_MISSING, share)

    def add_number(self, source: int, may_stay_blank: bool, has_knots: bool) -> None:
        fill = self.statistics.mean[source]
        self._add(source, VALUE, centre=self.centres[source], unit=self.units[source], fill=fill)
        if may_stay_blank:
            self._add_missing_flag(source)
        if self.style.embedded and has_knots and len(knots := self._knots(source)) > 2:
            self._add(source, POSITION, own=self._share(knots), fill=fill)

    def _knots(self, source: int) -> np.ndarray:
        present = ~np.isnan(self.sample[:, source])
        x = self.sample[present, source]
        if not len(x):
            return x
        n_knots = int(min(max(1.5 * len(x) ** 0.5, 3), _MOST_KNOTS))
        order = x.argsort()
        knots = x[order]
        if (knots[1:] > knots[:-1]).sum() >= n_knots:  # then the quantiles
            weights = self.sample_weights
            reached = (np.ones(len(x)) if weights is None else weights[present][order]).cumsum()
            knots = knots[reached.searchsorted(np.arange(n_knots) / (n_knots - 1) * reached[-1])]
        gaps = knots[1:] - knots[:-1]
        if not len(wide := np.sort(gaps[gaps > 0])):
            return knots[:1]
        # Values that differ only by rounding are one knot, or rounding would move predictions.
        return np.append(knots[0], knots[1:][gaps > 1e-6 * wide[int(0.9 * len(wide))]])

    def add_label(self, source: int, column: Column) -> None:
        """A blank is a level like any other, and comes last."""
        counts, weights = self._by_level(source, len(column.levels))
        blank_weight = max(self.profile.weight - self.statistics.weight[source], 1e-12)
        counts = np.r_[counts, self.statistics.n_missing[source]]
        weights = np.r_[weights, blank_weight]
        seen = np.flatnonzero(counts)
        commonest = seen[np.argsort(-counts[seen], kind="stable")]
        if len(seen) > _LEVELS_WORTH_A_TABLE and self.style.embedded:
            fewest = 1 if self._one_row_tells(source, counts) else 2
            kept = commonest[counts[commonest] >= fewest][:_MOST_SLOTS]
            if len(kept):
                slots = np.zeros(len(counts))
                slots[kept] = 1 + np.arange(len(kept))
                self._add(source, SLOT, own=self._share(slots))
            return
        is_many = self.is_sparse and len(seen) > _FEW_LEVELS
        if is_many or (column.has_words and self.style.may_be_sparse):
            for target in range(self.y.shape[1]):
                self._add(source, EFFECT, level=target, own=self._share(counts > 0))
            return
        kept = seen
        if len(seen) > _FEW_LEVELS:
            enough = counts[commonest] >= max(2, self.profile.n_rows / 2000)
            kept = np.sort(commonest[enough][:MOST_INDICATORS])
        if len(kept) < len(seen):
            self.pooled.append(column.name)
        elif self.style.has_baseline:
            kept = kept[1:] if self.has_constant and len(kept) > 1 else kept
            self.has_constant = True  # all the levels of one label add up to a constant
        own = self._share(counts > 0)
        for level in kept:
            self._add_indicator(source, IS_LEVEL, weights[level] / self.profile.weight, level, own)

    def _one_row_tells(self, source: int, counts: np.ndarray) -> bool:
        """A network memorises a label's only row, which pays if a label's rows are much alike."""
        if (counts == 1).sum() < _NOTABLE_SINGLES * counts.sum():
            return False
        if self.encoder.sources[source].has_words:
            return False
        place = self.encoder.origins[source]
        return likeness_within(self.table, self.y[:, 0], place) > _MUCH_ALIKE

    def _by_level(self, source: int, n_levels: int) -> tuple[np.ndarray, ...]:
        if source < len(self.profile.columns):
            counted = self.profile.value_counts[source]
            return counted.by_level(counted.values, n_levels)
        if source >= self.n_profiled:
            codes = self.encoder.codes[source - self.n_profiled]
            own = codes.places(self.table.values[:, codes.source])
            weights = np.ones(len(own)) if self.weights is None else self.weights
            weights = weights * self.profile.weight / weights.sum()
            return tuple(
                np.bincount(own[own >= 0].astype(int), one, n_levels)
                for one in (None, weights[own >= 0])
            )
        part = self.encoder.calendar[source - len(self.profile.columns)]
        days = self.profile.value_counts[part.source]
        return days.by_level(part.values(days.values), n_levels)

    def add_projections(self) -> None:
        """Magnify the directions in which related columns barely differ.

        The signal often lies there, as in the gap between two temperatures, and gradient descent
        is slow to find it.
        """
        own = [f for f in self.features if f[1] == VALUE and f[0] < self.n_profiled]
        numbers = np.array(own, FEATURE)
        if not 2 <= len(numbers) <= min(_MOST_PROJECTED_COLUMNS, len(self.sample) / 10):
            return
        if self.style.scale != "standard" or not self.style.centred:
            return
        z = np.nan_to_num(
            (self.sample[:, numbers["source"]] - numbers["centre"]) * numbers["factor"]
        )
        z[:, is_monotone := np.isin(numbers["source"], self.style.monotone)] = 0
        variances, directions = np.linalg.eigh(np.cov(z.T, aweights=self.sample_weights, ddof=0))
        # Below this lies the rounding of columns that are exact copies or sums of others.
        rounding = np.finfo(self.sample.dtype).eps * (
            1 + np.abs(numbers["centre"] * numbers["factor"])
        )
        floor = max(1e-12, (100 * rounding.max()) ** 2)
        for k in np.flatnonzero((variances > floor) & (variances < 0.1))[-_MOST_PROJECTIONS:]:
            direction = directions[:, k] * np.sign(directions[:, k].sum() or 1)
            direction[is_monotone] = 0
            self._add(0, PROJECTION, own=self._share(direction / np.sqrt(variances[k])))
