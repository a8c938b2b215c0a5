"""A fit's networks as they are before training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neurofit.engine.nn.examples import Examples
from neurofit.engine.nn.layout import embedding_views
from neurofit.engine.nn.names import RECTIFIERS
from neurofit.engine.nn.network import Network
from neurofit.engine.training.member_view import MemberView
from neurofit.errors import NeurofitError
from neurofit.model.member import MemberConfig

from .plan import FitPlan
from .solvers import TUNED


def new_network(
    plan: FitPlan, config: MemberConfig, view: MemberView, shared: Examples, init: Any, seed: int
) -> Network:
    data = view.examples(shared)
    embedding, n_inputs = None, data.X.shape[1]
    if plan.style.embedded:
        embedding = plan.encoder.embedding(view.features)
        used = tuple(one for one in embedding.lookups if config.table_rate or not one.ordered)
        embedding = replace(embedding, lookups=used)
        n_inputs = embedding.n_outputs
    random = np.random.default_rng(seed)
    network = Network(
        [n_inputs, *config.hidden, data.y.shape[1]],
        config.activation,
        plan.output_activation,
        random_state=random,
        embedding=embedding,
        dtype=data.X.dtype,
    )
    if embedding:
        gains, *tables = embedding_views(network.net, network.net.parameters)
        gains[:] = 1
        for lookup, table in zip(embedding.lookups, tables, strict=True):
            spread = config.table_spread / np.sqrt(lookup.slots) if lookup.ordered else 0
            # With no hidden layer, a table of zeros behind weights of zero would never move.
            table[:] = random.normal(0, spread if config.hidden else 0.01, table.shape)

    if isinstance(init, str) and init == "auto":
        _start_at_the_baseline(network, plan, data, random)
        # A feature that is constant in training must not affect later predictions.
        is_constant = view.inputs(plan.encoder.constant_features()[np.newaxis])[0]
        network.weights[0][:, np.flatnonzero(is_constant)] = 0
    else:
        for values in (*network.weights, *network.biases):
            values[:] = 0
        if not isinstance(init, str):
            _assign(network, init)
    return network


def _start_at_the_baseline(
    network: Network, plan: FitPlan, data: Examples, random: np.random.Generator
) -> None:
    """Predict the objective's best constant, with hidden neurons that differ from each other."""
    has_biases = plan.has_intercept
    *hidden_biases, output_bias = network.biases
    for biases in hidden_biases:
        biases[:] = random.normal(0.05, 0.1, len(biases)) * has_biases
    mean = data.best_constant(plan.objective)
    margin = 1e-4 if plan.objective.is_probability else 0.05  # other losses stall at the ends
    output_bias[:] = weighted_sum_for(plan.output_activation, mean, margin) * has_biases

    is_constant = (data.y[:1000] == data.y[0]).all(axis=0) & (data.y[-1] == data.y[0])
    if plan.solver == TUNED or not hidden_biases:
        network.weights[-1][:] = 0
    else:
        network.weights[-1][:] *= ~is_constant[:, np.newaxis]
        # Weights that start smaller than He initialisation gives them learn sooner.
        if network.activation in RECTIFIERS:
            for depth, weights in enumerate(network.weights[:-1]):
                weights *= 0.7 if depth else 0.5
    if plan.output_activation == "relu" and not has_biases:
        # With no bias, a ReLU output is positive only if its weights start in y's direction.
        feeding = network.trace(data.X[:1000])[-2].outputs if hidden_biases else data.X[:1000]
        lean = np.nan_to_num(data.y[:1000]).T @ feeding[:, : network.sizes[-2]]
        network.weights[-1][:, : lean.shape[1]] = 0.1 * lean / max((feeding**2).sum(), 1e-300)


def weighted_sum_for(activation: str, output: np.ndarray, margin: float) -> np.ndarray:
    if activation == "sigmoid":
        share = np.clip(output, margin, 1 - margin)
        return np.log(share / (1 - share))
    if activation == "tanh":
        return np.arctanh(np.clip(output, -0.9, 0.9))
    if activation == "exp":
        return np.log(np.maximum(output, min(margin, 1e-6)))
    return np.maximum(output, 0.1) if activation in RECTIFIERS else output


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
