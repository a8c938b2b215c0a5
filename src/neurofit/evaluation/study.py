"""A study's core: find the structure, hold the contest, and make the winner's intervals hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.prepared import PreparedTable, without_gross_targets
from neurofit.data.structure import Groups, Structure, Time, find_structures
from neurofit.engine.training.callbacks import Callbacks
from neurofit.findings import Finding, ranked
from neurofit.fitting.calibration import calibrated
from neurofit.fitting.constant import as_constant
from neurofit.fitting.least_squares import lacks_hc3, with_hc3
from neurofit.model.model import Model
from neurofit.settings import Settings

from . import checks
from .contest import Contest
from .dependence import with_valid_errors_only
from .holdout import FEWEST_ROWS, choose_holdout, splitter_for_tests
from .measurement import Measurement
from .selection import losses_of
from .shifts import Shift, cautious_structure, measure_shifts, with_shifts

_ROWS_TO_JUDGE_ON = 1000  # to choose among the models of an interrupted study
_CLEARLY_LESS, _NOT_MUCH_MORE = 0.6, 1.75  # ratios of typical errors


@dataclass(frozen=True)
class Study:
    table: PreparedTable
    model: Model
    measurement: Measurement | None
    was_interrupted: bool = False
    tested_under: Structure | None = None
    shifts: Sequence[Shift] = ()
    is_kept_for_known_rows: bool = False

    @property
    def data(self) -> Dataset:
        return self.table.data

    @property
    def kind(self) -> str:
        """ "neuron", "network" or "mean"."""
        is_constant = self.measurement and self.measurement.kind == self.measurement.baseline
        return "mean" if is_constant else self.model.settings.kind


def run_study(
    table: PreparedTable,
    candidates: Sequence[Settings],
    callbacks: Callbacks,
    *,
    test_share: float | None = None,
    test: Dataset | None = None,
    validation: Dataset | None = None,
) -> Study:
    """`candidates` is one model's settings, or a neuron's and then a network's."""
    table = without_gross_targets(table) if len(candidates) > 1 else table
    data = table.data
    candidates = candidates[:1] if len(data) < FEWEST_ROWS else candidates
    structures = find_structures(data, candidates[-1])
    shifts = measure_shifts(data, structures, candidates[-1])
    under = cautious_structure(structures, shifts)
    arranged = data.changed(under.applied) if under else data
    splitter = splitter_for_tests(arranged, candidates[0])
    group_names = under.names or [table.roles.group or ""] if isinstance(under, Groups) else ()
    holdout = None if test else choose_holdout(arranged, splitter, test_share, group_names)
    contest = Contest(data, arranged, candidates, splitter, holdout, test, validation, callbacks)
    try:
        model, measurement = contest.run()
    except KeyboardInterrupt:
        if not contest.fit.kept:
            raise
        return Study(table, _best_so_far(table, contest.fit.kept), None, was_interrupted=True)

    winner = model.settings.kind
    if measurement and len(candidates) > 1:
        if (
            under
            and not under.is_stated
            and not (isinstance(under, Time) and under.is_sorted)
            and "network" in measurement.fits
        ):
            model, measurement = _favouring_relatives(
                contest.kept(candidates[-1]), model, measurement
            )
        model, measurement = _or_constant(contest, model, measurement)
    if model.settings.kind != candidates[-1].kind:
        shifts = measure_shifts(data, structures, model.settings)
    if measurement and (model.intervals is None or test):
        predicted = None if test else measurement.by_candidate[measurement.kind]
        model = calibrated(model, measurement.test.data, predicted, data)
        shifts = []
    elif validation is None:
        model = with_shifts(model, data, shifts)
    if measurement and holdout:
        fits = zip(measurement.fits[measurement.kind], holdout.splits, strict=True)
        shipped = [
            with_shifts(fit, data.take(rows) if shifts else data, shifts) for fit, (rows, _) in fits
        ]
    else:
        shipped = [model]
    if measurement:
        measurement = replace(measurement, fits={**measurement.fits, measurement.kind: shipped})

    findings = checks.found_structures(model, shifts, under if holdout else None, is_study=True)
    findings += [*table.findings, *model.findings]
    if measurement:
        findings += checks.no_better_than_baseline(measurement)
    elif test_share != 0:
        findings.append(checks.too_few_to_test(arranged))
    if holdout:
        findings += checks.duplicate_rows(arranged, splitter)
    if test:
        findings += checks.seen_test_rows(data, test)
    model = with_valid_errors_only(model, data, structures)
    if lacks_hc3(model) and not data.partitioned:
        model = with_hc3(model, data)
    model = replace(model, findings=ranked(findings))
    is_for_known = (winner, model.settings.kind) == ("neuron", "network")
    return Study(table, model, measurement, False, under if holdout else None, shifts, is_for_known)


def _favouring_relatives(
    network: Model, chosen: Model, measurement: Measurement
) -> tuple[Model, Measurement]:
    """The test was on new groups or later times, but rows of known ones will come too. So the
    network is kept if it is far better for those, and not much worse for the new."""
    if chosen is network or not (network.intervals and chosen.intervals):
        return chosen, measurement
    new, others = (
        np.array([one.figures["mae"] for one in measurement.scores(kind)])
        for kind in ("network", "neuron")
    )
    helps = network.intervals.typical_errors < _CLEARLY_LESS * chosen.intervals.typical_errors
    if helps.any() and (new < _NOT_MUCH_MORE * others).all():
        return network, measurement.choosing("network", measurement.fits["network"])
    return chosen, measurement


def _or_constant(
    contest: Contest, chosen: Model, measurement: Measurement
) -> tuple[Model, Measurement]:
    """The baseline, if the chosen model is worse than that, and of no use for known groups
    either."""
    neuron, baseline = contest.fit.kept["neuron"], measurement.baseline
    pairs = enumerate(zip(measurement.scores(), measurement.scores(baseline), strict=True))
    is_worse = all(
        own.metric > guess.metric and not measurement.beats_baseline(k) for k, (own, guess) in pairs
    )
    guessed = np.array([one.figures["mae"] for one in measurement.scores(baseline)])
    helps = chosen.intervals and (chosen.intervals.typical_errors < _CLEARLY_LESS * guessed).any()
    if (
        helps
        or not is_worse
        or neuron.networks[0].output_activation not in ("linear", "exp")
        or not neuron.settings.fit_intercept
    ):
        return chosen, measurement
    data, fits = contest.data, measurement.fits["neuron"]
    guess = (
        data.target_means()
        if neuron.objective.baseline == "mean"
        else contest.best_guess(np.arange(len(data)))
    )
    constants = list(map(as_constant, fits, measurement.test.guesses))
    return as_constant(neuron, guess), measurement.choosing(baseline, constants)


def _best_so_far(table: PreparedTable, models: dict[str, Model]) -> Model:
    sample, judge = table.data.sample(_ROWS_TO_JUDGE_ON), next(iter(models.values()))
    model = min(
        models.values(), key=lambda one: losses_of(judge, sample, one.predict(sample.table)).sum()
    )
    stopped = Finding(
        "interrupted", "The study was interrupted, so this model's error was not measured."
    )
    return replace(model, findings=ranked([*table.findings, *model.findings, stopped]))
