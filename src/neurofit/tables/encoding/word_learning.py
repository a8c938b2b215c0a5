"""Learning what a column's words say, from the training rows. `words.py` describes the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurofit.engine.least_squares.sparse import sparse_ridge
from neurofit.engine.parallel.threads import in_parallel
from neurofit.tables.column import DATE, NUMBER
from neurofit.tables.splits import sample_rows
from neurofit.tables.statistics import ridge_residuals, summarise
from neurofit.tables.table import Table

from .ngrams import look_up, ngram_keys, words_of
from .words import Amount, Words, amount_values, amounts_in, folds_of

_FOLDS, _CHOOSING_FOLDS = 16, 4
_PENALTIES = (0.2, 1.0, 5.0)
_MOST_NGRAMS, _MOST_TARGETS = 20_000, 4
_MOST_CHARACTERS = 3_000_000  # of the different cells that are learned from
_MOST_ROWS, _MOST_OTHER_INPUTS, _FEW_LEVELS = 50_000, 200, 20
_PROSE_WORDS = 25  # in longer cells, whole words say enough
_MOST_TOPICS, _ROWS_WITHOUT_TOPICS, _ROWS_PER_TOPIC = 16, 500, 100
_MOST_AMOUNTS, _LEAST_AMOUNT_SHARE = 6, 0.1
_LEAST_EVIDENCE, _LEAST_TREND = 3.0, 2.0  # standard errors


def fitted_words(
    table: Table,
    places: list[int],
    y: np.ndarray,
    weights: np.ndarray | None,
    with_topics: bool,
    n_jobs: int | None,
) -> tuple[Words, ...]:
    """For those of these columns whose words say something of the targets, beyond chance."""
    if not places:
        return ()
    rows = sample_rows(len(table), _MOST_ROWS)
    table = table.take(rows)
    weights = None if weights is None else weights[rows]
    y = _unexplained(table, _standardised(y[rows, :_MOST_TARGETS]))
    found = in_parallel(lambda j: _fitted(table, j, y, weights, with_topics), places, n_jobs)
    return tuple(filter(None, found))


def _standardised(values: np.ndarray) -> np.ndarray:
    known = summarise(values, None)
    return np.nan_to_num((values - known.mean) / np.where(known.deviation > 0, known.deviation, 1))


def _unexplained(table: Table, y: np.ndarray) -> np.ndarray:
    """What a line through the plain columns leaves, so that words get no credit for their work."""
    inputs = [np.zeros(len(y))]
    for column, x in zip(table.columns, table.values.T, strict=True):
        if column.kind in (NUMBER, DATE):
            inputs.append(x)
        elif len(column.levels) <= _FEW_LEVELS and not column.has_words:
            inputs += [x == code for code in range(len(column.levels))]
    X = _standardised(np.column_stack(inputs[: min(_MOST_OTHER_INPUTS, 1 + len(y) // 10)]))
    return ridge_residuals(X.clip(-4, 4), y)


def _fitted(
    table: Table, source: int, y: np.ndarray, weights: np.ndarray | None, with_topics: bool
) -> Words | None:
    if np.isnan(table.values[:, source]).all():
        return None
    words, means, cell_weights = _by_cell(table, source, y, weights)
    with_parts = sum(map(len, words)) < _PROSE_WORDS * len(words)
    keys, edges = ngram_keys(words, with_parts)
    known, rarity = _vocabulary(keys, edges)
    if not len(known):
        return None
    tf_idf = look_up(keys, edges, known, rarity)
    scores, evidence = _cross_fitted(tf_idf, means, cell_weights, folds_of(words, _FOLDS))
    amounts = _common_amounts(words)
    numbers = amount_values(words, amounts)
    trends = np.array([_trend_evidence(x, means) for x in numbers.T])
    if max([evidence, *trends]) < _LEAST_EVIDENCE:
        return None
    useful = np.flatnonzero(trends > _LEAST_TREND)
    amounts = tuple(amounts[place] for place in useful)
    numbers = numbers[:, useful]
    affordable = max(0, len(table) - _ROWS_WITHOUT_TOPICS) // _ROWS_PER_TOPIC
    n_topics = min(_MOST_TOPICS, affordable, len(words) // 4, len(known)) if with_topics else 0
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    limits = np.array([2 * low - high, 2 * high - low])
    topics = _topics(tf_idf, n_topics)
    return Words(source, with_parts, known, rarity, scores, topics, amounts, limits)


def _by_cell(
    table: Table, source: int, y: np.ndarray, weights: np.ndarray | None
) -> tuple[list[list[str]], np.ndarray, np.ndarray]:
    """The words of the different cells, their mean targets, and how much each counts."""
    rows = np.flatnonzero(~np.isnan(table.values[:, source]))
    codes, of_row, counts = np.unique(
        table.values[rows, source], return_inverse=True, return_counts=True
    )
    own = np.ones(len(rows)) if weights is None else weights[rows] / weights.mean()
    totals = np.bincount(of_row, own)
    means = np.column_stack([np.bincount(of_row, own * one) / totals for one in y[rows].T])
    cells = table.cells(source, codes)
    kept = slice(None, None, 1 + sum(map(len, cells)) // _MOST_CHARACTERS)
    # A cell's rows all miss its words' score alike, so many of them count as only a few.
    cell_weights = totals * 3 / (counts + 2)
    return list(map(words_of, cells[kept])), means[kept], cell_weights[kept]


def _vocabulary(keys: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest n-grams among those that several cells have, and their rarity."""
    cells = np.repeat(np.arange(len(edges) - 1, dtype=np.uint64), np.diff(edges))
    pairs = np.sort(keys.astype(np.uint64) << np.uint64(32) | cells)
    is_first = np.diff(pairs, prepend=np.uint64(0)) != 0
    known, counts = np.unique(pairs[is_first] >> np.uint64(32), return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(_MOST_NGRAMS, (counts > 1).sum())]
    kept.sort()
    rarity = 1 + np.log(len(edges) / (1 + counts[kept]))
    return known[kept].astype(np.uint32), rarity.astype(np.float32)


def _cross_fitted(
    tf_idf: Any, y: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, float]:
    """Weights for each fold and target, and the evidence that they predict unseen cells."""
    by_target, evidence = [], 0.0
    for own in (y - np.average(y, axis=0, weights=weights)).T:
        _, predicted = _ridge_by_fold(
            tf_idf, own, weights, folds % _CHOOSING_FOLDS, _CHOOSING_FOLDS, _PENALTIES
        )
        penalty = _PENALTIES[np.argmin(weights @ (predicted - own[:, np.newaxis]) ** 2)]
        fits, predicted = _ridge_by_fold(tf_idf, own, weights, folds, _FOLDS, [penalty])
        by_target.append(fits)
        evidence = max(evidence, _evidence(predicted[:, 0], own))
    return np.stack(by_target, axis=2), evidence


def _ridge_by_fold(
    tf_idf: Any,
    y: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    n_folds: int,
    penalties: Sequence[float],
) -> tuple[np.ndarray, np.ndarray]:
    """Weights for each penalty and fold; and cells × penalties, as predicted without their fold."""
    in_training = weights[:, np.newaxis] * (folds[:, np.newaxis] != np.arange(n_folds))
    fits = sparse_ridge(
        tf_idf,
        y[:, np.newaxis],
        np.tile(in_training, len(penalties)),
        np.repeat(penalties, n_folds),
        tolerance=0.03,
    )
    return fits, (tf_idf @ fits).reshape(len(y), -1, n_folds)[range(len(y)), :, folds]


def _evidence(x: np.ndarray, y: np.ndarray) -> float:
    """Their covariance, in standard errors."""
    products = (x - x.mean()) * (y - y.mean())
    return float(products.sum() / (np.linalg.norm(products) or 1))


def _trend_evidence(x: np.ndarray, y: np.ndarray) -> float:
    ranks = np.unique(x[is_present := ~np.isnan(x)], return_inverse=True)[1]
    return max(abs(_evidence(ranks, own[is_present])) for own in y.T)


def _topics(tf_idf: Any, n_topics: int) -> np.ndarray:
    """The leading right singular vectors, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((tf_idf.shape[1], n_topics), np.float32)
    for _ in range(3 if n_topics else 0):
        basis = tf_idf.T @ np.linalg.qr(tf_idf @ basis)[0]
    return np.linalg.svd(basis, full_matrices=False)[0]


def _common_amounts(words: Sequence[list[str]]) -> tuple[Amount, ...]:
    """The numbers that many cells have: the first two, and those with a unit, as in 8 GB."""
    sample = words[:: 1 + len(words) // 1000]
    places: dict[Amount, list[tuple[int, str]]] = {}
    for cell, own in enumerate(sample):
        for amount, number in amounts_in(own):
            places.setdefault(amount, []).append((cell, number))
    different = {
        tuple(found): (unit, k)  # a unit's name replaces that of the same numbers without it
        for (unit, k), found in sorted(places.items())
        if (unit or k < 2)
        and len(found) >= _LEAST_AMOUNT_SHARE * len(sample)
        and len({number for _, number in found}) > 1
    }
    commonest = sorted(different, key=len)[::-1][:_MOST_AMOUNTS]
    return tuple(sorted(different[found] for found in commonest))
