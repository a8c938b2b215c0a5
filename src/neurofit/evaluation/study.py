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
from neurofit.fitting.hc3 import lacks_hc3, with_hc3
from neurofit.fitting.term_search import is_curve
from neurofit.model.forecaster import MODEL
from neurofit.model.model import Model
from neurofit.settings import Settings

from . import checks
from .contest import Contest
from .dependence import with_valid_errors_only
from .forecasts.backtest import Backtest, measurement_of
from .forecasts.rolling import run_backtest, with_forecaster
from .holdout import FEWEST_ROWS, choose_holdout, splitter_for_tests
from .measurement import Measurement, measure
from .selection import losses_of
from .shifts import Shift, cautious_structure, measure_shifts, with_shifts

_ROWS_TO_JUDGE_ON = 1000  # to choose among the models of an interrupted study
_BACKTEST_SHARE = 0.25  # of the progress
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
    backtest: Backtest | None = None  # if the measurement is of it

    @property
    def data(self) -> Dataset:
        return self.table.data

    @property
    def has_equation(self) -> bool:
        """Whether a neuron's equation gives the predictions that were measured."""
        return self.kind == "neuron" and not self.model.does_forecast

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
    settings = candidates[-1]
    if len(candidates) > 1 and not settings.objective().link:  # a huge claim is no slip
        table = without_gross_targets(table)
    if is_curve(table.data, candidates[0]):
        return _study_of_rows(
            table, candidates, callbacks, test_share, test, validation, is_swept=True
        )
    backtest = run_backtest(table.data, settings, callbacks.between(0, _BACKTEST_SHARE), test_share)
    if backtest is None:
        return _study_of_rows(table, candidates, callbacks, test_share, test, validation)
    rest = callbacks.between(_BACKTEST_SHARE, 1 - _BACKTEST_SHARE)
    if backtest.is_used:
        study = _study_of_rows(
            table, [backtest.settings_for_the_table(settings)], rest, 0, test, validation
        )
        study = replace(study, model=replace(study.model, settings=settings))
    else:
        study = _study_of_rows(table, candidates, rest, test_share, test, validation)
    if study.was_interrupted:
        return study
    try:
        model = with_forecaster(study.model, backtest, callbacks.between(1 - _BACKTEST_SHARE, 1))
    except KeyboardInterrupt:
        return Study(table, _best_so_far(table, {"": study.model}), None, was_interrupted=True)
    return (
        _study_of_forecasts(study, model, backtest)
        if backtest.is_used
        else replace(study, model=model)
    )


def _study_of_forecasts(study: Study, model: Model, backtest: Backtest) -> Study:
    """Measured by the backtest, unless there was a table to test on."""
    if given := study.measurement:
        model = model.with_bands_from(given.test.data)
        method = backtest.forecaster.method
        kind = given.kind if method == MODEL else backtest.name_of(method)
        measurement = measure(given.test, {kind: [model]}, kind, model)
    else:
        measurement = measurement_of(backtest, model)
    findings = [one for one in model.findings if one.kind != "no_better_than_mean"]
    model = replace(model, findings=ranked(findings + checks.no_better_than_baseline(measurement)))
    return Study(study.table, model, measurement, backtest=None if given else backtest)


def _study_of_rows(
    table: PreparedTable,
    candidates: Sequence[Settings],
    callbacks: Callbacks,
    test_share: float | None,
    test: Dataset | None,
    validation: Dataset | None,
    is_swept: bool = False,
) -> Study:
    """If the table `is_swept` along a curve, its order alone is no reason to test on its end."""
    data = table.data
    candidates = candidates[:1] if len(data) < FEWEST_ROWS else candidates
    structures = find_structures(data, candidates[-1])
    shifts = measure_shifts(data, structures, candidates[-1])
    reasons = [one for one in structures if not (is_swept and isinstance(one, Time))]
    under = cautious_structure(reasons, shifts)
    arranged = data.changed(under.applied) if under else data
    splitter = splitter_for_tests(arranged, candidates[0])
    group_names = under.names or [table.roles.group or ""] if isinstance(under, Groups) else ()
    holdout = None if test else choose_holdout(arranged, splitter, test_share, group_names)
    contest = Contest(data, arranged, candidates, splitter, holdout, test, validation, callbacks)
    try:
        model, measurement = contest.run()
        tested_under = under if holdout else None
        study = Study(table, model, measurement, tested_under=tested_under, shifts=shifts)
        if measurement and len(candidates) > 1:
            study = _or_constant(_favouring_relatives(study, contest), contest)
        if study.model.settings.kind != candidates[-1].kind:
            study = replace(study, shifts=measure_shifts(data, structures, study.model.settings))
    except KeyboardInterrupt:
        if not contest.fit.kept:
            raise
        return Study(table, _best_so_far(table, contest.fit.kept), None, was_interrupted=True)

    study = _with_final_intervals(study, contest)
    model = with_valid_errors_only(study.model, data, structures)
    if lacks_hc3(model) and not data.partitioned:
        model = with_hc3(model, data)
    findings = _findings(study, contest, is_test_wanted=test_share != 0)
    return replace(study, model=replace(model, findings=findings))


def _favouring_relatives(study: Study, contest: Contest) -> Study:
    """The test was on new groups or later times, but rows of known ones will come too. So the
    network is kept if it is far better for those, and not much worse for the new."""
    under, measurement, neuron = study.tested_under, study.measurement, study.model
    if not under or under.is_stated or (isinstance(under, Time) and under.is_sorted):
        return study
    if study.kind != "neuron" or not measurement or "network" not in measurement.fits:
        return study
    is_close = measurement.typical_errors("network") < _NOT_MUCH_MORE * measurement.typical_errors(
        "neuron"
    )
    if not (is_close.all() and neuron.intervals):
        return study
    if not _helps(network := contest.kept(contest.candidates[-1]), neuron.intervals.typical_errors):
        return study
    measurement = measurement.choosing("network", measurement.fits["network"])
    return replace(study, model=network, measurement=measurement, is_kept_for_known_rows=True)


def _or_constant(study: Study, contest: Contest) -> Study:
    """The baseline, if the chosen model is worse than that, and of no use for known groups."""
    neuron, measurement, data = contest.fit.kept["neuron"], study.measurement, study.data
    assert measurement is not None
    baseline = measurement.baseline
    pairs = enumerate(zip(measurement.scores(), measurement.scores(baseline), strict=True))
    is_worse = all(
        own.metric > guess.metric and not measurement.beats_baseline(k) for k, (own, guess) in pairs
    )
    can_be_constant = neuron.settings.fit_intercept and neuron.networks[0].output_activation in (
        "linear",
        "exp",
        neuron.objective.link,
    )
    if not (is_worse and can_be_constant) or _helps(
        study.model, measurement.typical_errors(baseline)
    ):
        return study
    is_mean = neuron.objective.baseline == "mean" and not neuron.exposure
    guess = data.target_means() if is_mean else contest.best_guess(np.arange(len(data)))
    constants = list(
        map(as_constant, measurement.fits["neuron"], measurement.test.guesses, strict=True)
    )
    return replace(
        study,
        model=as_constant(neuron, guess),
        measurement=measurement.choosing(baseline, constants),
    )


def _helps(model: Model, rival_errors: np.ndarray) -> bool:
    """Whether it is far better on its own validation rows, whose relatives it has seen."""
    return bool(
        model.intervals and (model.intervals.typical_errors < _CLEARLY_LESS * rival_errors).any()
    )


def _with_final_intervals(study: Study, contest: Contest) -> Study:
    """The tested fits get the same, so that the report shows the intervals that ship."""
    model, measurement, shifts, data = study.model, study.measurement, study.shifts, study.data
    if measurement and (model.intervals is None or contest.test):
        predicted = None if contest.test else measurement.by_candidate[measurement.kind]
        model = calibrated(model, measurement.test.data, predicted, data)
        shifts = []
    elif contest.fit.validation is None:
        model = with_shifts(model, data, shifts)
    if measurement:
        tested = zip(measurement.fits[measurement.kind], contest.splits, strict=False)
        fits = [
            with_shifts(fit, data.take(rows), shifts) if shifts else fit
            for fit, (rows, _) in tested
        ]
        measurement = replace(
            measurement, fits={**measurement.fits, measurement.kind: fits or [model]}
        )
    return replace(study, model=model, measurement=measurement, shifts=shifts)


def _findings(study: Study, contest: Contest, is_test_wanted: bool) -> list[Finding]:
    findings = checks.found_structures(study.model, study.shifts, study.tested_under, is_study=True)
    findings += [*study.table.findings, *study.model.findings]
    if study.measurement:
        findings += checks.no_better_than_baseline(study.measurement)
    elif is_test_wanted:
        findings.append(checks.too_few_to_test(contest.arranged))
    if contest.holdout:
        findings += checks.duplicate_rows(contest.arranged, contest.splitter)
    if contest.test:
        findings += checks.seen_test_rows(study.data, contest.test)
    return ranked(findings)


def _best_so_far(table: PreparedTable, models: dict[str, Model]) -> Model:
    sample = table.data.sample(_ROWS_TO_JUDGE_ON)
    judge = next(iter(models.values()))
    model = min(
        models.values(), key=lambda one: losses_of(judge, sample, one.predict(sample.table)).sum()
    )
    stopped = Finding(
        "interrupted", "The study was interrupted, so this model's error was not measured."
    )
    return replace(model, findings=ranked([*table.findings, *model.findings, stopped]))
