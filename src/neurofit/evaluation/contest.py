"""Fitting a study's candidates, choosing one, and testing it on rows that it never saw."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.holdout_filter import without_rows
from neurofit.data.splitter import Splitter
from neurofit.engine.parallel.threads import spans_of
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import DivergenceError
from neurofit.model.exposure import as_rates
from neurofit.model.model import Model
from neurofit.settings import NetworkSettings, Settings
from neurofit.wording import count

from .budget import Fitter, fit_size
from .holdout import Holdout
from .measurement import Measurement, TestRows, measure
from .selection import losses_of, network_wins

_CHOOSING_SHARE, _MOST_CHOOSING_ROWS = 0.2, 50_000
_NEARLY_ALL = 0.95  # a network that learned from this share of a huge table is not trained again


class Contest:
    """A study's fits, in an order that leaves a model to save if Ctrl-C comes at any time."""

    def __init__(
        self,
        data: Dataset,
        arranged: Dataset,
        candidates: Sequence[Settings],
        splitter: Splitter,
        holdout: Holdout | None,
        test: Dataset | None,
        validation: Dataset | None,
        callbacks: Callbacks,
    ) -> None:
        """`arranged` is the data with the groups or times that the test respects."""
        self.arranged = arranged
        self.data, self.candidates, self.test = data, candidates, test
        self.splitter, self.holdout = splitter, holdout
        self.splits = holdout.splits if holdout else []
        self._training_parts: dict[int, Dataset] = {}  # by split, for a table in parts
        n_tested = sum(len(rows) for _, rows in self.splits)
        is_slight = len(self.splits) == 1 and n_tested <= (1 - _NEARLY_ALL) * data.n_rows
        self.may_skip_refit = bool(data.partitioned) and is_slight and arranged.times is None
        sizes = [data.n_rows - len(rows) for _, rows in self.splits]
        if not self.may_skip_refit:
            sizes.append(data.n_rows)
        planned = 1.1 * sum(fit_size(settings, size) for settings in candidates for size in sizes)
        limit = candidates[-1].time_limit
        self.fit = Fitter(validation, callbacks, planned, limit and time.monotonic() + limit)

    def run(self) -> tuple[Model, Measurement | None]:
        first, *others = self.candidates
        self._fit_to_keep(first)
        # With several folds, each one's model is chosen on the others. A single test set cannot
        # both choose and measure, so then the choice is made on part of the training rows.
        kind = None if others and len(self.splits) > 1 else self._choose_on_training_rows()
        for network in others:
            if kind == network.kind or self.test or (kind is None and network.callback):
                self._fit_to_keep(network)
        # On a table in parts, a network that has already lost is too costly to test as well.
        skips_network = self.data.partitioned and kind == first.kind and not self.test
        if (test := self._test_rows()) is None:
            return self.fit.kept[kind or first.kind], None
        tested = [first] if skips_network else self.candidates
        fits = {settings.kind: self._fits_to_test(settings) for settings in tested}
        measurement = measure(test, fits, kind, judge=self.fit.kept[first.kind])
        winner = next(one for one in self.candidates if one.kind == measurement.kind)
        return self.kept(winner), measurement

    def kept(self, settings: Settings) -> Model:
        if settings.kind not in self.fit.kept:
            self._fit_to_keep(settings)
        return self.fit.kept[settings.kind]

    def _fit_to_keep(self, settings: Settings) -> None:
        data = self._untested(0) if self._skips_refit(settings) else self.data
        self.fit(data, settings, is_kept=True)

    def _skips_refit(self, settings: Settings) -> bool:
        """Whether the model that is tested is also the one to keep."""
        is_possible = self.may_skip_refit and settings.kind == "network"
        return is_possible and self._untested(0).n_rows >= _NEARLY_ALL * self.data.n_rows

    def _fits_to_test(self, settings: Settings) -> list[Model]:
        if self.test or self._skips_refit(settings):
            return [self.fit.kept[settings.kind]]
        if self.data.partitioned and settings.kind == "network":
            return [
                self.fit(self._untested(number), settings) for number in range(len(self.splits))
            ]
        # For a neuron the sample is enough, and saves a pass over a table in parts.
        is_trial = len(self.splits) > 1
        return [
            self.fit(self.data.take(rows), settings, is_trial=is_trial) for rows, _ in self.splits
        ]

    def _untested(self, split: int) -> Dataset:
        if split not in self._training_parts:
            self._training_parts[split] = without_rows(self.arranged, self.splits[split][1])
        return self._training_parts[split]

    def _test_rows(self) -> TestRows | None:
        if test := self.test:
            rows = count(test.n_rows, "row")
            rows = (
                f"{len(test):,} of the test table's {rows}"
                if len(test) < test.n_rows
                else f"the test table's {rows}"
            )
            guesses = [self.best_guess(np.arange(len(self.data)))]
            return TestRows(
                test.as_sample(),
                [slice(0, len(test))],
                guesses,
                test.row_groups(),
                f"on {rows}",
                False,
            )
        if (holdout := self.holdout) is None:
            return None
        spans = spans_of(len(rows) for _, rows in self.splits)
        guesses = [self.best_guess(rows) for rows, _ in self.splits]
        return TestRows(
            self.arranged.take(holdout.test_rows), spans, guesses, holdout.clusters, holdout.how
        )

    def best_guess(self, rows: np.ndarray) -> np.ndarray:
        known = as_rates(self.data.take(rows), self.candidates[0])
        best = self.candidates[0].objective().best_constant(known.y, known.weights)
        # The limits make it exact for a constant target.
        return best.clip(np.fmin.reduce(known.y), np.fmax.reduce(known.y))

    def _choose_on_training_rows(self) -> str:
        neuron, network = self.candidates[0], self.candidates[-1]
        if not isinstance(network, NetworkSettings) or neuron is network:
            return neuron.kind
        untested = self.splits[0][0] if self.splits else None
        for split in self.splitter.split(1, _CHOOSING_SHARE, untested):
            every = 1 + len(split[0]) // _MOST_CHOOSING_ROWS
            training, test = (self.data.take(rows[::every]) for rows in split)
            judge = self.fit.kept[neuron.kind]
            with suppress(DivergenceError):
                fits = [
                    self.fit(training, one) for one in (neuron, replace(network, effort="fast"))
                ]
                if network_wins(*(losses_of(judge, test, fit.predict(test.table)) for fit in fits)):
                    return network.kind
        return neuron.kind
