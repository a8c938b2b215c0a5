"""Fitting the encoder: what it derives from a table's columns, and the features it makes."""

from dataclasses import replace

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.tables.checks.codes import find_codes
from neurofit.tables.column import TEXT, UNUSED, Column
from neurofit.tables.profile import TableProfile
from neurofit.tables.statistics import LARGEST_VALUE, Statistics
from neurofit.tables.table import Table
from neurofit.wording import quote, quoted

from .calendar import CYCLES, CalendarPart, choose_parts
from .chooser import MOST_INDICATORS, FeatureChooser, Style
from .codes import Codes
from .encoder import FEATURE, Encoder, FeaturePlan
from .imputer import Imputer
from .products import products_of
from .word_learning import fitted_words
from .words import Words

_ROWS_PER_LABEL = 20


def check_finite(statistics: Statistics, names: list[str]) -> None:
    size = np.maximum(statistics.high, -statistics.low)
    for place in np.flatnonzero(size > LARGEST_VALUE):
        what = "infinity" if np.isinf(size[place]) else f"a value beyond {LARGEST_VALUE:g}"
        raise NeurofitError(
            f"Column {quote(names[place])} contains {what}. Replace it with a number or a "
            "missing value."
        )


def fit_encoder(
    profile: TableProfile,
    table: Table,
    y: np.ndarray,
    weights: np.ndarray | None,
    style: Style,
    n_jobs: int | None,
) -> tuple[Encoder, list[Finding]]:
    """The `table` may be a sample. Only the words, knots and projections are taken from it."""
    check_finite(profile.statistics, table.names)
    # A cycle, a code or a filling that is made from a column would not be monotone in it.
    free = table.ignoring(
        [table.names[j] for j in (*style.monotone, style.exposure) if j is not None]
    )
    calendar = tuple(
        part.with_gaps_of(table.values[:, part.source])
        for part in _calendar(profile, with_days=style.embedded)
        if part.source not in style.monotone
    )
    found = find_codes(
        free.ignoring([table.names[j] for j in style.formula.places]),
        y[:, 0],
        only_plain=not style.embedded,
    )
    codes = tuple(Codes.of(table, *one) for one in found.items())
    words = fitted_words(
        table, _places_with_words(profile, style), y, weights, style.embedded, n_jobs
    )
    ranges = np.array([profile.statistics.low, profile.statistics.high])
    no_plan = FeaturePlan(np.zeros(0, FEATURE), np.zeros(0), False)
    columns = _with_words_of_use(table.columns, words)
    encoder = Encoder(
        columns,
        calendar,
        no_plan,
        ranges,
        Imputer.of(free),
        codes,
        words,
        products_of(style.formula, profile),
    )
    chooser = FeatureChooser(encoder, profile, table, y, weights, style)
    encoder = replace(encoder, plan=chooser.plan())
    check_finite(chooser.statistics, [source.name for source in encoder.sources])
    if not encoder.n_features:
        raise NeurofitError(
            f"There is nothing to learn from: {quoted(table.names)} cannot be used."
        )
    remarks = {
        "rare_labels": (chooser.pooled, "Rare labels in {} have too few rows to be told apart."),
        "text_column": (
            [
                one.name
                for one, old in zip(columns, table.columns, strict=True)
                if one.kind != old.kind
            ],
            "Left out {}: text whose words say nothing of the target.",
        ),
        "coded_labels": (
            [columns[one.source].name for one in codes if one.is_plain],
            "The whole numbers in {} act as labels, so each has an effect of its own.",
        ),
    }
    return encoder, [
        Finding(kind, message.format(quoted(names)), tuple(names))
        for kind, (names, message) in remarks.items()
        if names
    ]


def _places_with_words(profile: TableProfile, style: Style) -> list[int]:
    """An equation stays plain where it has rows enough to learn each label by itself."""
    return [
        place
        for place, column in enumerate(profile.columns)
        if column.has_words
        and (
            not (style.has_baseline and column.levels)
            or len(column.levels) > min(MOST_INDICATORS, profile.n_rows / _ROWS_PER_LABEL)
        )
    ]


def _with_words_of_use(columns: tuple[Column, ...], words: tuple[Words, ...]) -> tuple[Column, ...]:
    """New rows need not bring text whose words say nothing."""
    used = {one.source for one in words}
    return tuple(
        column
        if place in used or not column.has_words
        else Column(column.name, UNUSED)
        if column.kind == TEXT
        else replace(column, has_words=False)
        for place, column in enumerate(columns)
    )


def _calendar(profile: TableProfile, with_days: bool) -> tuple[CalendarPart, ...]:
    parts = []
    for source, cycles in profile.cycles.items():
        n_dated = profile.n_rows - profile.statistics.n_missing[source]
        has_times = bool((cycles.high - cycles.low)[CYCLES.index("sin day") :].max() > 1e-5)
        parts += choose_parts(
            source, profile.value_counts[source].values, has_times, n_dated if with_days else 0
        )
    return tuple(parts)
