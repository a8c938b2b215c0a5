"""The whole job: fit the candidates, choose one, and measure it on rows it never saw."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import DivergenceError
from ..findings import Finding, ranked
from ..model.dataset import Dataset
from ..model.exact_fit import with_hc3
from ..model.fit import fit_model
from ..model.model import Model
from ..settings import NetworkSettings, Settings
from ..wording import count, quote
from .holdout import FEWEST_ROWS, Holdout, Split, Splitter
from .job import Job
from .scores import Score, losses_of, network_wins, score_targets

BASELINE = "always the mean"
_CHOOSING_SHARE, _MOST_CHOOSING_ROWS = 0.2, 50_000


@dataclass(frozen=True)
class Measurement:
    """Predictions for held-out rows, by each candidate and by the choice among them."""

    how: str
    test: Dataset
    rows: np.ndarray | None  # the test rows' places in the job, unless they are another file's
    clusters: np.ndarray
    predicted: np.ndarray
    by_candidate: dict[str, np.ndarray]
    models: dict[str, list[tuple[Model, slice]]]  # each fit, and the test rows that it did not see
    _scores: dict[str | None, list[Score]] = field(default_factory=dict, init=False)

    def scores(self, candidate: str | None = None) -> list[Score]:
        if candidate not in self._scores:
            predicted = self.predicted if candidate is None else self.by_candidate[candidate]
            self._scores[candidate] = score_targets(self.test, predicted, self.clusters)
        return self._scores[candidate]


@dataclass(frozen=True)
class Study:
    job: Job
    model: Model  # trained on all the job's rows
    measurement: Measurement | None
    was_interrupted: bool = False


@dataclass
class _Fitter:
    """Runs a study's fits, sharing out its progress bar and its time limit by their sizes."""

    validation: Dataset | None
    on_progress: Callable[[float], None]
    planned: float
    deadline: float | None
    done: float = 0.0
    finished: dict[str, Model] = field(default_factory=dict)

    @staticmethod
    def size(settings: Settings, n_rows: int) -> float:
        """A fit's time grows more slowly than its rows, and a neuron's is slight."""
        if not isinstance(settings, NetworkSettings):
            return 0.05 * n_rows**0.6
        return {"fast": 0.25, "default": 1, "best": 4}[settings.effort] * n_rows**0.6

    def __call__(self, data: Dataset, settings: Settings, is_final: bool = False) -> Model:
        size, stated = self.size(settings, len(data)), settings
        if self.deadline is not None:
            share = size / max(size, self.planned - self.done)
            settings = replace(
                settings, time_limit=max(0.05, share * (self.deadline - time.monotonic()))
            )
        fit = fit_model(
            data,
            settings if is_final else replace(settings, callback=None),
            self.validation,
            on_progress=lambda share: self.on_progress(
                min(1, (self.done + share * size) / self.planned)
            ),
        )
        self.done += size
        if is_final:
            self.finished[settings.kind] = replace(fit.model, settings=stated)
        if fit.interruption:
            raise fit.interruption
        return fit.model


def run_study(
    job: Job,
    candidates: Sequence[Settings],
    *,
    test_share: float | None = None,
    test: Dataset | None = None,
    validation: Dataset | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Study:
    """`candidates` is one model's settings, or a neuron's and then a network's."""
    for settings in candidates:
        settings.check()
    splitter = Splitter(job, candidates[0].random_state)
    holdout = None if test else splitter.holdout(test_share)
    candidates = candidates[:1] if len(job.data) < FEWEST_ROWS else candidates
    sizes = [len(job.data), *(len(rows) for rows, _ in (holdout.splits if holdout else ()))]
    planned = sum(_Fitter.size(settings, n_rows) for settings in candidates for n_rows in sizes)
    limit = candidates[0].time_limit
    fitter = _Fitter(validation, on_progress, 1.1 * planned, limit and time.monotonic() + limit)
    try:
        # The models to keep come first, so that Ctrl-C at any later time leaves one to save.
        for settings in candidates:
            fitter(job.data, settings, is_final=True)
        kind, measurement = _choose_and_measure(job, candidates, splitter, holdout, test, fitter)
    except KeyboardInterrupt:
        if not fitter.finished:
            raise
        return Study(job, _best_so_far(job, fitter.finished), None, was_interrupted=True)

    model = fitter.finished[kind]
    rows_are_alike = job.time is None and job.group_name is None
    if measurement and (model.intervals is None or test or not rows_are_alike):
        model = model.calibrated(measurement.test, measurement.by_candidate[kind])
    if (
        model.equation
        and model.equation.errors is not None
        and not _has_independent_errors(job, model)
    ):
        because = "rows that are close in time, or in one group, are not independent"
        model = replace(model, equation=model.equation.without_errors(because))
    model = with_hc3(model, job.data)
    findings = [*job.findings, *model.findings, *_about_the_test(job, measurement, test_share)]
    findings += splitter.findings() if holdout else []
    return Study(job, replace(model, findings=ranked(findings)), measurement)


def _has_independent_errors(job: Job, model: Model) -> bool:
    """Standard errors assume so. In groups or in time, rows may be missed in the same way."""
    keys = job.data.groups if job.time is None else job.time
    if keys is None:
        return True
    residuals = (job.data.y - model.predict(job.data.table))[np.argsort(keys, kind="stable")]
    alike = (residuals[1:] * residuals[:-1]).sum(axis=0)
    threshold = max(0.1, 3 / np.sqrt(len(keys)))  # three standard errors of a correlation
    return bool((alike <= threshold * (residuals**2).sum(axis=0)).all())


def _choose_and_measure(
    job: Job,
    candidates: Sequence[Settings],
    splitter: Splitter,
    holdout: Holdout | None,
    test: Dataset | None,
    fitter: _Fitter,
) -> tuple[str, Measurement | None]:
    kind, judge = candidates[0].kind, fitter.finished[candidates[0].kind]
    splits = holdout.splits if holdout else []
    if len(candidates) > 1 and len(splits) < 2:
        # One test set cannot both choose and measure, so the choice gets rows of its own.
        untested = splits[0][0] if splits else np.arange(len(job.data))
        kind = _choose_within(job, untested, candidates, splitter, fitter)

    rows: np.ndarray | None
    if test:
        models = {name: [(model, slice(0, len(test)))] for name, model in fitter.finished.items()}
        means, clusters = [job.data.target_means()], test.families()
        how, rows = f"on the test file's {count(len(test), 'row')}", None
    elif holdout:
        models, means = _fit_each(job, splits, candidates, fitter)
        how, rows, clusters = holdout.how, holdout.test_rows, holdout.clusters
        test = job.data.take(rows)
    else:
        return kind, None
    by_candidate = {name: _predict(fits, test) for name, fits in models.items()}
    spans = [span for _, span in models[kind]]
    by_candidate[BASELINE] = np.repeat(means, [span.stop - span.start for span in spans], axis=0)

    predicted = by_candidate[kind]
    if len(candidates) > 1 and len(spans) > 1:
        # Each fold's choice is made on the other folds, so no row vouches for its own pick.
        neuron, network = (losses_of(judge, test, by_candidate[one.kind]) for one in candidates)
        picks = [network_wins(np.delete(neuron, span), np.delete(network, span)) for span in spans]
        parts = (
            by_candidate[candidates[pick].kind][span]
            for pick, span in zip(picks, spans, strict=True)
        )
        kind, predicted = (
            candidates[network_wins(neuron, network)].kind,
            np.concatenate(list(parts)),
        )
    return kind, Measurement(how, test, rows, clusters, predicted, by_candidate, models)


def _fit_each(
    job: Job, splits: list[Split], candidates: Sequence[Settings], fitter: _Fitter
) -> tuple[dict[str, list[tuple[Model, slice]]], list[np.ndarray]]:
    """Each candidate's fit for each split, and each split's training mean."""
    models: dict[str, list[tuple[Model, slice]]] = {settings.kind: [] for settings in candidates}
    means, start = [], 0
    for training_rows, test_rows in splits:
        training, span = job.data.take(training_rows), slice(start, start + len(test_rows))
        for settings in candidates:
            models[settings.kind].append((fitter(training, settings), span))
        means.append(training.target_means())
        start = span.stop
    return models, means


def _choose_within(
    job: Job, rows: np.ndarray, candidates: Sequence[Settings], splitter: Splitter, fitter: _Fitter
) -> str:
    neuron, network = candidates
    for training_rows, test_rows in splitter.split(rows, 1, _CHOOSING_SHARE):
        every = 1 + len(training_rows) // _MOST_CHOOSING_ROWS
        quick = [neuron, replace(network, effort="fast")]  # type: ignore[call-arg]
        test = job.data.take(test_rows[::every])
        with suppress(DivergenceError):
            models, _ = _fit_each(
                job, [(training_rows[::every], test_rows[::every])], quick, fitter
            )
            judge = fitter.finished[neuron.kind]
            if network_wins(
                *(losses_of(judge, test, _predict(fits, test)) for fits in models.values())
            ):
                return network.kind
    return neuron.kind


def _predict(fits: list[tuple[Model, slice]], test: Dataset) -> np.ndarray:
    tables = (replace(test.table, values=test.table.values[span]) for _, span in fits)
    return np.concatenate(
        [model.predict(table) for (model, _), table in zip(fits, tables, strict=True)]
    )


def _best_so_far(job: Job, models: dict[str, Model]) -> Model:
    sample = job.data.sample(1000)
    judge = next(iter(models.values()))
    model = min(
        models.values(), key=lambda one: losses_of(judge, sample, one.predict(sample.table)).sum()
    )
    stopped = Finding(
        "interrupted", "The job was interrupted, so this model's error was not measured."
    )
    return replace(model, findings=ranked([*job.findings, *model.findings, stopped]))


def _about_the_test(
    job: Job, measurement: Measurement | None, test_share: float | None
) -> list[Finding]:
    if measurement is None:
        message = (
            f"Too few different {'groups or ' * bool(job.group_name)}rows ({len(job.data):,} "
            "in all) to measure the error on any "
            "held-out ones."
        )
        return [] if test_share == 0 else [Finding("too_few_rows", message)]
    pairs = zip(
        job.data.target_names, measurement.scores(), measurement.scores(BASELINE), strict=True
    )
    return [
        Finding(
            "no_better_than_mean",
            f"On held-out rows, {quote(name)} is predicted no better than by always guessing "
            "its mean.",
            (name,),
        )
        for name, own, baseline in pairs
        if own.figures["mse"] >= 0.98 * baseline.figures["mse"] > 0
        and own.figures["mae"] >= 0.98 * baseline.figures["mae"]
    ]
