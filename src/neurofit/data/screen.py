"""Screening a dataset for what would mislead a model, or its measured error."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurofit.findings import Finding
from neurofit.reading.frames import dated_index
from neurofit.settings import Settings
from neurofit.tables.checks.ids import find_ids, find_repeated_ids, with_ids_as_labels
from neurofit.tables.checks.leaks import find_leak
from neurofit.tables.checks.outliers import INPUT_JUMP, TARGET_JUMP, find_outliers
from neurofit.tables.checks.redundancy import constant_columns, find_redundant, likenesses
from neurofit.tables.checks.text import find_text, with_free_text
from neurofit.tables.column import NUMBER, UNUSED, Column
from neurofit.tables.labels import merged_labels
from neurofit.tables.splits import is_among
from neurofit.wording import quoted

from .dataset import Dataset
from .domains import require_domains
from .roles import require_times
from .series import forgone_forecasts, stated_series
from .stated_columns import column_named, stated_columns


def screen(
    data: Dataset,
    settings: Settings,
    *,
    protected: Collection[str] = (),
    place_of: Callable[[int], str] = "row {}".format,
    is_first_of_many: bool = False,
    keeps_redundant: bool = False,
) -> tuple[Dataset, list[Finding]]:
    """Mark the columns to leave out as unused, and name leaks and outliers.

    An array is taken as it is. `protected` columns stay even if they look like ids, and `place_of`
    puts one of the dataset's `places` into words. If the rows are the first of many, they cannot
    show that a column adds nothing, and only ids are looked for. `keeps_redundant` is for a solver
    that leaves constants and copies out by itself.
    """
    data = with_time(data, settings)
    require_domains(data, settings, place_of)
    if not data.partitioned:
        data = replace(data, table=with_free_text(data.table))
    data = data.with_words_in(find_text(data.table))
    if not data.table.named:
        return data, []
    stated = stated_columns(settings, data.table)
    protected = [*protected, *stated, *stated_series(settings, data.table.names)]
    findings = find_ids(data.table, [*protected, *filter(None, [data.time_name])], data.n_rows)
    data = data.ignoring(_columns_of(findings))
    findings += merged_labels(data.table.columns) + _censored([*data.targets, *data.table.columns])
    if is_first_of_many:
        return data, findings
    if not data.partitioned:
        data = replace(
            data, table=with_ids_as_labels(data.table, [*protected, data.time_name or ""])
        )
    redundant = _find_redundant(data.ignoring(stated), settings.fit_intercept)
    useful = data.ignoring(_columns_of(redundant))
    data = data if keeps_redundant else useful
    findings = [*findings, *redundant]
    if data.groups is None and not data.group_name:
        findings += find_repeated_ids(useful.table)
    for target, y in zip(data.target_names, data.y.T, strict=True):
        findings += find_leak(useful.table, y, target)
    return data, findings + gross_values(useful, place_of) + forgone_forecasts(useful, settings)


def with_time(data: Dataset, settings: Settings) -> Dataset:
    """With the times of the stated column. An array's column is named by its position."""
    if data.times is not None or settings.time is None or not settings.stated("time"):
        return data
    require_times(data.table, name := column_named(data.table, settings.time))
    return data.timed_by(name)


def with_index_time(data: Dataset, frame: Any, settings: Settings) -> Dataset:
    """A pandas index of dates is no input, but it can put the rows in time order."""
    index = dated_index(frame)
    if index is None or data.places is None or data.times is not None:
        return data
    name, days = index
    is_found = settings.time == "auto"
    if is_found or (settings.time == name and name not in data.table.names):
        return replace(data, times=days[data.places], time_name=name)
    return data


def _censored(columns: Sequence[Column]) -> list[Finding]:
    if not (names := tuple(column.name for column in columns if column.has_limits)):
        return []
    message = (
        f"Cells such as '<2' in {quoted(names)} give only a limit, and were kept at that limit. "
        "Predictions near it lean towards it."
    )
    return [Finding("censored_values", message, names)]


def _columns_of(findings: list[Finding]) -> list[str]:
    return [name for finding in findings for name in finding.columns]


def _find_redundant(data: Dataset, has_intercept: bool) -> list[Finding]:
    if data.partitioned:
        are_constant = data.profile().constant_columns()
        likeness = [data.partitioned.likeness[name] for name in data.table.names]
    else:
        are_constant = constant_columns(data.table)
        likeness = likenesses(data.table).tolist()
    used = [j for j, column in enumerate(data.table.columns) if column.kind != UNUSED]
    names = data.table.names
    return find_redundant(
        [names[j] for j in used],
        [are_constant[j] and has_intercept for j in used],  # otherwise a constant is the intercept
        [likeness[j] for j in used],
    )


def gross_values(data: Dataset, place_of: Callable[[int], str]) -> list[Finding]:
    if data.partitioned is None or data.n_rows == len(data):
        places = np.arange(len(data)) if data.places is None else data.places
        return find_outliers(_numbers(data), lambda row: f"on {place_of(places[row])}")

    # A sample would miss the few gross values, so each part's lowest and highest are added.
    extremes, columns = data.partitioned.extremes, []
    for (name, values, jump), (_, ends, _) in zip(_numbers(data), _numbers(extremes), strict=True):
        columns.append(
            (name, np.r_[ends, np.where(is_among(values, np.sort(ends)), np.nan, values)], jump)
        )
    starts = extremes.places

    def roughly(row: int) -> str:
        if starts is None or row >= len(starts):
            return "in one row"
        return f"somewhere from {place_of(starts[row - row % 2])} on"

    return find_outliers(columns, roughly)


def _numbers(data: Dataset) -> list[tuple[str, np.ndarray, float]]:
    inputs = zip(data.table.columns, data.table.values.T, strict=True)
    targets = [(name, y, TARGET_JUMP) for name, y in zip(data.target_names, data.y.T, strict=True)]
    return targets + [(column.name, x, INPUT_JUMP) for column, x in inputs if column.kind == NUMBER]
