"""What the training rows were like, for explanations and drift. The summary holds none of them."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.threads import serial_blas
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, TEXT, UNSEEN, UNUSED
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.labels import level_counts
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import Table

N_QUANTILES = 64
SHARES = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
_SAMPLE_CELLS, _SAMPLE_ROWS = 100_000, (512, 4096)
_CORRELATED_ROWS = 512
_STRETCHES, _ROWS_PER_STRETCH = 64, 8
_POOLED_ROWS, _POOLED_DRAWS = 1024, 200


@dataclass(frozen=True)
class TrainingSummary:
    n_draws: float  # the independent rows that the figures are worth
    rows_per_draw: float  # above 1 if rows come in groups
    quantiles: np.ndarray  # at `SHARES` × columns, of the `comparable_values` that are not blank
    blank_shares: np.ndarray
    time_shares: np.ndarray  # of each column's variance, that which lies between stretches of time
    level_counts: tuple[np.ndarray, ...]  # by column
    background: np.ndarray  # invented rows, with the columns' distributions and correlations

    def pooled(self, n_rows: int, data: Dataset, encoder: Encoder) -> Self:
        """Of the `n_rows` that it stands for and further ones. Each pooling blurs it a little."""
        new = PendingSummary(data, encoder).result
        random = np.random.default_rng(n_rows)
        share = data.n_rows / (n_rows + data.n_rows)
        n_new = int(share * _POOLED_ROWS + random.random())

        def mixed(old: np.ndarray, more: np.ndarray) -> np.ndarray:
            parts = zip((old, more), (_POOLED_ROWS - n_new, n_new), strict=True)
            return np.vstack([one[np.resize(random.permutation(len(one)), n)] for one, n in parts])

        return replace(
            self,
            n_draws=min(self.n_draws + new.n_draws, _POOLED_DRAWS),
            quantiles=_marginals(mixed(self.quantiles, new.quantiles))[0],
            blank_shares=(1 - share) * self.blank_shares + share * new.blank_shares,
            level_counts=tuple(map(np.add, self.level_counts, new.level_counts, strict=True)),
            background=mixed(self.background, new.background)[
                random.choice(_POOLED_ROWS, N_QUANTILES, replace=False)
            ],
        )


class PendingSummary:
    """Most fits are never asked for a summary, so a sample of rows waits here until one is."""

    def __init__(self, data: Dataset, encoder: Encoder) -> None:
        size = int(np.clip(_SAMPLE_CELLS / len(encoder.columns), *_SAMPLE_ROWS))
        sample = data.take(sample_rows(len(data), size))  # a copy, as the caller's rows may change
        sample = replace(sample, table=sample.table.with_own_texts())
        n_groups = len(data) if data.groups is None else len(np.unique(data.groups))
        counts = tuple(
            level_counts(column, codes) if column.levels else np.zeros(0, int)
            for column, codes in zip(encoder.columns, data.table.values.T, strict=True)
        )
        self._summarise: Callable[[], TrainingSummary] = partial(
            _summary_of, sample, encoder, len(data), n_groups, counts
        )

    @cached_property
    def result(self) -> TrainingSummary:
        with serial_blas(), np.errstate(all="ignore"):
            summary = self._summarise()
        self._summarise = lambda: summary  # which lets go of the rows
        return summary

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled model holds the summary, and never the rows."""
        return TrainingSummary, astuple(self.result)


def _summary_of(
    sample: Dataset, encoder: Encoder, n_rows: int, n_groups: int, counts: tuple[np.ndarray, ...]
) -> TrainingSummary:
    values = comparable_values(sample.table, encoder)
    quantiles, blank_shares = _marginals(values)
    return TrainingSummary(
        n_draws=min(len(sample), n_groups),
        rows_per_draw=n_rows / n_groups,
        quantiles=quantiles,
        blank_shares=blank_shares,
        time_shares=_time_shares(values, sample),
        level_counts=counts,
        background=_background(values, sample.y[:, 0], encoder),
    )


def comparable_values(table: Table, encoder: Encoder) -> np.ndarray:
    """The table's values, with free text as what its words say of the first target."""
    values = table.values.astype(float)
    for words in encoder.words:
        if encoder.columns[words.source].kind == TEXT:
            own = values[:, words.source]
            own[:] = np.where(np.isnan(own), np.nan, words.values(table, own)[:, 0])
    values[:, [column.kind == UNUSED for column in encoder.columns]] = np.nan
    return values


def _marginals(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_present = len(values) - np.isnan(values).sum(axis=0)
    places = np.outer(SHARES, n_present).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), places, 0), 1 - n_present / len(values)


def _time_shares(values: np.ndarray, data: Dataset) -> np.ndarray:
    """By the stated time or the first date, or else by the order of the rows."""
    dates = [data.table.column(one.name) for one in data.table.columns if one.kind == DATE]
    times = next(one for one in (data.times, *dates, np.arange(len(data))) if one is not None)
    size = max(_ROWS_PER_STRETCH, len(data) // _STRETCHES)
    if len(data) < 2 * size or not data.table.named:
        return np.zeros(values.shape[1])
    z = _standardised(values[np.argsort(times, kind="stable")[: len(data) // size * size]])
    within = z.reshape(-1, size, z.shape[1]).var(axis=1, ddof=1).mean(axis=0)
    return np.clip(1 - within / (z.var(axis=0) + 1e-300), 0, 1)


def _standardised(values: np.ndarray) -> np.ndarray:
    """With 0 for a blank, and outliers drawn in."""
    is_present = ~np.isnan(values)
    means = np.where(is_present, values, 0).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    z = np.where(is_present, values - means, 0)
    return (z / (np.abs(z).mean(axis=0) + 1e-300)).clip(-3, 3)


def _background(values: np.ndarray, y: np.ndarray, encoder: Encoder) -> np.ndarray:
    """Each column's typical values, put together in rows as a Gaussian copula says."""
    size = int(np.clip(len(values) // 2, 1, N_QUANTILES))
    rows = sample_rows(len(values), len(values) // size * size)
    values = values[rows]
    y = y[rows]
    kinds = np.array([one.kind for one in encoder.columns])
    by_rank = {}
    for place in np.flatnonzero(kinds == CATEGORICAL):
        values[:, place], by_rank[place] = _ranked_by_target(values[:, place], y)
    strata = np.sort(values, axis=0).reshape(size, -1, len(kinds))
    means = strata.mean(axis=1)
    middles = strata[:, strata.shape[1] // 2]
    # A mean of codes, counts or days would be a value that the column cannot have.
    is_amount = (kinds == NUMBER) & (middles % 1 > 0).any(axis=0)
    typical = np.where(is_amount & ~np.isnan(means), means, middles)
    for place, codes in by_rank.items():
        typical[:, place] = codes[typical[:, place].astype(int)]
    typical[~np.isnan(typical) & (kinds == TEXT)] = UNSEEN  # which reads as an average text
    ranks = _correlated_ranks(values[:: 1 + (len(values) - 1) // _CORRELATED_ROWS], size)
    return np.take_along_axis(typical, ranks, 0)


def _ranked_by_target(codes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels have no order of their own. Gives each row's rank, and the code at each rank."""
    distinct, of_row, counts = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(of_row, np.nan_to_num(y - y[0])) / counts, kind="stable")
    return order.argsort()[of_row], distinct[order]


def _correlated_ranks(values: np.ndarray, size: int) -> np.ndarray:
    """`size` rows of ranks, with the columns' correlations (Iman and Conover, 1982)."""
    z, random = _standardised(values), np.random.default_rng(0)
    if z.shape[1] >= size:
        return (random.standard_normal((size, len(z))) @ z).argsort(axis=0).argsort(axis=0)
    noise = random.standard_normal((size, z.shape[1]))  # made exactly uncorrelated first
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0] @ np.linalg.qr(z, mode="r")
    return scores.argsort(axis=0).argsort(axis=0)
