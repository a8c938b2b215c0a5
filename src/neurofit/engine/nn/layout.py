"""Where a network's numbers sit in the flat buffers that kernels work on.

All parameters share one vector: the layers' weights, their biases, then the embedding's gains
and tables. Rows are padded with zeros to whole vectors; a padded entry gets no gradient, so it
stays zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.simd import SHORT_LANES, aligned_zeros, padded

CHUNK_ROWS = 64  # rows that pass through the network together, few enough to stay in cache
EMBEDDING_WIDTH = SHORT_LANES


def record_type(whole: str, real: str = "") -> np.dtype:
    """A record of named integers and floats, which a kernel reads as attributes."""
    fields = [(name, np.int64) for name in whole.split()]
    return np.dtype(fields + [(name, np.float64) for name in real.split()])


# `weights`, `biases` and `weights_t` are offsets into their vectors. `source` and `cells` are the
# workspace columns at which the layer's inputs and outputs start.
LAYER = record_type(
    "inputs neurons activation input_width width weights biases weights_t source cells"
)
LOOKUP = record_type("column start slots ordered")


@dataclass(frozen=True)
class Lookup:
    """An input column that holds a position in a table of learned vectors.

    A category's position is its code. An ordered column's position is a knot's number plus the
    fraction of the way to the next knot.
    """

    column: int
    slots: int
    ordered: bool


@dataclass(frozen=True)
class Embedding:
    """A first stage that turns `n_columns` columns into the first layer's inputs.

    The first `n_direct` columns pass through, each times a learned gain; each lookup adds a
    learned vector.
    """

    n_columns: int
    n_direct: int
    lookups: tuple[Lookup, ...]

    @property
    def n_outputs(self) -> int:
        return self.n_direct + EMBEDDING_WIDTH * len(self.lookups)

    def fits(self, n_inputs: int, most_slots: int) -> bool:
        in_range = all(0 <= one.column < self.n_columns and one.slots > 1 for one in self.lookups)
        in_range &= sum(one.slots for one in self.lookups) <= most_slots
        return in_range and 0 <= self.n_direct <= self.n_columns and self.n_outputs == n_inputs


class Net(NamedTuple):
    """A network as kernels see it. With no embedding, `gains` is the end of the parameters."""

    parameters: np.ndarray
    layers: np.ndarray
    lookups: np.ndarray
    gains: int


class Workspace(NamedTuple):
    """One thread's buffers for a chunk of rows."""

    weights_t: np.ndarray  # the hidden layers' weights transposed, for the forward pass
    tables: np.ndarray  # the embedding's tables, unfolded
    sums: np.ndarray  # weighted sums going forward, and the cost's slope in them going back
    outputs: np.ndarray
    slopes: np.ndarray
    zeros: np.ndarray  # a row at least as long as any layer's inputs
    capacity: int


def lay_out(
    sizes: Sequence[int], activations: Sequence[int], embedding: Embedding | None, dtype: Any
) -> Net:
    """A network of zeros. `sizes` starts with the first layer's inputs."""
    layers = np.zeros(len(activations), LAYER)
    layers["inputs"], layers["neurons"] = zip(*pairwise(sizes), strict=True)
    layers["activation"] = activations
    widths = [padded(size, dtype) for size in sizes]
    layers["input_width"] = widths[:-1]
    layers["width"] = [*widths[1:-1], sizes[-1]]  # outputs are few, so they are not padded
    columns = np.cumsum([0, *widths])
    layers["source"], layers["cells"] = columns[:-2], columns[1:-1]
    offsets = np.cumsum([0, *(layers["neurons"] * layers["input_width"]), *widths[1:]])
    layers["weights"], layers["biases"] = offsets[:-1].reshape(2, -1)
    layers["weights_t"] = np.cumsum([0, *(layers["width"] * layers["input_width"])])[:-1]

    embedding = embedding or Embedding(sizes[0], 0, ())
    entries = [padded(EMBEDDING_WIDTH * lookup.slots, dtype) for lookup in embedding.lookups]
    gains = int(offsets[-1])
    starts = np.cumsum([gains + padded(embedding.n_direct, dtype), *entries])
    lookups = [
        (lookup.column, start, lookup.slots, lookup.ordered)
        for lookup, start in zip(embedding.lookups, starts, strict=False)
    ]
    return Net(aligned_zeros(starts[-1], dtype), layers, np.array(lookups, LOOKUP), gains)


def new_workspace(net: Net, rows: int = CHUNK_ROWS, keeps_sums: bool = False) -> Workspace:
    """Unless it `keeps_sums`, the outputs overwrite the sums, so that more stays in the cache."""
    dtype, last = net.parameters.dtype, net.layers[-1]
    capacity = padded(min(rows, CHUNK_ROWS), dtype)
    size = capacity * (int(last["cells"]) + padded(int(last["neurons"]), dtype))
    slopes, *cells = aligned_zeros((2 + keeps_sums) * size, dtype).reshape(-1, size)
    weights_t = aligned_zeros(last["weights_t"], dtype)
    tables = aligned_zeros(len(net.parameters) - net.gains, dtype)
    zeros = aligned_zeros(last["cells"], dtype)[np.newaxis]
    return Workspace(weights_t, tables, cells[0], cells[-1], slopes, zeros, capacity)


def weight_views(net: Net, flat: np.ndarray) -> list[np.ndarray]:
    """Each layer's neurons × inputs matrix within a vector laid out like the parameters."""
    return [
        flat[start : start + neurons * input_width].reshape(neurons, input_width)[:, :inputs]
        for inputs, neurons, _, input_width, _, start, *_ in net.layers.tolist()
    ]


def bias_views(net: Net, flat: np.ndarray) -> list[np.ndarray]:
    return [
        flat[start : start + neurons]
        for start, neurons in net.layers[["biases", "neurons"]].tolist()
    ]


def embedding_views(net: Net, flat: np.ndarray) -> list[np.ndarray]:
    """The gains, then each lookup's table. Empty where there is no embedding."""
    if net.gains == len(flat):
        return []
    n_direct = net.layers[0]["inputs"] - EMBEDDING_WIDTH * len(net.lookups)
    return [flat[net.gains : net.gains + n_direct]] + [
        flat[start : start + EMBEDDING_WIDTH * slots].reshape(slots, EMBEDDING_WIDTH)
        for start, slots in net.lookups[["start", "slots"]].tolist()
    ]


def all_views(net: Net, flat: np.ndarray) -> list[np.ndarray]:
    """Every entry that is not padding."""
    return weight_views(net, flat) + bias_views(net, flat) + embedding_views(net, flat)
