"""Drift: the columns in which new rows differ from the training rows, and what that does.

A difference counts if it is beyond chance, which protects small files, and large enough to
matter, which protects large ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from neurofit.findings import Finding
from neurofit.model.amounts import amount, cell_text
from neurofit.model.model import Model
from neurofit.model.training_summary import N_QUANTILES, SHARES, comparable_values
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, TEXT, UNSEEN, UNUSED
from neurofit.tables.labels import level_counts
from neurofit.tables.splits import fingerprints, sample_rows
from neurofit.tables.table import Table
from neurofit.wording import figure, quote

from .unit_changes import guess_unit

MOST_ROWS, GLANCE_ROWS, _FEWEST_ROWS = 20_000, 1000, 5
_TRIAL_ROWS, _MOST_TRIED = 500, 50  # for how far the predictions move
_CHANCE = 0.01  # of a false finding from one kind of test, over all the columns
# Shares of the rows that must have moved:
_LEAST_SHIFT, _LEAST_TEXT_SHIFT, _LEAST_UNKNOWN, _GROSS_SHIFT = 0.1, 0.2, 0.05, 0.5
_COMMON_LABEL = 0.01
_FURTHEST = 20  # times training's span; a time beyond that is a mistake
_SLIGHT_MOVE, _GROSS_MOVE = 0.01, 0.1  # of the target's spread


@dataclass(frozen=True)
class _Change:
    place: int
    size: float  # the share of the rows that would have to move back
    words: str
    restored: np.ndarray  # the column as it would be without the change
    unit: str = ""


def find_drift(model: Model, table: Table, only_gross: bool = False) -> list[Finding]:
    """A finding for each column that moved; those that move the predictions most come first."""
    table = table.take(sample_rows(len(table), MOST_ROWS))
    changes = sorted(_Comparison(model, table).changes(), key=lambda one: -one.size)
    changes = [one for one in changes if one.size >= _GROSS_SHIFT or one.unit or not only_gross]
    if not changes:
        return []
    rows = sample_rows(len(table), _TRIAL_ROWS)
    predicted, found = model.predict(sample := table.take(rows)), []
    for number, change in enumerate(changes):
        move, effect = 0.0, ""
        if number < _MOST_TRIED:
            values = sample.values.astype(float)
            values[:, change.place] = change.restored[rows]
            move, effect = _effect(model, predicted, model.predict(replace(sample, values=values)))
        if move >= _GROSS_MOVE or not only_gross:
            name = table.names[change.place]
            guess = f" It looks like {change.unit}." if change.unit else ""
            message = f"{quote(name)} {change.words}.{guess}{effect}"
            found.append((move, Finding("drift", message, (name,))))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def gross_drift(model: Model, table: Table) -> list[Finding]:
    """The few findings that are worth a word beside predictions."""
    is_possible = model.summary is not None and len(table) >= _FEWEST_ROWS
    return (
        find_drift(model, table.take(sample_rows(len(table), GLANCE_ROWS)), True)[:3]
        if is_possible
        else []
    )


def _effect(model: Model, now: np.ndarray, without: np.ndarray) -> tuple[float, str]:
    """For the target that moves most: by how much of its spread, and that in words."""
    sizes = np.abs(now - without).mean(axis=0)
    moves = sizes / np.where(model.target.spread > 0, model.target.spread, np.inf)
    k = int(moves.argmax())
    column, shift, usual = (
        model.target.columns[k],
        (now - without)[:, k].mean(),
        without[:, k].mean(),
    )
    what = f"the predicted {column.name}"
    if moves[k] < _SLIGHT_MOVE:
        return float(moves[k]), f" That hardly moves {what}."
    is_one_way = abs(shift) > sizes[k] / 2
    size = abs(shift) if is_one_way else sizes[k]
    share = f" ({figure(100 * size / usual, 2)}%)" if model.target.lowest[k] >= 0 < usual else ""
    verb = ("raises" if shift > 0 else "lowers") if is_one_way else "moves"
    return float(moves[k]), f" That {verb} {what} by about {amount(size, column, 3)}{share}."


class _Comparison:
    def __init__(self, model: Model, table: Table) -> None:
        self.model, self.table, self.summary = model, table, model.training_summary()
        self.values, self.random = comparable_values(table, model.encoder), np.random.default_rng(0)
        self.places = [j for j, one in enumerate(model.encoder.columns) if one.kind != UNUSED]
        self.surprise = np.log(2 * len(self.places) / _CHANCE)
        # Rows of one group are worth about one row.
        self.n_before = self.summary.n_draws
        self.n_now, self.group_places = max(1, len(table) / self.summary.rows_per_draw), []
        if (group := model.intervals and model.intervals.new_group) and len(group.places):
            self.n_before, self.group_places = (
                min(self.n_before, len(group.known)),
                group.places.tolist(),
            )
            self.n_now = len(np.unique(fingerprints(table.values[:, group.places])))

    def changes(self) -> Iterator[_Change]:
        for place in self.places:
            if self.table.columns[place].kind == CATEGORICAL:
                found = [self._blanks(place), self._new_labels(place), self._mix(place)]
            else:
                found = [self._blanks(place), self._distribution(place)]
            if real := [one for one in found if one]:
                # The first that is about as large as any: new labels change the mix as well.
                largest = max(one.size for one in real)
                yield next(one for one in real if one.unit or one.size > 0.7 * largest)

    def _evidence(self, before: np.ndarray, now: np.ndarray, among: float = 1.0) -> np.ndarray:
        """The log-likelihood ratio that two sets of shares differ (half of G), along axis 0."""
        sizes = self.n_before * among, self.n_now * among
        pooled = np.maximum(np.average([before, now], axis=0, weights=sizes), 1e-300)
        terms = (
            n * one * np.log(np.maximum(one, 1e-300) / pooled)
            for n, one in zip(sizes, (before, now), strict=True)
        )
        return np.sum(list(terms), axis=(0, 1))

    def _differs(self, before: float, now: float) -> bool:
        evidence = self._evidence(np.array([before, 1 - before]), np.array([now, 1 - now]))
        return bool(abs(now - before) >= _LEAST_UNKNOWN and evidence > self.surprise)

    def _redrawn(self, place: int, rows: np.ndarray) -> np.ndarray:
        """The column, with values like those of training in these rows."""
        usual = self.random.choice(self.summary.background[:, place], len(rows))
        return np.where(rows, usual, self.table.values[:, place])

    def _blanks(self, place: int) -> _Change | None:
        before, is_blank = self.summary.blank_shares[place], np.isnan(self.values[:, place])
        if not self._differs(before, now := is_blank.mean()):
            return None
        words = f"is blank in {now:.0%} of the rows, against {before:.0%} in training"
        return _Change(
            place, abs(now - before), words, self._redrawn(place, is_blank == (now > before))
        )

    def _new_labels(self, place: int) -> _Change | None:
        counts, codes = self.summary.level_counts[place], self.table.values[:, place]
        present = 1 - self.summary.blank_shares[place]
        expected = present * (counts == 1).sum() / max(1, counts.sum())  # by Good and Turing
        now = float((codes <= UNSEEN).mean())
        if place in self.group_places or now < 1.5 * expected or not self._differs(expected, now):
            return None
        words = f"has a label that training did not have in {now:.0%} of the rows"
        return _Change(place, now - expected, words, self._redrawn(place, codes <= UNSEEN))

    def _mix(self, place: int) -> _Change | None:
        """The common labels' shares, with all others as one."""
        counts, codes = self.summary.level_counts[place], self.table.values[:, place]
        column, n_present = self.table.columns[place], np.count_nonzero(~np.isnan(codes))
        if place in self.group_places or not (n_present and counts.any()):
            return None
        common = np.flatnonzero(counts >= max(5, _COMMON_LABEL * counts.sum()))
        shares = counts[common] / counts.sum(), level_counts(column, codes)[common] / n_present
        before, now = (np.r_[one, max(0, 1 - one.sum())] for one in shares)
        size, freedom = np.abs(now - before).sum() / 2, len(common)
        # The tail of chi-squared, as Laurent and Massart (2000) bound it.
        by_chance = freedom / 2 + np.sqrt(freedom * self.surprise) + self.surprise
        if size < _LEAST_SHIFT or self._evidence(before, now, n_present / len(codes)) < by_chance:
            return None
        most = int(np.abs(now - before)[:-1].argmax())
        words = (
            f"has another mix of labels: {quote(column.levels[common[most]])} is in "
            f"{now[most]:.0%} of the rows, against {before[most]:.0%} in training"
        )
        in_excess = np.isin(codes, common[(now > before)[:-1]])
        return _Change(place, size, words, self._redrawn(place, in_excess))

    def _distribution(self, place: int) -> _Change | None:
        """The shares below each of training's quantiles, as Kolmogorov and Smirnov compare."""
        column, x, cuts = (
            self.table.columns[place],
            self.values[:, place],
            self.summary.quantiles[:, place],
        )
        ordered = np.sort(x[~np.isnan(x)])
        if not len(ordered) or np.isnan(cuts).any():
            return None
        before, now = (_shares_below(one, cuts) for one in (cuts, ordered))
        gaps = np.maximum(np.abs(now - before) - 1 / N_QUANTILES, 0)  # what the quantiles blur
        before = now + gaps * np.sign(before - now)
        evidence = self._evidence(
            np.array([before, 1 - before]), np.array([now, 1 - now]), len(ordered) / len(x)
        )
        size = np.max(gaps, where=evidence > self.surprise, initial=0)
        if size < (_LEAST_TEXT_SHIFT if column.kind == TEXT else _LEAST_SHIFT) or self._is_later(
            place, ordered
        ):
            return None
        if column.kind == TEXT:
            return _Change(
                place, size, "has other words than in training", self._redrawn(place, ~np.isnan(x))
            )
        ranks = (ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / 2 / len(ordered)
        restored = np.where(
            np.isnan(x), np.nan, cuts[(ranks * N_QUANTILES).astype(int).clip(0, N_QUANTILES - 1)]
        )
        quantiles = ordered[(SHARES * len(ordered)).astype(int)]
        unit = guess_unit(cuts, quantiles) if column.kind == NUMBER else ""
        return _Change(place, size, self._described(place, cuts, quantiles), restored, unit)

    def _is_later(self, place: int, ordered: np.ndarray) -> bool:
        """That time has passed is no drift."""
        model = self.model
        times = [*model.forecaster.past.time_places] if model.forecaster else []
        if place in times:
            return True
        if model.intervals and model.intervals.later_time:
            times = model.intervals.later_time.places.tolist()
        (low, high), middle = model.encoder.ranges[:, place], ordered[len(ordered) // 2]
        is_time = place in times or self.table.columns[place].kind == DATE
        has_passed = ordered[-1] > high and low <= middle < high + _FURTHEST * (high - low)
        return bool(is_time and (has_passed or (place in times and len(times) > 1)))

    def _described(self, place: int, before: np.ndarray, now: np.ndarray) -> str:
        column, tenth, half = self.table.columns[place], N_QUANTILES // 10, N_QUANTILES // 2
        (low, middle, high), (old_low, old_middle, old_high) = (
            one[[tenth, half, -1 - tenth]] for one in (now, before)
        )
        if abs(middle - old_middle) > (old_high - old_low) / 10:
            ways = ("earlier", "later") if column.kind == DATE else ("lower", "higher")
            return (
                f"is {ways[int(middle > old_middle)]}: typically {cell_text(column, middle)}, "
                f"against {cell_text(column, old_middle)} in training"
            )
        if (low, high) == (old_low, old_high):
            return (
                f"is {'higher' if now.mean() > before.mean() else 'lower'}: on average "
                f"{cell_text(column, now.mean())}, against {cell_text(column, before.mean())} "
                "in training"
            )
        ends = [cell_text(column, end) for end in (low, high, old_low, old_high)]
        return "is spread differently: mostly {} to {}, against {} to {} in training".format(*ends)


def _shares_below(ordered: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Without, and then with, the values that equal a cut."""
    return np.r_[ordered.searchsorted(cuts), ordered.searchsorted(cuts, "right")] / len(ordered)
