"""Tests of whether a column's new cells differ from those of training.

A difference counts if it is beyond chance, which protects small files, and large enough to
matter, which protects large ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from neurofit.model.amounts import cell_text
from neurofit.model.model import Model
from neurofit.model.training_summary import N_QUANTILES, SHARES, comparable_values
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, TEXT, UNSEEN, UNUSED
from neurofit.tables.labels import level_counts
from neurofit.tables.splits import fingerprints
from neurofit.tables.table import Table
from neurofit.wording import quote

from .unit_changes import guess_unit

_CHANCE = 0.01  # of a false finding from one kind of test, over all the columns
# Shares of the rows that must have moved:
_LEAST_SHIFT, _LEAST_TEXT_SHIFT, _LEAST_UNKNOWN, _LEAST_WILD = 0.1, 0.2, 0.05, 0.002
_LEAST_UNKNOWN_WORDS, _FEWEST_ROWS_FOR_WORDS = 0.4, 20
_COMMON_LABEL = 0.01
_FURTHEST = 10  # times training's span; a time beyond that is a mistake
_FOLLOWS_TIME, _IS_TIME = 0.15, 0.97  # shares of a column's variance


@dataclass(frozen=True)
class Change:
    place: int
    size: float  # the share of the rows that would have to move back
    words: str
    restored: np.ndarray  # the column as it would be without the change
    unit: str = ""


class DriftTests:
    def __init__(self, model: Model, table: Table, misfits: Mapping[str, str]) -> None:
        self.model, self.table, self.misfits = model, table, misfits
        self.summary = model.training_summary()
        self.random = np.random.default_rng(0)
        self.values = comparable_values(table, model.encoder)
        self.places = [j for j, one in enumerate(model.encoder.columns) if one.kind != UNUSED]
        self.codes = {one.source: one for one in model.encoder.codes if one.is_plain}
        self.least_evidence = np.log(2 * len(self.places) / _CHANCE)
        # Rows of one group are worth about one row.
        self.n_before = self.summary.n_draws
        self.n_now = max(1, len(table) / self.summary.rows_per_draw)
        self.group_places = []
        if (group := model.intervals and model.intervals.new_group) and len(group.places):
            self.group_places = group.places.tolist()
            self.n_before = min(self.n_before, len(group.known))
            self.n_now = len(np.unique(fingerprints(table.values[:, group.places])))
        self.later_places = self._later_places()

    def changes(self) -> Iterator[Change]:
        for place in self.places:
            found = [self._blanks(place), self._wild_values(place)]
            if self.table.columns[place].kind == CATEGORICAL:
                found += [self._new_words(place), self._new_labels(place), self._mix(place)]
            else:
                found.append(
                    self._new_codes(place) if place in self.codes else self._distribution(place)
                )
            if real := [one for one in found if one]:
                # The first that is about as large as any: new labels change the mix as well.
                largest = max(one.size for one in real)
                yield min(real, key=lambda one: (not one.unit, one.size < 0.7 * largest))

    def _later_places(self) -> list[int]:
        """The columns of time that have only moved on, which is no drift."""
        model, times = self.model, list[int]()
        if model.forecaster:
            times = model.forecaster.past.time_places.tolist()
        elif model.intervals and model.intervals.later_time:
            times = model.intervals.later_time.places.tolist()
        later = times if len(times) > 1 else []  # a year and a month
        for place in (j for j in self.places if j in times or self.table.columns[j].kind == DATE):
            (low, high), x = model.encoder.ranges[:, place], self.values[:, place]
            if (x > high).any() and low <= np.nanmedian(x) < high + _FURTHEST * (high - low):
                later = [*later, place]
        return later

    def _is_seasonal(self, place: int) -> bool:
        """Whether a stretch of time could differ in it from the whole, and still be usual."""
        return bool(self.later_places) and self.summary.time_shares[place] > _FOLLOWS_TIME

    def _evidence(self, before: np.ndarray, now: np.ndarray, among: float = 1.0) -> np.ndarray:
        """The log-likelihood ratio that two sets of shares differ (half of G), along axis 0."""
        sizes = self.n_before * among, self.n_now * among
        pooled = np.maximum(np.average([before, now], axis=0, weights=sizes), 1e-300)
        terms = (
            n * one * np.log(np.maximum(one, 1e-300) / pooled)
            for n, one in zip(sizes, (before, now), strict=True)
        )
        return np.sum(list(terms), axis=(0, 1))

    def _differs(self, before: float, now: float, least: float = _LEAST_UNKNOWN) -> bool:
        evidence = self._evidence(np.array([before, 1 - before]), np.array([now, 1 - now]))
        return bool(abs(now - before) >= least and evidence > self.least_evidence)

    def _redrawn(self, place: int, rows: np.ndarray) -> np.ndarray:
        """The column, with values like those of training in these rows."""
        usual = self.random.choice(self.summary.background[:, place], len(rows))
        return np.where(rows, usual, self.table.values[:, place])

    def _blanks(self, place: int) -> Change | None:
        before = self.summary.blank_shares[place]
        is_blank = np.isnan(self.values[:, place])
        if not self._differs(before, now := is_blank.mean()):
            return None
        size, rows = abs(now - before), is_blank == (now > before)
        words = f"is blank in {now:.0%} of the rows, against {before:.0%} in training"
        if now > before and (why := self.misfits.get(self.table.names[place])):
            words = f"is blank or unreadable in {now:.0%} of the rows ({why})"
        in_excess = rows & (self.random.random(len(rows)) < size / rows.mean())
        return Change(place, size, words, self._redrawn(place, in_excess))

    def _wild_values(self, place: int) -> Change | None:
        """A few codes such as 99999 hardly shift a distribution, but can ruin the predictions."""
        x, (low, high) = self.values[:, place], self.model.encoder.plausible[:, place]
        is_wild = (x < low) | (x > high)
        chance = 1 / (1 + self.n_before)
        if not chance < (now := is_wild.mean()) < 0.5 or not self._differs(
            chance, now, _LEAST_WILD
        ):
            return None
        example = cell_text(self.table.columns[place], x[is_wild][0])
        words = f"is far outside its training range in {now:.1%} of the rows, as with {example}"
        return Change(place, now, words, self._redrawn(place, is_wild))

    def _new_codes(self, place: int) -> Change | None:
        is_new = self.codes[place].places(self.values[:, place]) == UNSEEN
        most_expected = min(1, len(self.codes[place].known) / self.model.n_rows)
        return self._unknown(place, is_new, most_expected, "code")

    def _new_words(self, place: int) -> Change | None:
        """New labels may be expected, but their words are what the model goes by."""
        words = next((one for one in self.model.encoder.words if one.source == place), None)
        if words is None or len(self.table) < _FEWEST_ROWS_FOR_WORDS:
            return None
        codes = self.table.values[:, place]
        is_new = codes < 0
        is_new[is_new] = words.are_all_new(self.table, codes[is_new])
        if (now := float(is_new.mean())) < _LEAST_UNKNOWN_WORDS:
            return None
        levels = np.arange(len(self.table.columns[place].levels))
        size = now - float(words.are_all_new(self.table, levels).mean())
        if size < _LEAST_UNKNOWN_WORDS:
            return None
        described = f"has no word that training had in {now:.0%} of the rows"
        return Change(place, size, described, self._redrawn(place, is_new))

    def _new_labels(self, place: int) -> Change | None:
        counts, codes = self.summary.level_counts[place], self.table.values[:, place]
        present = 1 - self.summary.blank_shares[place]
        expected = present * (counts == 1).sum() / max(1, counts.sum())  # by Good and Turing
        return self._unknown(place, codes <= UNSEEN, expected, "label")

    def _unknown(self, place: int, is_new: np.ndarray, expected: float, noun: str) -> Change | None:
        now = float(is_new.mean())
        if place in self.group_places or now < 1.5 * expected or not self._differs(expected, now):
            return None
        words = f"has a {noun} that training did not have in {now:.0%} of the rows"
        column, counts = self.table.columns[place], self.summary.level_counts[place]
        is_gone = level_counts(column, self.values[:, place]) == 0 if column.levels else counts
        if (lost := counts * is_gone).sum() > now / 2 * counts.sum():
            words += f", and no longer has {quote(column.levels[lost.argmax()])}"
        return Change(place, now - expected, words, self._redrawn(place, is_new))

    def _mix(self, place: int) -> Change | None:
        """The common labels' shares, with all others as one."""
        counts, codes = self.summary.level_counts[place], self.table.values[:, place]
        column = self.table.columns[place]
        n_present = np.count_nonzero(~np.isnan(codes))
        if (
            place in self.group_places
            or self._is_seasonal(place)
            or not (n_present and counts.any())
        ):
            return None
        common = np.flatnonzero(counts >= max(5, _COMMON_LABEL * counts.sum()))
        shares = counts[common] / counts.sum(), level_counts(column, codes)[common] / n_present
        before, now = (np.r_[one, max(0, 1 - one.sum())] for one in shares)
        size, freedom = np.abs(now - before).sum() / 2, len(common)
        # The tail of chi-squared, as Laurent and Massart (2000) bound it.
        by_chance = freedom / 2 + np.sqrt(freedom * self.least_evidence) + self.least_evidence
        if size < _LEAST_SHIFT or self._evidence(before, now, n_present / len(codes)) < by_chance:
            return None
        most = int(np.abs(now - before)[:-1].argmax())
        words = (
            f"has another mix of labels: {quote(column.levels[common[most]])} is in "
            f"{now[most]:.0%} of the rows, against {before[most]:.0%} in training"
        )
        in_excess = np.isin(codes, common[(now > before)[:-1]])
        return Change(place, size, words, self._redrawn(place, in_excess))

    def _distribution(self, place: int) -> Change | None:
        """The shares below each of training's quantiles, as Kolmogorov and Smirnov compare."""
        column = self.table.columns[place]
        x = self.values[:, place]
        cuts = self.summary.quantiles[:, place]
        ordered = np.sort(x[~np.isnan(x)])
        if not len(ordered) or np.isnan(cuts).any():
            return None
        before, now = (_shares_below(one, cuts) for one in (cuts, ordered))
        gaps = np.maximum(np.abs(now - before) - 1 / N_QUANTILES, 0)  # what the quantiles blur
        before = now + gaps * np.sign(before - now)
        evidence = self._evidence(
            np.array([before, 1 - before]), np.array([now, 1 - now]), len(ordered) / len(x)
        )
        size = np.max(gaps, where=evidence > self.least_evidence, initial=0)
        if (
            size < (_LEAST_TEXT_SHIFT if column.kind == TEXT else _LEAST_SHIFT)
            or place in self.later_places
        ):
            return None
        if column.kind == TEXT:
            return Change(
                place, size, "has other words than in training", self._redrawn(place, ~np.isnan(x))
            )
        ranks = (ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / 2 / len(ordered)
        restored = np.where(
            np.isnan(x), np.nan, cuts[(ranks * N_QUANTILES).astype(int).clip(0, N_QUANTILES - 1)]
        )
        quantiles = ordered[(SHARES * len(ordered)).astype(int)]
        unit = (
            guess_unit(column, cuts, quantiles, min(self.n_now, self.n_before))
            if column.kind == NUMBER
            else ""
        )
        if self._is_seasonal(place) and not unit:
            low, high = self.model.encoder.ranges[:, place]
            if self.summary.time_shares[place] > _IS_TIME or low <= np.median(ordered) <= high:
                return None
        return Change(place, size, self._described(place, cuts, quantiles), restored, unit)

    def _described(self, place: int, before: np.ndarray, now: np.ndarray) -> str:
        column = self.table.columns[place]
        tenth = N_QUANTILES // 10
        half = N_QUANTILES // 2
        (low, middle, high), (old_low, old_middle, old_high) = (
            one[[tenth, half, -1 - tenth]] for one in (now, before)
        )
        is_flag = len(np.unique([before, now])) <= 2
        if abs(middle - old_middle) > (old_high - old_low) / 10 and not is_flag:
            ways = ("earlier", "later") if column.kind == DATE else ("lower", "higher")
            return (
                f"is {ways[int(middle > old_middle)]}: typically {cell_text(column, middle)}, "
                f"against {cell_text(column, old_middle)} in training"
            )
        if is_flag or (low, high) == (old_low, old_high):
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
