"""`Network`: layers of neurons whose every pass can be called and inspected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurofit.arguments import as_floats, as_number, generator
from neurofit.engine.jit.simd import aligned_zeros
from neurofit.errors import NeurofitError, require_choice

from . import optimizers, passes
from .examples import Examples, summed_loss
from .layout import Embedding, Net, Workspace, lay_out, new_workspace
from .limits import MAX_WEIGHTS, checked_sizes
from .losses.squared_error import squared_loss
from .names import ACTIVATIONS, RECTIFIERS
from .parameters import Gradients, Parameters

_FIRST_ROWS = np.arange(4096)  # reused, since making it would add 5% to a small step


@dataclass(frozen=True)
class LayerTrace:
    """What one layer computed: rows × neurons, before and after the activation."""

    sums: np.ndarray
    outputs: np.ndarray


class Network(Parameters):
    """Dense layers of neurons. `sizes` counts the inputs, then each layer's neurons.

    Rows are examples. Nothing is scaled and nothing is guarded, so a run can be watched as it
    diverges. The cost is the mean of half the squared error, plus `alpha` / 2 · Σw².

    >>> gate = Network([2, 1], output_activation="step")
    >>> gate.weights, gate.biases = [[[1, 1]]], [[-1.5]]
    >>> gate.forward([[0, 1], [1, 1]]).ravel().tolist()
    [0.0, 1.0]
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str = "relu",
        output_activation: str = "linear",
        alpha: float = 0,
        random_state: Any = 0,
        *,
        embedding: Embedding | None = None,
        dtype: Any = np.float64,
    ) -> None:
        self._sizes = checked_sizes(sizes)
        self._embedding = embedding
        self.alpha = as_number(alpha, "alpha")
        self._activations = tuple(
            getattr(one, "name", one) for one in (activation, output_activation)
        )
        for name in self._activations:
            require_choice("activation", name, ACTIVATIONS)
        if dtype not in (np.float32, np.float64, "f4", "f8", "float32", "float64", float):
            raise NeurofitError(f"A network computes in float32 or float64, not {dtype}.")
        if embedding and not embedding.fits(self.sizes[0], MAX_WEIGHTS):
            raise NeurofitError("The embedding does not fit the network's inputs.")
        names = self.layer_activations
        self.net = lay_out(self.sizes, list(map(ACTIVATIONS.index, names)), embedding, dtype)
        self._n_inputs = embedding.n_columns if embedding else self.sizes[0]
        self._spare_workspaces: list[Workspace] = []
        self._draw_weights(names, generator(random_state))

    # The layout cannot be assigned to, because kernels rely on it.
    @property
    def sizes(self) -> tuple[int, ...]:
        return self._sizes

    @property
    def embedding(self) -> Embedding | None:
        return self._embedding

    @property
    def activation(self) -> str:
        return self._activations[0]

    @property
    def output_activation(self) -> str:
        return self._activations[1]

    @property
    def layer_activations(self) -> list[str]:
        return [self.activation] * (len(self.sizes) - 2) + [self.output_activation]

    def _draw_weights(self, names: list[str], random: np.random.Generator) -> None:
        """Random, so that neurons differ, and sized to keep signals level from layer to layer."""
        for weights, biases, name in zip(self.weights, self.biases, names, strict=True):
            gain = 2 if name in RECTIFIERS else 1
            weights[:] = random.normal(0, np.sqrt(gain / weights.shape[1]), weights.shape)
            if name == "relu":
                biases[:] = 0.1
                # With no positive weight, a layer would be dead on positive inputs.
                weights[0] = np.abs(weights[0]) if len(weights) < 8 else weights[0]

    def forward(self, X: ArrayLike) -> np.ndarray:
        """The outputs, rows × output neurons."""
        inputs = self._inputs(X)
        return outputs_for(self, inputs, np.arange(len(inputs)))

    def trace(self, X: ArrayLike) -> list[LayerTrace]:
        """Each layer's weighted sums and outputs."""
        inputs = self._inputs(X)
        work = new_workspace(self.net, len(inputs), keeps_sums=True)
        shapes = [(len(inputs), size) for size in self.sizes[1:]]
        traces = [LayerTrace(np.empty(shape), np.empty(shape)) for shape in shapes]
        for start in range(0, len(inputs), work.capacity):
            rows = np.arange(start, min(start + work.capacity, len(inputs)))
            passes.predict(self.net, work, inputs, rows, np.empty((len(rows), self.sizes[-1])))
            for layer, trace in zip(self.net.layers, traces, strict=True):
                for buffer, kept in ((work.sums, trace.sums), (work.outputs, trace.outputs)):
                    cells = buffer[layer["cells"] * work.capacity :][: len(rows) * layer["width"]]
                    kept[rows] = cells.reshape(len(rows), -1)[:, : layer["neurons"]]
        return traces

    def cost(self, X: ArrayLike, y: ArrayLike) -> float:
        data = self._examples(X, y)
        rows = np.arange(len(data.X))
        loss = summed_loss(
            squared_loss(self.sizes[-1]), data, rows, outputs_for(self, data.X, rows)
        )
        groups = optimizers.parameter_groups(self.net, self.alpha)
        return loss / len(rows) + optimizers.penalty(self.net.parameters, groups)

    def backward(self, X: ArrayLike, y: ArrayLike) -> Gradients:
        """The gradient of `cost`, by backpropagation."""
        if "step" in self._activations and "step" in self.layer_activations:
            raise NeurofitError(
                "The step activation has no derivative, so it cannot be trained by "
                "backpropagation. Set its weights by hand, or use 'sigmoid'."
            )
        net, data = self.net, self._examples(X, y)
        n_rows, flat = len(data.X), np.empty_like(net.parameters)
        work = self._borrow_workspace()
        rows = _FIRST_ROWS[:n_rows] if n_rows <= len(_FIRST_ROWS) else np.arange(n_rows)
        passes.loss_and_gradient(
            net, work, squared_loss(self.sizes[-1]), data, rows, 1 / n_rows, flat
        )
        self._spare_workspaces.append(work)
        if self.alpha:
            flat += optimizers.penalty_gradient(net, optimizers.parameter_groups(net, self.alpha))
        return Gradients(net, flat)

    def update(self, gradients: Gradients, learning_rate: float) -> None:
        """Step against the gradient: w ← w − learning_rate · gradient."""
        net, theirs = self.net, getattr(gradients, "net", None)
        if theirs is None or not _same_layout(net, theirs):
            raise NeurofitError("These gradients are not from a network of this shape.")
        step = theirs.parameters[np.newaxis]
        rate = as_number(learning_rate, "The learning rate")
        optimizers.descend(net.parameters, step, optimizers.one_group(step.size), rate)

    def _borrow_workspace(self) -> Workspace:
        """Reuse one, since making it takes longer than a small pass. Threads never share one."""
        try:
            return self._spare_workspaces.pop()
        except IndexError:
            return new_workspace(self.net)

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        return self._as_rows(X, self._n_inputs, "X", "input")

    def _examples(self, X: ArrayLike, y: ArrayLike) -> Examples:
        inputs = self._inputs(X)
        targets = self._as_rows(y, self.sizes[-1], "y", "output")
        if len(inputs) != len(targets):
            raise NeurofitError(f"X has {len(inputs)} rows, but y has {len(targets)}.")
        return Examples(inputs, targets, inputs[0, :0])

    def _as_rows(self, values: ArrayLike, width: int, name: str, per: str) -> np.ndarray:
        array = as_floats(values, name, self.net.parameters.dtype)
        if array.ndim < 2:
            array = array.reshape((-1, 1) if width == 1 else (1, -1))
        if array.ndim > 2 or array.shape[1] != width or not len(array):
            raise NeurofitError(
                f"{name} has shape {np.shape(values)}, but needs a row for each example and a "
                f"column for each {per} ({width})."
            )
        return array if array.flags.writeable else array.copy()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_spare_workspaces": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays may be read-only or unaligned.
        self.__dict__.update(state)
        stored = self.net
        parameters = aligned_zeros(len(stored.parameters), stored.parameters.dtype)
        parameters[:] = stored.parameters
        self.net = Net(parameters, np.array(stored.layers), np.array(stored.lookups), stored.gains)

    def copy(self) -> Self:
        copied = object.__new__(type(self))
        copied.__setstate__(self.__getstate__())
        return copied

    def __repr__(self) -> str:
        hidden = f"activation={self.activation!r}, " if len(self.sizes) > 2 else ""
        return f"Network({list(self.sizes)}, {hidden}output_activation={self.output_activation!r})"


def outputs_for(
    network: Network, X: np.ndarray, rows: np.ndarray, idle: Workspace | None = None
) -> np.ndarray:
    """`forward` with no checks, for some rows of a matrix that is in the engine's form already."""
    outputs = np.empty((len(rows), network._sizes[-1]))
    work = idle or network._borrow_workspace()
    passes.predict(network.net, work, X, rows, outputs)
    if idle is None:
        network._spare_workspaces.append(work)
    return outputs


def _same_layout(one: Net, other: Net) -> bool:
    same_layers = one.layers is other.layers or np.array_equal(one.layers, other.layers)
    return (
        same_layers
        and one.parameters.nbytes == other.parameters.nbytes
        and one.parameters.size == other.parameters.size
    )
