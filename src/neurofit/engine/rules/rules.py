"""A weighted sum of rules such as "size > 80 and age ≤ 3".

A rule is a step neuron over step neurons. Steps have no gradient, so rules are grown instead
(see `growth.py`). Those that share their first tests are stored as one tree, which a row goes
down in a few comparisons.
"""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.jit.compile import inline, kernel

WALKS_AT_ONCE = 64


@dataclass(frozen=True)
class Rules:
    """A row goes `steps` nodes on to a node's child, or one further if its input exceeds the
    threshold in `values`. A rule ends at a node with no steps, and `values` there is its weight."""

    roots: np.ndarray
    inputs: np.ndarray
    steps: np.ndarray
    values: np.ndarray

    def outputs(self, X: np.ndarray) -> np.ndarray:
        out = np.zeros(len(X))
        nodes = np.empty(WALKS_AT_ONCE, np.uint32)
        rows = np.arange(len(X), dtype=np.uint32)
        add_outputs(self.roots, self.inputs, self.steps, self.values, X, rows, nodes, out)
        return out


@kernel
def add_outputs(
    roots: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Many walks down the trees take each step together, so that the processor need not wait on
    any one: many rows down one tree, or a lone row down many."""
    if len(rows) == 1:
        for start in range(0, len(roots), len(nodes)):
            trees = roots[start : start + len(nodes)]
            for walk in range(len(trees)):
                nodes[walk] = trees[walk]
            _walk_down(inputs, steps, values, X, rows, 0, nodes[: len(trees)])
            for walk in range(len(trees)):
                out[rows[0]] += values[nodes[walk]]
        return
    for start in range(0, len(rows), len(nodes)):
        block = rows[start : start + len(nodes)]
        for root in roots:
            for walk in range(len(block)):
                nodes[walk] = root
            _walk_down(inputs, steps, values, X, block, 1, nodes[: len(block)])
            for walk in range(len(block)):
                out[block[walk]] += values[nodes[walk]]


@inline
def _walk_down(
    inputs: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    rows_per_walk: int,
    nodes: np.ndarray,
) -> None:
    has_moved = True
    while has_moved:
        has_moved = False
        for walk in range(len(nodes)):
            node = nodes[walk]
            is_test = steps[node] > 0
            is_above = is_test & (X[rows[walk * rows_per_walk], inputs[node]] > values[node])
            nodes[walk] = node + steps[node] + is_above
            has_moved |= is_test
