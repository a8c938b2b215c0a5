"""A network's flat vector of numbers, shown and assigned layer by layer."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurofit.arguments import as_floats
from neurofit.errors import NeurofitError

from .layout import Net, bias_views, weight_views


class Layers(list[np.ndarray]):
    """One array for each layer. They are views: assigning to one changes the network."""

    def __setitem__(self, index: Any, values: Any) -> None:
        if isinstance(index, slice):
            return Layers(self[index]).assign(values)
        given = as_floats(values, "Weights and biases")
        own = self[index]
        if given.shape != own.shape and given.squeeze().shape != own.squeeze().shape:
            raise NeurofitError(
                f"Layer {index} needs an array of shape {own.shape}, not {given.shape}. "
                "Weights are neurons × inputs, and there is a bias for each neuron."
            )
        own[...] = given.reshape(own.shape)
        return None

    def assign(self, layers: Any) -> None:
        if not hasattr(layers, "__len__") or len(layers) != len(self):
            raise NeurofitError(
                f"Give a list with one array for each layer; there are {len(self)}."
            )
        for index, values in zip(count(), layers):
            self[index] = values


class Parameters:
    """Numbers in a network's layout, shown layer by layer."""

    net: Net  # as the engine's kernels see them

    @property
    def weights(self) -> Layers:
        """For each layer, a matrix of neurons × inputs."""
        return Layers(weight_views(self.net, self.net.parameters))

    @weights.setter
    def weights(self, layers: Sequence[ArrayLike]) -> None:
        self.weights.assign(layers)

    @property
    def biases(self) -> Layers:
        return Layers(bias_views(self.net, self.net.parameters))

    @biases.setter
    def biases(self, layers: Sequence[ArrayLike]) -> None:
        self.biases.assign(layers)


class Gradients(Parameters):
    """The cost's slope in each weight and bias."""

    def __init__(self, net: Net, flat: np.ndarray) -> None:
        self.net = Net(flat, *net[1:])

    def __repr__(self) -> str:
        return f"Gradients(weights={self.weights}, biases={self.biases})"
