"""The encoder, which turns a typed table into the matrix that neurons read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from neurofit.engine.jit.compile import inline, kernel
from neurofit.engine.jit.search import last_up_to
from neurofit.engine.nn.layout import Embedding, Lookup, record_type
from neurofit.engine.parallel.threads import for_each
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, UNSEEN, Column
from neurofit.tables.statistics import float_rows, tasks
from neurofit.tables.table import Table

from .calendar import CalendarPart, with_parts
from .codes import Codes
from .imputer import Imputer
from .products import Product
from .words import Words

# What a feature makes of its source column's value x, before (· − centre) · factor:
VALUE = 0  # x, or `fill` where it is missing
IS_MISSING = 1
IS_LEVEL = 2  # 1 for the label `level`, where a blank comes last; `fill` for an unseen one
PROJECTION = 3  # a weighted sum of the first features; the weights are in the pool
POSITION = 4  # where x lies among the knots in the pool
SLOT = 5  # the label's row in an embedding table, from the pool
EFFECT = 6  # what the label adds to the target numbered `level`, from the pool

# `start` and `length` mark the feature's own numbers in the pool. For labels those are one per
# level, and 0 for a level that training did not see.
FEATURE = record_type("source operation level start length", "centre factor fill")
_BLOCK_ROWS = 64
_TAME = 1e15
_PLAUSIBLE_RANGES = 10


class FeaturePlan(NamedTuple):
    features: np.ndarray
    pool: np.ndarray
    softened: bool  # whether values far from their mean are drawn in


@dataclass(frozen=True)
class Encoder:
    """Everything about the inputs that was learned from the training rows."""

    columns: tuple[Column, ...]
    calendar: tuple[CalendarPart, ...]
    plan: FeaturePlan
    ranges: np.ndarray  # the lowest and the highest value of each column
    imputer: Imputer | None = None
    codes: tuple[Codes, ...] = ()
    words: tuple[Words, ...] = ()
    products: tuple[Product, ...] = ()

    @property
    def _of_one_column(self) -> list[Codes | Words]:
        return [*self.codes, *self.words]

    @property
    def has_derived(self) -> bool:
        return bool(self.codes or self.words or self.products)

    @property
    def has_effects(self) -> bool:
        return bool((self.plan.features["operation"] == EFFECT).any())

    @property
    def n_features(self) -> int:
        return len(self.plan.features)

    @cached_property
    def sources(self) -> list[Column]:
        """The table's columns, and after them those made from dates, codes, text and terms."""
        return [column for column, _ in self._sources_and_origins]

    @cached_property
    def origins(self) -> np.ndarray:
        """For each source, the place of the table's column that it comes from, or of the first."""
        return np.array([place for _, place in self._sources_and_origins])

    @cached_property
    def _sources_and_origins(self) -> list[tuple[Column, int]]:
        columns = self.columns
        return [
            *((column, place) for place, column in enumerate(columns)),
            *((part.column(columns[part.source]), part.source) for part in self.calendar),
            *(
                (own, one.source)
                for one in self._of_one_column
                for own in one.columns(columns[one.source])
            ),
            *((one.column(columns), one.factors[0].source) for one in self.products),
        ]

    @cached_property
    def plausible(self) -> np.ndarray:
        """The lowest and the highest number in each column that is not likely a mistake."""
        low, high = self.ranges
        has_range = (high > low) & [column.kind in (NUMBER, DATE) for column in self.columns]
        margin = _PLAUSIBLE_RANGES * np.where(has_range, high - low, 0)
        return np.where(has_range, [low - margin, high + margin], [[-np.inf], [np.inf]])

    def embedding(self, features: np.ndarray | None = None) -> Embedding:
        """For a network that reads these of the features, or else all."""
        own = self.plan.features if features is None else self.plan.features[features]
        lookups = tuple(
            Lookup(column, length, True)
            if operation == POSITION
            else Lookup(column, int(self.plan.pool[start : start + length].max()) + 2, False)
            for column, (_, operation, _, start, length, *_) in enumerate(own.tolist())
            if operation in (POSITION, SLOT)
        )
        return Embedding(len(own), len(own) - len(lookups), lookups)

    def feature_directions(self, of_columns: np.ndarray) -> np.ndarray:
        """For each feature, the direction of the column that it rises with, or else 0."""
        features = self.plan.features
        rises = (features["operation"] == VALUE) | (features["operation"] == POSITION)
        return of_columns[self.origins[features["source"]]] * rises

    def feature_names(self) -> list[str]:
        names = []
        for source, operation, level in self.plan.features[
            ["source", "operation", "level"]
        ].tolist():
            column = self.sources[source]
            if operation == IS_MISSING or (operation == IS_LEVEL and level == len(column.levels)):
                names.append(f"{column.name} is missing")
            elif operation == IS_LEVEL:
                names.append(f"{column.name} = {column.levels[level]}")
            else:
                names.append(column.name)
        return names

    def in_own_units(self, centres: np.ndarray) -> Self:
        """The same features unscaled, less the given centres."""
        features = self.plan.features.copy()
        features["centre"], features["factor"] = centres, 1
        return replace(self, plan=self.plan._replace(features=features))

    def constant_features(self) -> np.ndarray:
        """For each feature, whether its column had one value, or none, in training."""
        features = self.plan.features
        is_flat = ~(self.ranges[1] > self.ranges[0])[self.origins]
        return is_flat[features["source"]] & (features["operation"] == VALUE)

    def unseen_labels(self, place: int, codes: np.ndarray) -> np.ndarray:
        """Which cells of a label column hold a label, or a blank, that training did not have."""
        features, pool, _ = self.plan
        own = features[(features["source"] == place) & (features["operation"] == IS_LEVEL)]
        if not len(own):
            knows_blanks = any(
                operation == IS_MISSING or pool[start + length - 1]
                for _, operation, _, start, length, *_ in features[
                    features["source"] == place
                ].tolist()
                if operation in (IS_MISSING, SLOT, EFFECT)
            )
            return (codes < 0) | (np.isnan(codes) & (not knows_blanks))
        seen = np.r_[pool[own[0]["start"] :][: own[0]["length"]], 0]  # the last is for code −1
        return seen[np.nan_to_num(np.maximum(codes, UNSEEN), nan=-2).astype(int)] == 0

    def unseen_cells(self, values: np.ndarray) -> np.ndarray:
        """Rows × columns: the labels and codes that are not among the known ones."""
        is_unseen = (values <= UNSEEN) & [column.kind == CATEGORICAL for column in self.columns]
        for codes in (one for one in self.codes if one.is_plain):
            is_unseen[:, codes.source] = codes.places(values[:, codes.source]) == UNSEEN
        return is_unseen

    def with_strange_text_blank(self, table: Table, values: np.ndarray) -> np.ndarray:
        """A cell with no known word says no more than a blank does."""
        values = values.copy() if self.words else values
        for words in self.words:
            own = values[:, words.source]
            own[np.flatnonzero(own < 0)[words.are_all_new(table, own[own < 0])]] = np.nan
        return values

    def of_each_label(self, feature: int) -> np.ndarray:
        """A label's feature for each level, then for a missing label and for an unseen one."""
        alone = self.plan.features[feature : feature + 1].copy()
        codes = np.r_[: len(self.sources[alone[0]["source"]].levels), np.nan, -1]
        alone["source"] = 0
        encoder = Encoder(self.columns, (), self.plan._replace(features=alone), self.ranges)
        return encoder.encode(Table(self.columns, codes[:, np.newaxis]), float)[:, 0]

    def filled(self, values: np.ndarray) -> np.ndarray:
        return self.imputer.fill(values) if self.imputer else values

    def unknown_shares(self, values: np.ndarray) -> np.ndarray:
        """How much of each cell's variance is not known: none, all, or what filling it leaves."""
        shares = np.isnan(values).astype(float)
        if imputer := self.imputer:
            shares[:, imputer.sources[imputer.filled]] *= imputer.unexplained
            shares[np.isnan(imputer.fill(values))] = 1
        return shares

    def source_values(self, table: Table, span: slice) -> np.ndarray:
        """Rows × `sources`."""
        rows = with_parts(self.filled(table.values[span]), self.calendar)
        if not self.has_derived:
            return rows
        derived = [one.values(table, rows[:, one.source]) for one in self._of_one_column]
        return np.column_stack([rows, *derived, *(one.values(rows) for one in self.products)])

    def encode(self, table: Table, dtype: Any, n_jobs: int | None = 1) -> np.ndarray:
        out = np.empty((len(table), self.n_features), dtype)
        if len(table) <= _BLOCK_ROWS:
            self.encode_into(out, table, 0)
        else:
            for_each(
                lambda span: self.encode_into(out[span], table, span.start), tasks(out), n_jobs
            )
        return out

    def encode_into(self, out: np.ndarray, table: Table, start: int) -> bool:
        """Encode as many rows as `out` has, from row `start` of the table. Returns whether all
        features are of a size that no network overflows on."""
        rows = float_rows(self.source_values(table, slice(start, start + len(out))))
        if self._plain_scaling is not None:
            return _rescale(self._plain_scaling, rows, out)
        scratch = np.empty((self.n_features, min(_BLOCK_ROWS, len(out))))
        return _encode(*self.plan, rows, scratch, out)

    @cached_property
    def _plain_scaling(self) -> np.ndarray | None:
        """Fills, centres and factors, if each column is simply scaled into its own place."""
        features = self.plan.features
        in_place = np.array_equal(features["source"], np.arange(len(self.sources)))
        if self.plan.softened or not in_place or (features["operation"] != VALUE).any():
            return None
        return np.array([features["fill"], features["centre"], features["factor"]])


@inline
def _scaled(x: float, fill: float, centre: float, factor: float) -> float:
    return ((fill if np.isnan(x) else x) - centre) * factor


@kernel
def _rescale(scaling: np.ndarray, values: np.ndarray, out: np.ndarray) -> bool:
    """`_encode` for plain numbers, along the rows, which is several times quicker."""
    fills, centres, factors, is_tame = scaling[0], scaling[1], scaling[2], True
    for r in range(len(out)):
        row, made = values[r], out[r]
        for j in range(len(row)):
            feature = _scaled(row[j], fills[j], centres[j], factors[j])
            is_tame &= abs(feature) < _TAME
            made[j] = feature
    return is_tame


@kernel
def _encode(
    features: np.ndarray,
    pool: np.ndarray,
    softened: bool,
    values: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> bool:
    is_tame = True
    for first in range(0, len(out), _BLOCK_ROWS):
        n_rows = min(_BLOCK_ROWS, len(out) - first)
        for f in range(len(features)):
            feature, made = features[f], scratch[f]
            x = values[first : first + n_rows, feature.source]
            own = pool[feature.start : feature.start + feature.length]
            centre = feature.centre
            factor = feature.factor
            fill = feature.fill
            level = feature.level
            if feature.operation == VALUE:
                for r in range(n_rows):
                    made[r] = _scaled(x[r], fill, centre, factor)
            elif feature.operation == IS_MISSING:
                for r in range(n_rows):
                    made[r] = (np.isnan(x[r]) - centre) * factor
            elif feature.operation == IS_LEVEL:
                for r in range(n_rows):
                    code = len(own) - 1 if np.isnan(x[r]) else x[r]
                    made[r] = ((code == level if _entry(own, x[r]) else fill) - centre) * factor
            elif feature.operation == PROJECTION:
                for r in range(n_rows):
                    made[r] = 0
                for j in range(len(own)):
                    for r in range(n_rows):
                        made[r] += own[j] * scratch[j, r]
            elif feature.operation == POSITION:
                for r in range(n_rows):
                    made[r] = _position(own, fill if np.isnan(x[r]) else x[r])
            else:
                for r in range(n_rows):
                    made[r] = _entry(own, x[r])
        for f in range(len(features)):
            made = scratch[f]
            for r in range(n_rows):
                is_tame &= abs(made[r]) < _TAME
            if softened and features[f].operation in (VALUE, PROJECTION):
                for r in range(n_rows):
                    made[r] = _softened(made[r])
            column = out[first:, f]
            for r in range(n_rows):
                column[r] = made[r]
    return is_tame


@inline
def _softened(z: float) -> float:
    """Nearly z up to two deviations, and never beyond four, so an outlier cannot take over."""
    z = min(max(z, -1e6), 1e6)
    return z / np.sqrt(np.sqrt(1 + (z / 4) ** 4))


@inline
def _entry(per_level: np.ndarray, code: float) -> float:
    """A label's entry in its list, whose last entry is for a missing label."""
    if np.isnan(code):
        return per_level[-1]
    return per_level[int(code)] if 0 <= code < len(per_level) - 1 else 0.0


@inline
def _position(knots: np.ndarray, x: float) -> float:
    below = last_up_to(knots[:-1], x)
    low, high = knots[below], knots[1:][below]
    return below + min(max((x - low) / (high - low), 0.0), 1.0)
