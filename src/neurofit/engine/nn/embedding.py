"""The embedding stage, forward and backward: gains for direct columns, and lookups.

An ordered column's vectors are learned as increments from one knot to the next, so that what
is learned at one value carries over to its neighbours.
"""

from typing import Any

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, routine, view
from neurofit.engine.jit.matmul import matrix
from neurofit.engine.jit.simd import Vector, load_short, store

from .layout import EMBEDDING_WIDTH, Net, bias_views, embedding_views, weight_views


@view
def _table(flat: np.ndarray, lookup: Any) -> np.ndarray:
    return matrix(flat, lookup.start, lookup.slots, EMBEDDING_WIDTH)


@view
def _unfolded(net: Net, tables: np.ndarray, lookup: Any) -> np.ndarray:
    return matrix(tables, lookup.start - net.gains, lookup.slots, EMBEDDING_WIDTH)


@inline
def has_embedding(net: Net) -> bool:
    return net.gains < len(net.parameters)


@inline
def _row(table: np.ndarray, slot: int) -> Vector:
    return load_short(table[slot], 0)


@inline
def _n_direct(net: Net) -> int:
    return net.layers[0].inputs - EMBEDDING_WIDTH * len(net.lookups)


@inline
def _locate(position: Any, slots: int) -> tuple[Any, Any, Any]:
    """The slots on both sides of a position, and how far it is from the first to the second.

    They are unsigned, so that Numba skips its test for a negative index.
    """
    slot = np.int32(min(position if position > 0 else np.float32(0), np.float32(slots - 2)))
    return np.uint32(slot), np.uint32(slot + 1), position - np.float32(slot)


@kernel
def unfold_tables(net: Net, tables: np.ndarray) -> None:
    """Turn the learned increments into the vector at each knot, zero at the middle knot."""
    for lookup in net.lookups:
        learned = _table(net.parameters, lookup)
        table = _unfolded(net, tables, lookup)
        if lookup.ordered:
            middle = lookup.slots // 2
            for slot in range(middle + 1, lookup.slots):
                store(table[slot], 0, _row(table, slot - 1) + _row(learned, slot))
            for slot in range(middle - 1, -1, -1):
                store(table[slot], 0, _row(table, slot + 1) + _row(learned, slot))
        else:
            for slot in range(lookup.slots):
                store(table[slot], 0, _row(learned, slot))


@routine
def fold_gradient(net: Net, gradient: np.ndarray) -> None:
    """Turn the gradient at each knot into the gradient of the increments."""
    for lookup in net.lookups:
        if lookup.ordered:
            table, middle = _table(gradient, lookup), lookup.slots // 2
            for slot in range(lookup.slots - 2, middle, -1):
                store(table[slot], 0, _row(table, slot) + _row(table, slot + 1))
            for slot in range(1, middle):
                store(table[slot], 0, _row(table, slot) + _row(table, slot - 1))
            store(table[middle], 0, 0 * _row(table, middle))


@routine
def embed(net: Net, tables: np.ndarray, X: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    n_direct, gains = _n_direct(net), net.parameters[net.gains :]
    for r in range(len(rows)):
        row, inputs = X[rows[r]], out[r]
        for j in range(n_direct):
            inputs[j] = gains[j] * row[j]
    for i in range(len(net.lookups)):
        lookup = net.lookups[i]
        table = _unfolded(net, tables, lookup)
        column = np.uint64(lookup.column)
        first = n_direct + i * EMBEDDING_WIDTH
        for r in range(len(rows)):
            below, above, fraction = _locate(X[np.uint64(rows[r]), column], len(table))
            step = _row(table, above) - _row(table, below)
            store(out[r], first, _row(table, below) + fraction * step)


@routine
def embed_backward(
    net: Net, X: np.ndarray, rows: np.ndarray, deltas: np.ndarray, gradient: np.ndarray
) -> None:
    n_direct, gains = _n_direct(net), gradient[net.gains :]
    for r in range(len(rows)):
        row, delta = X[rows[r]], deltas[r]
        for j in range(n_direct):
            gains[j] += delta[j] * row[j]
    for i in range(len(net.lookups)):
        lookup = net.lookups[i]
        table = _table(gradient, lookup)
        column = np.uint64(lookup.column)
        first = n_direct + i * EMBEDDING_WIDTH
        for r in range(len(rows)):
            below, above, fraction = _locate(X[np.uint64(rows[r]), column], len(table))
            delta = load_short(deltas[r], first)
            store(table[below], 0, _row(table, below) + delta - fraction * delta)
            store(table[above], 0, _row(table, above) + fraction * delta)


def knot_vectors(net: Net) -> list[np.ndarray]:
    """Each lookup's table, with the vector at each knot in place of the increments."""
    unfolded = np.zeros_like(net.parameters)
    unfold_tables(net, unfolded[net.gains :])
    return embedding_views(net, unfolded)[1:]


def smooth_table(net: Net, lookup: int, smoother: np.ndarray) -> None:
    """Replace an ordered lookup's vectors by `smoother` times them."""
    alone = net._replace(lookups=net.lookups[lookup : lookup + 1])
    learned = embedding_views(alone, net.parameters)[1]
    vectors = smoother @ knot_vectors(alone)[0]
    middle, steps = len(learned) // 2, np.diff(vectors, axis=0)
    learned[:middle], learned[middle + 1 :] = -steps[:middle], steps[middle:]
    # The middle vector is 0 by definition, so the first layer's biases take up its change.
    first = -EMBEDDING_WIDTH * (len(net.lookups) - lookup)
    weights = weight_views(net, net.parameters)[0][:, first:][:, :EMBEDDING_WIDTH]
    bias_views(net, net.parameters)[0] += weights @ vectors[middle]
