"""A fit's networks as they are before training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neurofit.engine.nn.layout import embedding_views
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.passes import Examples
from neurofit.errors import NeurofitError
from neurofit.model.target import ROBUST_LOSSES
from neurofit.tables.encoding.encoder import Encoder

from .plan import TUNED, Method
from .presets import MemberConfig


def new_network(
    method: Method, recipe: MemberConfig, encoder: Encoder, data: Examples, seed: int
) -> Network:
    embedding, n_inputs = None, encoder.n_features
    if method.style.embedded:
        lookups = encoder.embedding.lookups
        used = tuple(lookup for lookup in lookups if recipe.table_rate or not lookup.ordered)
        embedding = replace(encoder.embedding, lookups=used)
        n_inputs = embedding.n_outputs
    random = np.random.default_rng(seed)
    network = Network(
        [n_inputs, *recipe.hidden, data.y.shape[1]],
        recipe.activation,
        method.output_activation,
        random_state=random,
        embedding=embedding,
        dtype=data.X.dtype,
    )
    if embedding:
        gains, *tables = embedding_views(network.net, network.net.parameters)
        gains[:] = 1
        for lookup, table in zip(embedding.lookups, tables, strict=True):
            spread = recipe.table_spread / np.sqrt(lookup.slots) if lookup.ordered else 0
            # With no hidden layer, a table of zeros behind weights of zero would never move.
            table[:] = random.normal(0, spread if recipe.hidden else 0.01, table.shape)

    init = method.settings.init
    if isinstance(init, str) and init == "auto":
        _start_at_the_mean(network, method, encoder, data, random)
    else:
        for values in (*network.weights, *network.biases):
            values[:] = 0
        if not isinstance(init, str):
            _assign(network, init)
    return network


def _start_at_the_mean(
    network: Network, method: Method, encoder: Encoder, data: Examples, random: np.random.Generator
) -> None:
    """Predict the target's mean, where the output is alive, and leave hidden neurons unlike."""
    has_biases = method.settings.fit_intercept
    *hidden_biases, output_bias = network.biases
    for biases in hidden_biases:
        biases[:] = random.normal(0.05, 0.1, len(biases)) * has_biases
    mean = best_constant(data, method)
    output_bias[:] = _weighted_sum_for(method.output_activation, mean) * has_biases

    is_constant = (data.y[:1000] == data.y[0]).all(axis=0) & (data.y[-1] == data.y[0])
    if method.solver == TUNED or not hidden_biases:
        network.weights[-1][:] = 0
    else:
        network.weights[-1][:] *= ~is_constant[:, np.newaxis]
        if network.activation in (
            "relu",
            "silu",
        ):  # a start this much smaller than He's learns sooner
            for depth, weights in enumerate(network.weights[:-1]):
                weights *= 0.7 if depth else 0.5
    if method.output_activation == "relu" and not has_biases:
        # With no bias to lift it, a ReLU output is alive only if it starts out leaning to y.
        feeding = network.trace(data.X[:1000])[-2].outputs if hidden_biases else data.X[:1000]
        lean = data.y[:1000].T @ feeding[:, : network.sizes[-2]]
        network.weights[-1][:, : lean.shape[1]] = 0.1 * lean / max((feeding**2).sum(), 1e-300)
    # What never varied in training must not move predictions when it does.
    network.weights[0][:, encoder.constant_features()] = 0


def best_constant(data: Examples, method: Method) -> np.ndarray:
    """The constant that the loss likes best."""
    weights = data.weights if len(data.weights) else None
    if method.settings.loss_name not in ROBUST_LOSSES:
        return np.average(data.y, axis=0, weights=weights)
    share = method.settings.quantile
    return np.quantile(data.y, share, axis=0, method="inverted_cdf", weights=weights)


def _weighted_sum_for(activation: str, output: np.ndarray) -> np.ndarray:
    if activation == "sigmoid":
        share = np.clip(output, 0.05, 0.95)
        return np.log(share / (1 - share))
    if activation == "tanh":
        return np.arctanh(np.clip(output, -0.9, 0.9))
    if activation == "exp":
        return np.log(np.maximum(output, 1e-6))
    return np.maximum(output, 0.1) if activation in ("relu", "silu") else output


def _assign(network: Network, init: Any) -> None:
    """Given weights: a `Network`, a mapping, a (weights, biases) pair, or the weights alone."""
    readings: list[tuple[Any, Any]]
    if isinstance(init, Network):
        readings = [(init.weights, init.biases)]
    elif isinstance(init, Mapping) and "weights" in init and set(init) <= {"weights", "biases"}:
        readings = [(init["weights"], init.get("biases"))]
    else:
        is_pair = isinstance(init, tuple | list) and len(init) == 2
        readings = [(init, None), *([tuple(init)] if is_pair else [])]
    one_layer = len(network.sizes) == 2
    for weights, biases in readings:
        try:
            network.weights = [weights] if one_layer else weights
            if biases is not None:
                network.biases = [biases] if one_layer else biases
        except NeurofitError:
            continue
        if np.isfinite(network.net.parameters).all():
            return
    shapes = [weights.shape for weights in network.weights]
    raise NeurofitError(
        f"init must be 'auto', 'zeros', a Network, the weights, or (weights, biases), all finite. "
        f"Here the layers' weights (neurons × inputs) have the shapes {shapes}."
    )
