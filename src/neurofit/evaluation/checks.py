"""Findings about the test: why the rows were split as they were, and what it showed."""

from collections.abc import Sequence

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import rows_met_in
from neurofit.data.splitter import Splitter
from neurofit.data.structure import Groups, Structure
from neurofit.findings import Finding
from neurofit.fronts import spelled
from neurofit.model.model import Model
from neurofit.wording import count, figure, quote, quoted

from .measurement import Measurement
from .shifts import Shift

_NOTABLE_SHARE = 0.05  # of the rows


def found_structures(
    model: Model, shifts: Sequence[Shift], tested_under: Structure | None, is_study: bool
) -> list[Finding]:
    """Those that nobody stated, and that change the error or the test."""
    findings = []
    structures = dict.fromkeys([*(one.structure for one in shifts if one.matters), tested_under])
    for structure in (one for one in structures if one and not one.is_stated):
        use = (
            "The error is stated for"
            if is_study and structure == tested_under
            else "Intervals allow for"
        )
        if isinstance(structure, Groups):
            kind, names = "related_rows", structure.names
            message = f"Rows with the same {quoted(names, 4)} belong together. {use} new groups."
        else:
            kind, names = "time_order", (structure.name,)
            seen = "The rows are in order of" if structure.is_sorted else "The target changes with"
            message = (
                f"{seen} {quote(structure.name)}, which is taken as time. {use} later rows. If "
                f"that is wrong, add {spelled('time', None)}."
            )
        if not is_study and model.intervals:
            usual = figure(model.intervals.typical_errors[0], 3)
            for shift in (one for one in shifts if one.structure == structure and one.matters):
                message += (
                    f" Typical error: {figure(shift.errors[0], 3)} for those, {usual} otherwise."
                )
        findings.append(Finding(kind, message, names))
    return findings


def duplicate_rows(data: Dataset, splitter: Splitter) -> list[Finding]:
    n_copies = len(data) - splitter.n_groups
    if data.groups is not None or n_copies <= _NOTABLE_SHARE * len(data):
        return []
    message = (
        f"Exact copies make up {count(n_copies, 'row')} of {len(data):,}"
        f"{' sampled' if data.n_rows > len(data) else ''}. They were kept together, so that no "
        "row is tested on a model that has learned its copy."
    )
    return [Finding("duplicate_rows", message)]


def too_few_to_test(data: Dataset) -> Finding:
    what = "rows" if data.groups is None else "groups or rows"
    return Finding(
        "too_few_rows",
        f"Too few different {what} ({data.n_rows:,} in all) to measure the error on any held-out "
        "ones.",
    )


def no_better_than_baseline(measurement: Measurement) -> list[Finding]:
    return [
        Finding(
            "no_better_than_mean",
            f"On held-out rows, {quote(name)} is not predicted clearly better than by always "
            f"guessing its {measurement.objective.baseline}.",
            (name,),
        )
        for target, name in enumerate(measurement.test.data.target_names)
        if not measurement.beats_baseline(target)
    ]


def seen_test_rows(data: Dataset, test: Dataset) -> list[Finding]:
    """Test rows prove nothing if the model has learned from them, or from their groups."""
    n_met = int(rows_met_in(data, test).sum())
    if n_met <= _NOTABLE_SHARE * len(test):
        return []
    message = (
        f"The test flatters the model: {n_met:,} of its {count(len(test), 'row')} are among the "
        f"training rows{'' if test.groups is None else ', or share a group with them'}."
    )
    return [Finding("seen_test_rows", message)]
