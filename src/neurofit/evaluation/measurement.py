"""Predictions for rows that their models never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.objective import Objective
from neurofit.model.intervals.intervals import LEVEL
from neurofit.model.model import Model
from neurofit.tables.splits import sample_rows

from .likelihood import likelihood_figures
from .scores import Score, metric_by_row, score_targets
from .selection import is_better, losses_of, network_wins

_ROWS_FOR_WIDTHS = 500


@dataclass(frozen=True)
class TestRows:
    """The held-out rows of all folds, one fold after another."""

    data: Dataset
    spans: Sequence[slice]  # of each fold
    guesses: Sequence[np.ndarray]  # the best constant for the rows that each fold trained on
    clusters: np.ndarray  # errors within one are not independent
    how: str  # in words that complete "measured ..."
    is_from_table: bool = True  # and not from a test table of their own

    def predicted_by(self, fits: Sequence[Model]) -> np.ndarray:
        """`fits` has a model for each fold."""
        tables = (
            replace(self.data.table, values=self.data.table.values[span]) for span in self.spans
        )
        return np.concatenate([fit.predict(table) for fit, table in zip(fits, tables, strict=True)])

    @property
    def fold_of_row(self) -> np.ndarray:
        return np.repeat(
            np.arange(len(self.spans)), [span.stop - span.start for span in self.spans]
        )


@dataclass(frozen=True)
class Measurement:
    test: TestRows
    kind: str  # of the model that was chosen
    predicted: np.ndarray  # for each fold, by the candidate that was chosen without its rows
    by_candidate: dict[str, np.ndarray]
    fits: Mapping[str, Sequence[Model]]
    _scores: dict[str | None, list[Score]] = field(default_factory=dict, init=False)

    @property
    def objective(self) -> Objective:
        return self.fits[self.kind][0].objective

    @property
    def baseline(self) -> str:
        """The candidate that always guesses one value."""
        return baseline_name(self.objective)

    @cached_property
    def usual_widths(self) -> np.ndarray:
        """Each target's median width of the 90% intervals, on some of the test rows."""
        widths, table = [], self.test.data.table
        for fit, span in zip(self.fits[self.kind], self.test.spans, strict=True):
            rows = span.start + sample_rows(span.stop - span.start, _ROWS_FOR_WIDTHS)
            widths.append(np.diff(fit.predict_with_interval(table.take(rows), LEVEL)[..., 1:]))
        return np.median(np.concatenate(widths), axis=0)[:, 0]

    def beats_baseline(self, target: int) -> bool:
        """By the objective's own metric. A constant target leaves nothing to beat."""
        data, judge = self.test.data, self.fits[self.kind][0]
        known = np.flatnonzero(~np.isnan(data.y[:, target]))
        weights = 1 if data.weights is None else data.weights[known]
        guessed, own = (
            weights * metric_by_row(judge, target, data.y[known, target], predicted[known, target])
            for predicted in (self.by_candidate[self.baseline], self.predicted)
        )
        return not guessed.any() or is_better(guessed, own, self.objective.metric == "MSE")

    def choosing(self, kind: str, fits: Sequence[Model]) -> Self:
        return replace(
            self, kind=kind, predicted=self.by_candidate[kind], fits={**self.fits, kind: fits}
        )

    def likelihood_figures(self, target: int, candidate: str | None = None) -> dict[str, float]:
        predicted = self.predicted if candidate is None else self.by_candidate[candidate]
        judge, guessed = self.fits[self.kind][0], self.by_candidate[self.baseline]
        figures = likelihood_figures(judge, self.test.data, predicted, target, guessed)
        if candidate == self.baseline and np.isfinite(figures.get("auc", np.nan)):
            figures["auc"] = 0.5  # a constant ranks nothing, though it differs between folds
        return figures

    def worst_rows(self, target: int) -> np.ndarray:
        """The test rows, from the chosen model's largest miss down."""
        test = self.test.data
        misses = np.abs(test.y - self.by_candidate[self.kind])[:, target]
        by_size = np.argsort(-misses, kind="stable")[: np.isfinite(misses).sum()]
        assert test.places is not None
        firsts = np.unique(test.places[by_size], return_index=True)[1]  # a backtest repeats rows
        return by_size[np.sort(firsts)]

    def typical_errors(self, candidate: str | None = None) -> np.ndarray:
        return np.array([one.figures["mae"] for one in self.scores(candidate)])

    def scores(self, candidate: str | None = None) -> list[Score]:
        if candidate not in self._scores:
            predicted = self.predicted if candidate is None else self.by_candidate[candidate]
            self._scores[candidate] = score_targets(
                self.fits[self.kind][0], self.test.data, predicted, self.test.clusters
            )
        return self._scores[candidate]


def baseline_name(objective: Objective) -> str:
    return f"always the {objective.baseline}"


def measure(
    test: TestRows, fits: Mapping[str, Sequence[Model]], kind: str | None, judge: Model
) -> Measurement:
    """If no `kind` has been chosen yet, choose one on the folds, by the loss of `judge`."""
    by_candidate = {name: test.predicted_by(own) for name, own in fits.items()}
    by_candidate[baseline_name(judge.objective)] = np.array(test.guesses)[
        test.fold_of_row
    ] * judge.exposures(test.data.table)
    if kind is not None:
        return Measurement(test, kind, by_candidate[kind], by_candidate, fits)
    # Each fold's choice is made on the other folds, so no row both chooses and measures.
    kinds = list(fits)
    neuron, network = (losses_of(judge, test.data, by_candidate[name]) for name in kinds)
    picks = [network_wins(np.delete(neuron, span), np.delete(network, span)) for span in test.spans]
    parts = [by_candidate[kinds[pick]][span] for pick, span in zip(picks, test.spans, strict=True)]
    return Measurement(
        test, kinds[network_wins(neuron, network)], np.concatenate(parts), by_candidate, fits
    )
