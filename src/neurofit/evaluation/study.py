"""The whole job: fit the candidates, choose one, and measure it on rows it never saw."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import without
from neurofit.data.job import Job
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import DivergenceError
from neurofit.findings import Finding, ranked
from neurofit.fitting.least_squares import with_hc3
from neurofit.model.model import Model
from neurofit.settings import Settings
from neurofit.wording import count

from .budget import Fitter, fit_size
from .checks import about_the_test, overlap, with_valid_errors_only
from .holdout import FEWEST_ROWS, Split, Splitter
from .measurement import Measurement, TestRows, measure
from .scores import losses_of, network_wins

_CHOOSING_SHARE, _MOST_CHOOSING_ROWS = 0.2, 50_000
_NEARLY_ALL = 0.95  # a network that learned from this share of a huge table is not trained again


@dataclass(frozen=True)
class Study:
    job: Job
    model: Model
    measurement: Measurement | None
    was_interrupted: bool = False


def run_study(
    job: Job,
    candidates: Sequence[Settings],
    callbacks: Callbacks,
    *,
    test_share: float | None = None,
    test: Dataset | None = None,
    validation: Dataset | None = None,
) -> Study:
    """`candidates` is one model's settings, or a neuron's and then a network's."""
    for settings in candidates:
        settings.check()
    course = _Course(
        job,
        candidates[:1] if len(job.data) < FEWEST_ROWS else candidates,
        test_share,
        test,
        validation,
        callbacks,
    )
    try:
        model, measurement = course.run()
    except KeyboardInterrupt:
        if not course.fit.kept:
            raise
        return Study(job, _best_so_far(job, course.fit.kept), None, was_interrupted=True)

    rows_are_alike = job.time_name is None and job.cast.group is None
    if measurement and (model.intervals is None or test or not rows_are_alike):
        model = model.calibrated(measurement.test.data, measurement.by_candidate[measurement.kind])
    model = with_valid_errors_only(model, job.data)
    model = model if job.data.partitioned else with_hc3(model, job.data)
    findings = [*job.findings, *model.findings, *about_the_test(job, measurement, test_share)]
    findings += course.splitter.findings() if course.holdout else []
    findings += overlap(job.data, test) if test else []
    return Study(job, replace(model, findings=ranked(findings)), measurement)


class _Course:
    """A study's fits, in an order that leaves a model to save if Ctrl-C comes at any time."""

    def __init__(
        self,
        job: Job,
        candidates: Sequence[Settings],
        test_share: float | None,
        test: Dataset | None,
        validation: Dataset | None,
        callbacks: Callbacks,
    ) -> None:
        self.data, self.candidates, self.test = job.data, candidates, test
        self.splitter = Splitter(job, candidates[0].random_state, candidates[0].n_jobs)
        self.holdout = None if test else self.splitter.holdout(test_share)
        self.splits = self.holdout.splits if self.holdout else []
        self.unseen: dict[int, Dataset] = {}  # by split, the whole without its test rows
        n_tested = sum(len(rows) for _, rows in self.splits)
        is_slight = n_tested <= (1 - _NEARLY_ALL) * job.data.n_rows
        self.may_skip_refit = bool(
            job.data.partitioned and len(self.splits) == 1 and is_slight and not job.time_name
        )
        sizes = [job.data.n_rows - len(rows) for _, rows in self.splits]
        sizes += [] if self.may_skip_refit else [job.data.n_rows]
        planned = 1.1 * sum(
            fit_size(settings, n_rows) for settings in candidates for n_rows in sizes
        )
        limit = candidates[0].time_limit
        self.fit = Fitter(validation, callbacks, planned, limit and time.monotonic() + limit)

    def run(self) -> tuple[Model, Measurement | None]:
        first, *others = self.candidates
        self._keep(first)
        # One test set cannot both choose and measure, so there the choice gets rows of its own.
        kind = None if others and len(self.splits) > 1 else self._choose()
        for network in others:
            if kind != first.kind or self.test:
                self._keep(network)
        is_costly_loser = self.data.partitioned and kind == first.kind
        rivals = [first] if is_costly_loser and not self.test else self.candidates
        if (test := self._test_rows()) is None:
            return self.fit.kept[kind or first.kind], None
        fits = {settings.kind: self._fits_to_test(settings) for settings in rivals}
        measurement = measure(test, fits, kind, judge=self.fit.kept[first.kind])
        return self.fit.kept[measurement.kind], measurement

    def _keep(self, settings: Settings) -> None:
        self.fit(
            self._rest(0) if self._skips_refit(settings) else self.data, settings, is_kept=True
        )

    def _skips_refit(self, settings: Settings) -> bool:
        """Whether the model that is tested is also the one to keep."""
        is_possible = self.may_skip_refit and settings.kind == "network"
        return is_possible and self._rest(0).n_rows >= _NEARLY_ALL * self.data.n_rows

    def _fits_to_test(self, settings: Settings) -> list[Model]:
        if self.test or self._skips_refit(settings):
            return [self.fit.kept[settings.kind]]
        if self.data.partitioned and settings.kind == "network":
            return [self.fit(self._rest(number), settings) for number in range(len(self.splits))]
        # A neuron learns all it can from a sample, and would need a further pass to learn no more.
        return [self.fit(self.data.take(rows), settings) for rows, _ in self.splits]

    def _rest(self, split: int) -> Dataset:
        if split not in self.unseen:
            self.unseen[split] = without(self.data, self.splits[split][1])
        return self.unseen[split]

    def _test_rows(self) -> TestRows | None:
        if test := self.test:
            rows = count(test.n_rows, "row")
            how = f"on {f'{len(test):,} of ' * (len(test) < test.n_rows)}the test file's {rows}"
            means = [self.data.target_means()]
            return TestRows(
                test.as_sample(), [slice(0, len(test))], means, test.row_groups(), how, False
            )
        if self.holdout is None:
            return None
        ends = np.cumsum([0, *(len(rows) for _, rows in self.splits)]).tolist()
        spans = list(map(slice, ends[:-1], ends[1:]))
        means = [self.data.select([]).take(rows).target_means() for rows, _ in self.splits]
        return TestRows(
            self.data.take(self.holdout.test_rows),
            spans,
            means,
            self.holdout.clusters,
            self.holdout.how,
        )

    def _choose(self) -> str:
        neuron, network = self.candidates[0], self.candidates[-1]
        untested = self.splits[0][0] if self.splits else np.arange(len(self.data))
        splits: list[Split] = (
            [] if neuron is network else self.splitter.split(untested, 1, _CHOOSING_SHARE)
        )
        for split in splits:
            every = 1 + len(split[0]) // _MOST_CHOOSING_ROWS
            training, test = (self.data.take(rows[::every]) for rows in split)
            quick = [neuron, replace(network, effort="fast")]  # type: ignore[call-arg]
            judge = self.fit.kept[neuron.kind]
            with suppress(DivergenceError):
                predictions = (
                    self.fit(training, settings).predict(test.table) for settings in quick
                )
                if network_wins(*(losses_of(judge, test, predicted) for predicted in predictions)):
                    return network.kind
        return neuron.kind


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
