"""Which words raise and lower the predictions."""

from collections import Counter
from dataclasses import replace

import numpy as np

from neurofit.tables.column import text_code
from neurofit.tables.encoding.ngrams import words_of

from .evidence import Evidence

_MOST_WORDS, _ROWS_PER_WORD, _FEWEST_ROWS, _WORDS_SHOWN = 300, 12, 3, 12
_LEAST_EFFECT = 0.1  # as a share of the greatest


def word_effects(evidence: Evidence, place: int) -> tuple[np.ndarray, np.ndarray]:
    """The common words that matter most in a column, and for each how much higher the rows that
    have it are predicted with it than without it."""
    table = evidence.data.table
    cells = list(map(words_of, table.cells(place, table.values[:, place])))
    rows_with: dict[str, list[int]] = {}
    for row, words in enumerate(cells):
        for word in dict.fromkeys(filter(str.isalpha, words)):
            rows_with.setdefault(word, []).append(row)
    counts = Counter({word: len(rows) for word, rows in rows_with.items()})
    common = [word for word, n in counts.most_common(_MOST_WORDS) if n >= _FEWEST_ROWS]
    if not common:
        return np.zeros(0, str), np.zeros(0)
    trials = [(k, row) for k, word in enumerate(common) for row in rows_with[word][:_ROWS_PER_WORD]]
    of_trial, rows = np.transpose(trials)

    def predicted(texts: list[str]) -> np.ndarray:
        """As new cells, so that only their words count, and not which label they were."""
        own, codes = table.take(rows), list(map(text_code, texts))
        own.values[:, place] = codes
        own = replace(own, texts={**table.texts, **dict(zip(codes, texts, strict=True))})
        return evidence.model.predict(own)[:, evidence.target]

    whole = predicted([" ".join(cells[row]) for row in rows])
    without = predicted([" ".join(w for w in cells[row] if w != common[k]) for k, row in trials])
    n_trials, rises = np.bincount(of_trial), whole - without
    effects = np.bincount(of_trial, rises) / n_trials
    deviation = np.sqrt(np.bincount(of_trial, (rises - effects[of_trial]) ** 2) / (n_trials - 1))
    sure = np.abs(effects) - deviation / np.sqrt(n_trials)
    shown = np.argsort(-sure)[:_WORDS_SHOWN]
    shown = shown[sure[shown] > _LEAST_EFFECT * max(sure.max(), 0)]
    return np.array(common)[shown], effects[shown]
