"""Findings about the test: why the rows were split as they were, and what it showed."""

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import rows_met_in
from neurofit.data.splitter import Splitter
from neurofit.findings import Finding
from neurofit.fronts import spelled, spelled_column
from neurofit.settings import Settings
from neurofit.wording import count, quote

from .measurement import Measurement

_NOTABLE_SHARE = 0.05  # of the rows
_NO_GAIN = 0.98  # of the baseline's error


def found_time_order(data: Dataset, settings: Settings, is_tested: bool = True) -> list[Finding]:
    """`is_tested` says whether the model's error was measured on the latest rows."""
    if not (name := data.time_name) or settings.stated("time"):
        return []
    if is_tested:
        outcome = (
            ", which is taken as time: errors are measured on the latest. If that is wrong, add "
            f"{spelled('time', None)}"
        )
    else:
        outcome = f". To validate and predict on later rows, add {spelled_column('time', name)}"
    message = f"The rows are in order of {quote(name)}{outcome}."
    return [Finding("time_order", message, (name,))]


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
    names, baseline = measurement.test.data.target_names, measurement.baseline
    return [
        Finding(
            "no_better_than_mean",
            f"On held-out rows, {quote(name)} is predicted no better than by always guessing "
            f"its {measurement.objective.baseline}.",
            (name,),
        )
        for name, own, guess in zip(
            names, measurement.scores(), measurement.scores(baseline), strict=True
        )
        if guess.metric > 0
        and own.metric >= _NO_GAIN * guess.metric
        and own.figures["mae"] >= _NO_GAIN * guess.figures["mae"]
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
