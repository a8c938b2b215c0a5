"""The same plain network in JAX, PyTorch and scikit-learn, each in its fastest form.

Each function trains, and returns one that predicts.
"""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.neural_network import MLPRegressor

RATE = 1e-3


def scikit_learn(X, y, hidden, batch, epochs):
    settings = {"alpha": 0, "tol": 0, "n_iter_no_change": epochs, "random_state": 0}
    return (
        MLPRegressor(hidden_layer_sizes=hidden, batch_size=batch, max_iter=epochs, **settings)
        .fit(X, y)
        .predict
    )


def pytorch(X, y, hidden, batch, epochs):
    import torch  # which is large, and needed for only some rows

    torch.manual_seed(0)
    layers = [torch.nn.Linear(*pair) for pair in pairwise([X.shape[1], *hidden, 1])]
    network = torch.nn.Sequential(
        *[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1]
    )
    optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
    inputs, targets = torch.from_numpy(X), torch.from_numpy(y)[:, None]
    for _ in range(epochs):
        order = torch.randperm(len(X))
        for rows, truth in zip(
            inputs[order].split(batch), targets[order].split(batch), strict=True
        ):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(rows), truth).backward()
            optimiser.step()
    return lambda X: network(torch.from_numpy(X)).detach().numpy()


def _forward(layers, X):
    for weights, biases in layers[:-1]:
        X = jax.nn.relu(X @ weights + biases)
    return (X @ layers[-1][0] + layers[-1][1])[:, 0]


@partial(jax.jit, donate_argnums=0)
def _jax_epoch(state, X, y, batches):
    def step(state, rows):
        layers, first, second, count = state
        gradient = jax.grad(lambda layers: jnp.mean((_forward(layers, X[rows]) - y[rows]) ** 2))(
            layers
        )
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, first, second
        )
        return (layers, first, second, count + 1), None

    return jax.lax.scan(step, state, batches)[0]


def jax_scan(X, y, hidden, batch, epochs):
    random = np.random.default_rng(0)
    layers = [
        (jnp.array(random.normal(0, np.sqrt(1 / a), (a, b)), "float32"), jnp.zeros(b))
        for a, b in pairwise([X.shape[1], *hidden, 1])
    ]
    state = (layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.float32(1))
    inputs, targets = jnp.asarray(X), jnp.asarray(y)
    for _ in range(epochs):
        batches = random.permutation(len(X))[: len(X) // batch * batch].reshape(-1, batch)
        state = _jax_epoch(state, inputs, targets, batches)
    return partial(_forward, jax.block_until_ready(state[0]))
