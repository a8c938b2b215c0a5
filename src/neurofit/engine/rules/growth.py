"""Growing rules by gradient boosting: each small tree is fitted to what the others still miss.

A node tries a few random thresholds for every input at once, as extremely randomised trees do
(Geurts et al., 2006). That needs no sorting, and its average is smoother than the best splits.
"""

from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.compile import inline, kernel, routine
from neurofit.engine.jit.simd import lanes, load, padded, splat, store
from neurofit.engine.training.epochs import mix

from .rules import Rules

MOST_INPUTS = 2**16  # as a node names its input in 16 bits


class Recipe(NamedTuple):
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
    misses: np.ndarray  # each row's residual times its weight
    rows: np.ndarray  # each node's rows stand together here
    spans: np.ndarray  # for each node: where its rows start and stop, and its depth
    directions: np.ndarray  # by input: 1 if the sum must rise with it, -1 if fall, or else 0
    limits: np.ndarray  # for each node: the lowest and the highest weight of the rules under it
    above: np.ndarray  # thresholds, the misses and the weight above them, and their scores
    gains: np.ndarray  # by input: how far its tests have lowered the squared error
    counter: np.ndarray  # of the random numbers drawn


class Grower:
    """Adds trees for the training `rows` of X, and keeps every row's prediction."""

    def __init__(
        self,
        X: np.ndarray,
        rows: np.ndarray,
        directions: np.ndarray,
        recipe: Recipe,
        seed: int,
    ) -> None:
        self.rows, self.recipe = rows, recipe
        self.predicted = np.zeros(len(X))
        width, most_nodes = padded(X.shape[1], np.float32), 2 ** (recipe.depth + 1)
        self.work = _Work(
            np.pad(X.astype(np.float32, order="C", copy=False), [(0, 0), (0, width - X.shape[1])]),
            X.shape[1],
            np.zeros(len(X), np.float32),
            np.zeros(len(X), np.float32),
            np.zeros(len(rows), np.uint32),
            np.zeros((most_nodes, 3), np.int64),
            directions.astype(float),
            np.full((most_nodes, 2), [-np.inf, np.inf]),
            np.zeros((4, width), np.float32),
            np.zeros(X.shape[1]),
            np.array([seed % 2**31 << 32], np.uint64),
        )
        self.trees: list[Rules] = []

    def add_tree(self, misses: np.ndarray, weights: np.ndarray) -> None:
        """The misses are the loss's slopes, negated, and the weights its curvatures."""
        work = self.work
        work.misses[:], work.weights[:] = misses, weights
        nodes = [np.zeros(len(work.spans), kind) for kind in (np.uint16, np.uint16, np.float32)]
        n_nodes = _grow(work, self.recipe, self.rows, *nodes)
        self.trees.append(Rules(np.zeros(1, np.uint32), *(one[:n_nodes] for one in nodes)))
        self.predicted += self.trees[-1].outputs(work.X)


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
def _best_weight(recipe: Recipe, miss: float, weight: float) -> float:
    return miss / (weight + recipe.penalty)


@inline
def _gain(
    recipe: Recipe, direction: float, miss: float, weight: float, miss_above: float, above: float
) -> float:
    """The fall in the squared error if the rows above and below a threshold get a rule each."""
    if min(above, weight - above) < recipe.fewest_rows - 0.01:
        return 0.0
    if direction:
        below = _best_weight(recipe, miss - miss_above, weight - above)
        if direction * (_best_weight(recipe, miss_above, above) - below) < 0:
            return 0.0
    return (
        miss_above**2 / (above + recipe.penalty)
        + (miss - miss_above) ** 2 / (weight - above + recipe.penalty)
        - miss**2 / (weight + recipe.penalty)
    )


@routine
def _best_test(
    work: _Work, recipe: Recipe, rows: np.ndarray, miss: float, weight: float
) -> tuple[int, Any]:
    """An input and a threshold; the input is -1 if no test helps."""
    X, thresholds, misses_above, weights_above = work.X, work.above[0], work.above[1], work.above[2]
    scores = work.above[3]
    one, other = X[_any_row(work, rows)], X[_any_row(work, rows)]
    for j in range(0, len(thresholds), lanes(thresholds)):
        threshold = 0.5 * (load(one, j) + load(other, j))
        miss_above, above = splat(thresholds, 0), splat(thresholds, 0)
        for row in rows:
            is_above = load(X[row], j) > threshold
            miss_above = miss_above + is_above * work.misses[row]
            above = above + is_above * work.weights[row]
        store(thresholds, j, threshold)
        store(misses_above, j, miss_above)
        store(weights_above, j, above)
        miss_below, below = miss - miss_above, weight - above
        of_above = miss_above * miss_above / (above + recipe.penalty)
        store(scores, j, of_above + miss_below * miss_below / (below + recipe.penalty))
    best, best_gain, unsplit = -1, 0.0, miss**2 / (weight + recipe.penalty)
    for j in range(work.n_inputs):
        if scores[j] < unsplit + best_gain:  # as most are, which spares them the exact gain
            continue
        gain = _gain(recipe, work.directions[j], miss, weight, misses_above[j], weights_above[j])
        if gain > best_gain and _uniform(work) < recipe.input_share:
            best, best_gain = j, gain
    best_threshold = thresholds[best]
    if best < 0:
        return best, best_threshold

    for k in range(lanes(thresholds)):  # then a vector of further thresholds for that input
        thresholds[k] = X[_any_row(work, rows), best]
    threshold = load(thresholds, 0)
    miss_above, above = splat(thresholds, 0), splat(thresholds, 0)
    for row in rows:
        is_above = splat(thresholds, X[row, best]) > threshold
        miss_above = miss_above + is_above * work.misses[row]
        above = above + is_above * work.weights[row]
    store(misses_above, 0, miss_above)
    store(weights_above, 0, above)
    for k in range(lanes(thresholds)):
        gain = _gain(recipe, work.directions[best], miss, weight, misses_above[k], weights_above[k])
        if gain > best_gain:
            best_threshold, best_gain = thresholds[k], gain
    work.gains[best] += best_gain
    return best, best_threshold


@routine
def _divide(X: np.ndarray, rows: np.ndarray, tested: int, threshold: Any) -> tuple[int, Any]:
    """Move the rows up to the threshold to the front. Returns their number, and the middle of the
    gap to the others, where rounding cannot change which side a value is on."""
    n_below, low, high = 0, np.float32(-np.inf), np.float32(np.inf)
    for at in range(len(rows)):
        row = rows[at]
        x = X[row, tested]
        is_below = x <= threshold
        rows[at], rows[n_below] = rows[n_below], row
        n_below += is_below
        low, high = max(low, x if is_below else low), min(high, high if is_below else x)
    return n_below, (low + high) / 2


@inline
def _totals(work: _Work, rows: np.ndarray) -> tuple[float, float]:
    miss, weight = 0.0, 0.0
    for row in rows:
        miss, weight = miss + work.misses[row], weight + work.weights[row]
    return miss, weight


@inline
def _limited_weight(work: _Work, recipe: Recipe, node: int, miss: float, weight: float) -> float:
    return min(max(_best_weight(recipe, miss, weight), work.limits[node, 0]), work.limits[node, 1])


@routine
def _order_children(work: _Work, recipe: Recipe, node: int, child: int, direction: float) -> None:
    """One weight parts all the rules below a threshold from all those above it."""
    middle = 0.0
    for own in (child, child + 1):
        miss, weight = _totals(work, work.rows[work.spans[own, 0] : work.spans[own, 1]])
        middle += _limited_weight(work, recipe, node, miss, weight) / 2
    lower, higher = (child, child + 1) if direction > 0 else (child + 1, child)
    work.limits[lower, 1] = work.limits[higher, 0] = middle


@kernel
def _grow(
    work: _Work,
    recipe: Recipe,
    training: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
) -> int:
    """Fill in one tree, and return its number of nodes."""
    spans, limits, n_rows = work.spans, work.limits, 0
    for row in training:
        work.rows[n_rows] = row
        n_rows += _uniform(work) < recipe.row_share
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, n_rows, 0
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        rows = work.rows[start:stop]
        miss, weight = _totals(work, rows)
        values[node] = recipe.rate * _limited_weight(work, recipe, node, miss, weight)
        if depth < recipe.depth and len(rows) >= 2 * recipe.fewest_rows:
            tested, threshold = _best_test(work, recipe, rows, miss, weight)
            n_below, middle = _divide(work.X, rows, max(tested, 0), threshold)
            if tested >= 0 and 0 < n_below < len(rows):
                inputs[node], steps[node], values[node] = tested, n_nodes - node, middle
                for edges in ((start, start + n_below), (start + n_below, stop)):
                    spans[n_nodes, 0], spans[n_nodes, 1] = edges
                    spans[n_nodes, 2] = depth + 1
                    limits[n_nodes, 0], limits[n_nodes, 1] = limits[node, 0], limits[node, 1]
                    n_nodes += 1
                if work.directions[tested] != 0:
                    _order_children(work, recipe, node, n_nodes - 2, work.directions[tested])
        node += 1
    return n_nodes
