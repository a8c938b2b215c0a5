"""What a column of text says, as a few numbers that a neuron can read.

Each n-gram has a short vector, and a cell gets the tf-idf weighted sum of its n-grams' vectors:

    scores   what the words say of each target; a linear neuron on the n-grams, with a penalty
    topics   the directions in which the cells differ most (latent semantic analysis)

A score that had learned from a row's own target would look far better than it is. So there are
several sets of weights, and a cell always gets the set that was fitted without it.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from neurofit.tables.column import UNSEEN, Column
from neurofit.tables.table import Table

from .ngrams import look_up, ngram_keys, words_of

# The words after a number, or "" for any; and which such number it is.
type Amount = tuple[str, int]


@dataclass(frozen=True)
class Words:
    source: int
    with_parts: bool  # whether parts of words count too
    keys: np.ndarray  # hashes of the n-grams that several cells had, ascending
    rarity: np.ndarray  # the inverse document frequency of each
    scores: np.ndarray  # n-grams × folds × targets
    topics: np.ndarray  # n-grams × topics
    amounts: tuple[Amount, ...]
    limits: np.ndarray  # the lowest and the highest of each; a larger number is likelier a code

    @property
    def n_scores(self) -> int:
        return self.scores.shape[2]

    def columns(self, text: Column) -> list[Column]:
        def numbered(name: str, number: int) -> str:
            return f"{name} {number + 1}" if number else name

        names = [numbered("words", k) for k in range(self.n_scores)]
        names += [
            numbered(f"number in {unit}" if unit else "number", k) for unit, k in self.amounts
        ]
        names += [f"topic {k + 1}" for k in range(self.topics.shape[1])]
        return [Column(f"{text.name}: {name}") for name in names]

    def values(self, table: Table, codes: np.ndarray) -> np.ndarray:
        """Rows × `columns`. Each different cell is read once. UNSEEN is text that is not known."""
        if len(codes) == 1 and (remembered := self._of_labels.get(codes[0])) is not None:
            return remembered
        distinct, of_row = np.unique(codes, return_inverse=True)
        values = self.of_words(list(map(words_of, table.cells(self.source, distinct))))
        values[distinct == UNSEEN] = np.nan
        if len(codes) == 1 and codes[0] >= 0:
            self._of_labels[codes[0]] = values
        return values[of_row]

    @cached_property
    def _of_labels(self) -> dict[float, np.ndarray]:
        """The known labels that have come in single rows, as they do behind a web endpoint."""
        return {}

    def are_all_new(self, table: Table, codes: np.ndarray) -> np.ndarray:
        """For each row, whether no whole word of its cell is known."""
        distinct, of_row = np.unique(codes, return_inverse=True)
        words = list(map(words_of, table.cells(self.source, distinct)))
        tf_idf = look_up(*ngram_keys(words, with_parts=False), self.keys, self.rarity)
        return (np.diff(tf_idf.indptr) == 0)[of_row]

    def of_words(self, words: Sequence[list[str]]) -> np.ndarray:
        tf_idf = look_up(*ngram_keys(words, self.with_parts), self.keys, self.rarity)
        by_fold = (tf_idf @ self.scores.reshape(len(self.keys), -1)).reshape(
            len(words), *self.scores.shape[1:]
        )
        scores = by_fold[range(len(words)), folds_of(words, self.scores.shape[1])]
        amounts = amount_values(words, self.amounts).clip(*self.limits)
        return np.hstack([scores, amounts, tf_idf @ self.topics])


def folds_of(words: Sequence[list[str]], n_folds: int) -> np.ndarray:
    return np.array([zlib.crc32(" ".join(own).encode()) % n_folds for own in words], int)


def amounts_in(words: list[str]) -> Iterator[tuple[Amount, str]]:
    seen: dict[str, int] = {}
    for place, word in enumerate(words):
        if word[0].isdecimal():
            after = list(takewhile(str.isalpha, words[place + 1 : place + 3]))
            for unit in (" ".join(after[:n_words]) for n_words in range(len(after) + 1)):
                seen[unit] = seen.get(unit, -1) + 1
                yield (unit, seen[unit]), word


def amount_values(words: Sequence[list[str]], amounts: tuple[Amount, ...]) -> np.ndarray:
    values = np.full((len(words), len(amounts)), np.nan)
    place_of = {amount: place for place, amount in enumerate(amounts)}
    for cell, own in enumerate(words if amounts else ()):
        for amount, number in amounts_in(own):
            if amount in place_of:
                values[cell, place_of[amount]] = _as_number(number)
    return values


def _as_number(digits: str) -> float:
    """1,200 has a thousands mark, and 1,6 a decimal comma."""
    whole, *others = re.sub(r",(?=\d{3}(?!\d))", "", digits).replace(",", ".").split(".")
    return min(float(f"{whole}.{others[0] if others else 0}"), 1e15)
