"""Growing rules by gradient boosting: each small tree is fitted to what the others still residual.

A node tries a few random thresholds for every input at once, as extremely randomised trees do
(Geurts et al., 2006). That needs no sorting, and its average is smoother than the best splits.
"""

from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, routine
from neurofit.engine.jit.simd import (
    lanes,
    load,
    nonzero_lanes,
    padded,
    splat,
    store,
    trailing_zeros,
)
from neurofit.engine.training.epochs import mix

from .rules import WALKS_AT_ONCE, Rules, add_outputs

MOST_INPUTS = 2**16  # as a node names its input in 16 bits
_ONE_ROOT = np.zeros(1, np.uint32)


class TreeConfig(NamedTuple):
    depth: int
    rate: float
    penalty: float  # as if each rule had this many more rows, with nothing to learn
    row_share: float  # that each tree learns from
    input_share: float  # that each node may test
    fewest_rows: int


class _Work(NamedTuple):
    X: np.ndarray  # with rows padded to whole vectors
    n_inputs: int
    weights: np.ndarray
    residuals: np.ndarray  # each row's residual times its weight
    predicted: np.ndarray
    rows: np.ndarray  # each node's rows stand together here
    walks: np.ndarray  # for `add_outputs`
    spans: np.ndarray  # for each node: where its rows start and stop, and its depth
    directions: np.ndarray  # by input: 1 if the sum must rise with it, -1 if fall, or else 0
    limits: np.ndarray  # for each node: the lowest and the highest weight of the rules under it
    above: np.ndarray  # thresholds, and the residuals and the weight above them
    gains: np.ndarray  # by input: how far its tests have lowered the squared error
    counter: np.ndarray  # of the random numbers drawn


class Grower:
    """Adds trees for the first `n_training` rows of X, and keeps every row's prediction."""

    def __init__(
        self,
        X: np.ndarray,
        n_training: int,
        directions: np.ndarray,
        config: TreeConfig,
        seed: int,
    ) -> None:
        self.n_training, self.config = n_training, config
        self.predicted = np.zeros(len(X))
        width = padded(X.shape[1], np.float32)
        most_nodes = 2 ** (config.depth + 1)
        self.work = _Work(
            np.pad(X.astype(np.float32, order="C", copy=False), [(0, 0), (0, width - X.shape[1])]),
            X.shape[1],
            np.zeros(len(X), np.float32),
            np.zeros(len(X), np.float32),
            self.predicted,
            np.zeros(len(X), np.uint32),
            np.zeros(WALKS_AT_ONCE, np.uint32),
            np.zeros((most_nodes, 3), np.int64),
            directions.astype(float),
            np.full((most_nodes, 2), [-np.inf, np.inf]),
            np.zeros((3, width), np.float32),
            np.zeros(X.shape[1]),
            np.array([seed % 2**31 << 32], np.uint64),
        )
        self.trees: list[Rules] = []

    def add_tree(self, residuals: np.ndarray, weights: np.ndarray) -> None:
        """The residuals are the loss's slopes, negated, and the weights its curvatures."""
        work = self.work
        work.residuals[:], work.weights[:] = residuals, weights
        nodes = [np.zeros(len(work.spans), kind) for kind in (np.uint16, np.uint16, np.float32)]
        n_nodes = _grow(work, self.config, self.n_training, _ONE_ROOT, *nodes)
        self.trees.append(Rules(_ONE_ROOT, *(one[:n_nodes] for one in nodes)))


def joined(parts: list[Rules]) -> Rules:
    starts = np.cumsum([0, *(len(one.values) for one in parts)]).astype(np.uint32)
    return Rules(
        np.concatenate([one.roots + start for one, start in zip(parts, starts, strict=False)]),
        np.concatenate([one.inputs for one in parts]),
        np.concatenate([one.steps for one in parts]),
        np.concatenate([one.values for one in parts]),
    )


@inline
def _uniform(work: _Work) -> float:
    work.counter[0] += np.uint64(1)
    return np.int64(mix(work.counter[0]) >> np.uint64(11)) / 2.0**53


@inline
def _any_row(work: _Work, rows: np.ndarray) -> Any:
    return rows[int(_uniform(work) * len(rows))]


@inline
def _best_weight(config: TreeConfig, residual: float, weight: float) -> float:
    return residual / (weight + config.penalty)


@inline
def _gain(
    config: TreeConfig,
    direction: float,
    residual: float,
    weight: float,
    residual_above: float,
    above: float,
) -> float:
    """The fall in the squared error if the rows above and below a threshold get a rule each."""
    if min(above, weight - above) < config.fewest_rows - 0.01:
        return 0.0
    if direction:
        below = _best_weight(config, residual - residual_above, weight - above)
        if direction * (_best_weight(config, residual_above, above) - below) < 0:
            return 0.0
    return (
        residual_above**2 / (above + config.penalty)
        + (residual - residual_above) ** 2 / (weight - above + config.penalty)
        - residual**2 / (weight + config.penalty)
    )


@routine
def _best_split(
    work: _Work, config: TreeConfig, rows: np.ndarray, residual: float, weight: float
) -> tuple[int, Any]:
    """An input and a threshold; the input is -1 if no test helps."""
    X, thresholds, residuals_above, weights_above = (
        work.X,
        work.above[0],
        work.above[1],
        work.above[2],
    )
    one, other = X[_any_row(work, rows)], X[_any_row(work, rows)]
    # Of many inputs, those that the node may test are a run of vectors, and the rest go unread.
    n_lines = len(thresholds) // lanes(thresholds)
    n_read = min(n_lines, max(2, int(np.ceil(config.input_share * n_lines))))
    first_line = int(_uniform(work) * n_lines)
    share_of_read = config.input_share * n_lines / n_read
    best = -1
    best_gain = 0.0
    unsplit = residual**2 / (weight + config.penalty)
    for line in range(first_line, first_line + n_read):
        first = line % n_lines * lanes(thresholds)
        threshold = 0.5 * (load(one, first) + load(other, first))
        residual_above, above = splat(thresholds, 0), splat(thresholds, 0)
        for row in rows:
            is_above = load(X[row], first) > threshold
            residual_above = residual_above + is_above * work.residuals[row]
            above = above + is_above * work.weights[row]
        store(thresholds, first, threshold)
        store(residuals_above, first, residual_above)
        store(weights_above, first, above)
        residual_below, below = residual - residual_above, weight - above
        of_above = residual_above * residual_above / (above + config.penalty)
        scores = of_above + residual_below * residual_below / (below + config.penalty)
        # Most inputs cannot beat the best so far, which spares them the exact gain.
        promising = nonzero_lanes(scores >= unsplit + best_gain)
        while promising:
            j = first + trailing_zeros(promising)
            promising &= promising - 1
            if j < work.n_inputs:
                direction = work.directions[j]
                gain = _gain(
                    config, direction, residual, weight, residuals_above[j], weights_above[j]
                )
                if gain > best_gain and _uniform(work) < share_of_read:
                    best, best_gain = j, gain
    best_threshold = thresholds[best]
    if best < 0:
        return best, best_threshold

    for k in range(lanes(thresholds)):  # then a vector of further thresholds for that input
        thresholds[k] = X[_any_row(work, rows), best]
    threshold = load(thresholds, 0)
    residual_above, above = splat(thresholds, 0), splat(thresholds, 0)
    for row in rows:
        is_above = splat(thresholds, X[row, best]) > threshold
        residual_above = residual_above + is_above * work.residuals[row]
        above = above + is_above * work.weights[row]
    store(residuals_above, 0, residual_above)
    store(weights_above, 0, above)
    for k in range(lanes(thresholds)):
        gain = _gain(
            config, work.directions[best], residual, weight, residuals_above[k], weights_above[k]
        )
        if gain > best_gain:
            best_threshold, best_gain = thresholds[k], gain
    work.gains[best] += best_gain
    return best, best_threshold


@routine
def _partition(column: np.ndarray, rows: np.ndarray, threshold: Any) -> tuple[int, Any]:
    """Move the rows up to the threshold to the front. Returns their number, and the middle of the
    gap to the others, where rounding cannot change which side a value is on."""
    n_below, low, high = 0, np.float32(-np.inf), np.float32(np.inf)
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[n_below] = rows[n_below], row
        n_below += column[row] <= threshold
    for row in rows[:n_below]:
        low = max(low, column[row])
    for row in rows[n_below:]:
        high = min(high, column[row])
    middle = (low + high) / np.float32(2)
    return n_below, middle if middle < high else low  # neighbouring floats have no middle


@inline
def _totals(work: _Work, rows: np.ndarray) -> tuple[float, float]:
    residual, weight = 0.0, 0.0
    for row in rows:
        residual, weight = residual + work.residuals[row], weight + work.weights[row]
    return residual, weight


@inline
def _limited_weight(
    work: _Work, config: TreeConfig, node: int, residual: float, weight: float
) -> float:
    return min(
        max(_best_weight(config, residual, weight), work.limits[node, 0]), work.limits[node, 1]
    )


@routine
def _order_children(
    work: _Work, config: TreeConfig, node: int, child: int, direction: float
) -> None:
    """One weight parts all the rules below a threshold from all those above it."""
    middle = 0.0
    for own in (child, child + 1):
        residual, weight = _totals(work, work.rows[work.spans[own, 0] : work.spans[own, 1]])
        middle += _limited_weight(work, config, node, residual, weight) / 2
    lower, higher = (child, child + 1) if direction > 0 else (child + 1, child)
    work.limits[lower, 1] = work.limits[higher, 0] = middle


@kernel
def _grow(
    work: _Work,
    config: TreeConfig,
    n_training: int,
    root: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
) -> int:
    """Fill in one tree, add it to the predictions, and return its number of nodes."""
    spans, limits, n_rows = work.spans, work.limits, 0
    for row in range(len(work.rows)):  # sampled rows fill from the front, the others from the back
        work.rows[n_rows] = work.rows[len(work.rows) - 1 - (row - n_rows)] = row
        n_rows += (row < n_training) & (_uniform(work) < config.row_share)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, n_rows, 0
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        rows = work.rows[start:stop]
        residual, weight = _totals(work, rows)
        values[node] = config.rate * _limited_weight(work, config, node, residual, weight)
        if depth < config.depth and len(rows) >= 2 * config.fewest_rows:
            tested, threshold = _best_split(work, config, rows, residual, weight)
            n_below, middle = _partition(work.X[:, max(tested, 0)], rows, threshold)
            if tested >= 0 and 0 < n_below < len(rows):
                inputs[node], steps[node], values[node] = tested, n_nodes - node, middle
                for edges in ((start, start + n_below), (start + n_below, stop)):
                    spans[n_nodes, 0], spans[n_nodes, 1] = edges
                    spans[n_nodes, 2] = depth + 1
                    limits[n_nodes, 0], limits[n_nodes, 1] = limits[node, 0], limits[node, 1]
                    n_nodes += 1
                if work.directions[tested] != 0:
                    _order_children(work, config, node, n_nodes - 2, work.directions[tested])
        if not steps[node]:
            for row in rows:
                work.predicted[row] += values[node]
        node += 1
    add_outputs(root, inputs, steps, values, work.X, work.rows[n_rows:], work.walks, work.predicted)
    return n_nodes
