"""From cells of text to hashed n-grams: words, pairs of words, and parts of words."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurofit.engine.jit.compile import inline, kernel
from neurofit.engine.jit.search import last_up_to

# Letters, a number or an emoji. So 8GB is two words, as 8 GB is.
_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*|[\u2600-\u27bf\U0001f300-\U0001faff]")
_MOST_CHARACTERS = 5000  # of a cell
_SPACE, _END = ord(" "), ord("\n")
_KEYS_PER_CHARACTER = 3


def words_of(cell: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", cell[:_MOST_CHARACTERS]).casefold())


def ngram_keys(words: Sequence[list[str]], with_parts: bool) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of all the cells' n-grams, and where each cell's start and end."""
    text = "".join(f" {' '.join(own)} \n" for own in words)
    characters = np.frombuffer(bytearray(text, "utf-32-le"), np.uint32)
    keys = np.empty(_KEYS_PER_CHARACTER * len(characters), np.uint32)
    edges = np.zeros(len(words) + 1, np.int64)
    _hash_ngrams(characters, with_parts, keys, edges)
    return keys[: edges[-1]], edges


@inline
def _hash(characters: np.ndarray, start: int, stop: int) -> Any:
    """FNV-1a. Model files hold these hashes, so this can never change."""
    bits = np.uint64(0xCBF29CE484222325)
    for at in range(start, stop):
        bits = (bits ^ np.uint64(characters[at])) * np.uint64(0x100000001B3)
    return np.uint32(bits ^ (bits >> np.uint64(32)))


@kernel
def _hash_ngrams(
    characters: np.ndarray, with_parts: bool, keys: np.ndarray, edges: np.ndarray
) -> None:
    """A cell is its words with a space on both sides of each, and then a line break."""
    n_keys, cell, first, word_start, pair_start = 0, 0, 0, 0, -1
    for at in range(len(characters)):
        if characters[at] == _END:
            cell += 1
            edges[cell] = n_keys
            first = at + 1
            word_start = at + 1
            pair_start = -1
            continue
        if with_parts:
            for length in range(3, 5):
                if at + 1 - length >= first:
                    keys[n_keys] = _hash(characters, at + 1 - length, at + 1)
                    n_keys += 1
        if characters[at] == _SPACE and at > word_start + 1:
            keys[n_keys] = _hash(characters, word_start, at + 1)
            n_keys += 1
            if pair_start >= 0:
                keys[n_keys] = _hash(characters, pair_start, at + 1)
                n_keys += 1
            pair_start, word_start = word_start, at


def look_up(keys: np.ndarray, edges: np.ndarray, known: np.ndarray, rarity: np.ndarray) -> Any:
    """A sparse matrix of cells × `known` keys: tf-idf, with each n-gram counted once in a cell."""
    from scipy.sparse import csr_array  # slow to import

    places, weights = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32)
    own_edges = np.zeros(len(edges), np.int32)
    _look_up(keys, edges, known, rarity, np.full(len(known), -1), places, weights, own_edges)
    found = slice(own_edges[-1])
    return csr_array((weights[found], places[found], own_edges), (len(edges) - 1, len(known)))


@kernel
def _look_up(
    keys: np.ndarray,
    edges: np.ndarray,
    known: np.ndarray,
    rarity: np.ndarray,
    last_cell: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    own_edges: np.ndarray,
) -> None:
    for at in range(len(keys)):  # first, so that no search waits on the branch below
        places[at] = last_up_to(known, keys[at])
    n_found = 0
    for cell in range(len(edges) - 1):
        squares = 0.0
        for at in range(edges[cell], edges[cell + 1]):
            place = places[at]
            if known[place] == keys[at] and last_cell[place] != cell:
                last_cell[place], places[n_found], weights[n_found] = cell, place, rarity[place]
                squares += rarity[place] ** 2
                n_found += 1
        for at in range(own_edges[cell], n_found):
            weights[at] /= np.sqrt(squares)
        own_edges[cell + 1] = n_found
