"""A weighted sum of rules such as "size > 80 and age ≤ 3".

A rule is a step neuron over step neurons. Steps have no gradient, so rules are grown instead
(see `growth.py`). Those that share their first tests are stored as one tree, which a row goes
down in a few comparisons.
"""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.jit.compile import kernel

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Rules:
    """A row goes `steps` nodes on to a node's child, or one further if its input exceeds the
    threshold in `values`. A rule ends at a node with no steps, and `values` there is its weight."""

    roots: np.ndarray
    inputs: np.ndarray
    steps: np.ndarray
    values: np.ndarray

    def outputs(self, X: np.ndarray) -> np.ndarray:
        out, nodes = np.zeros(len(X)), np.empty(_ROWS_AT_ONCE, np.uint32)
        _add_outputs(self.roots, self.inputs, self.steps, self.values, X, nodes, out)
        return out


@kernel
def _add_outputs(
    roots: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    X: np.ndarray,
    nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Several rows take each step together, so that the processor need not wait on any one."""
    for start in range(0, len(X), len(nodes)):
        rows, sums = X[start : start + len(nodes)], out[start:]
        for root in roots:
            for r in range(len(rows)):
                nodes[r] = root
            has_moved = True
            while has_moved:
                has_moved = False
                for r in range(len(rows)):
                    node = nodes[r]
                    is_test = steps[node] > 0
                    is_above = is_test & (rows[r, inputs[node]] > values[node])
                    nodes[r] = node + steps[node] + is_above
                    has_moved |= is_test
            for r in range(len(rows)):
                sums[r] += values[nodes[r]]
