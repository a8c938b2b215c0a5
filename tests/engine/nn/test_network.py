import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from neurofit import Network, NeurofitError, activations
from neurofit.engine.nn.layout import Embedding, Lookup, all_views

ORACLES = {
    "linear": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
    "silu": lambda z: z * expit(z),
    "exp": np.exp,
}
TRUTH_TABLE = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("name", ORACLES)
def test_activations_are_exact_to_rounding(name):
    z = np.concatenate(
        [np.linspace(-300, 300, 2001), np.geomspace(1e-200, 1, 300), -np.geomspace(1e-200, 1, 300)]
    )
    assert_allclose(getattr(activations, name)(z), ORACLES[name](z), rtol=1e-15)


def test_activations_keep_shape_and_nan():
    assert activations.tanh(np.zeros((2, 3))).shape == (2, 3)
    assert np.ndim(activations.relu(-1)) == 0
    assert np.isnan(activations.sigmoid(np.nan))
    assert_allclose(activations.tanh([-np.inf, np.inf]), [-1, 1])


def test_step_is_one_from_zero_and_has_no_derivative():
    assert activations.step([-1e-300, 0, 2]).tolist() == [0, 1, 1]
    with pytest.raises(NeurofitError, match="no derivative"):
        activations.step.derivative(1)
    with pytest.raises(NeurofitError, match="no derivative"):
        Network([2, 1], output_activation="step").backward([[0, 1]], [1])


@pytest.mark.parametrize(
    ("weights", "bias", "outputs"),
    [([1, 1], -1.5, [0, 0, 0, 1]), ([-1, -1], 0.5, [1, 0, 0, 0])],
    ids=["and", "nor"],
)
def test_gates(weights, bias, outputs):
    gate = Network([2, 1], output_activation="step")
    gate.weights[0], gate.biases[0] = [weights], [bias]
    assert gate.forward(TRUTH_TABLE).ravel().tolist() == outputs


def check_gradient(network, X, y):
    gradients = network.backward(X, y)
    views = (all_views(network.net, net.parameters) for net in (network.net, gradients.net))
    for values, slopes in zip(*views, strict=True):
        for index in np.ndindex(values.shape):
            kept, costs = values[index], []
            for step in (1e-6, -1e-6):
                values[index] = kept + step
                costs.append(network.cost(X, y))
            values[index] = kept
            assert slopes[index] == pytest.approx((costs[0] - costs[1]) / 2e-6, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("hidden", [[], [4], [3, 9], [3, 2, 4]], ids=len)
@pytest.mark.parametrize("output", ["linear", "relu", "sigmoid", "tanh", "exp"])
@pytest.mark.parametrize("activation", ["linear", "relu", "sigmoid", "tanh", "silu"])
def test_gradients_match_finite_differences(activation, output, hidden, random):
    network = Network([3, *hidden, 2], activation, output, alpha=0.1)
    check_gradient(network, random.normal(0, 0.5, (7, 3)), random.normal(size=(7, 2)))


def test_embedding_gradients_match_finite_differences(random):
    embedding = Embedding(4, 2, (Lookup(2, 6, ordered=True), Lookup(3, 4, ordered=False)))
    network = Network([10, 5, 1], "tanh", alpha=0.1, embedding=embedding)
    for values in all_views(network.net, network.net.parameters):
        values[...] = random.normal(size=values.shape)
    X = np.column_stack(
        [random.normal(size=(200, 2)), random.uniform(0, 5, 200), random.integers(0, 3, 200)]
    )
    check_gradient(network, X, random.normal(size=200))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "sizes", [[130, 256, 140, 2], [3, 417, 300, 1], [260, 17, 129, 1]], ids=str
)
def test_wide_relu_layers_match_numpy_at_any_shape(sizes, dtype, random):
    """Such layers pass over their zeros."""
    network, X = Network(sizes, dtype=dtype), random.normal(size=(83, sizes[0]))
    y, traces = random.normal(size=(83, sizes[-1])), network.trace(X)
    gradients, tolerance = network.backward(X, y), 1e-12 if dtype == "f8" else 1e-4
    deltas = (traces[-1].outputs - y) / len(X)
    for depth, inputs in reversed(list(enumerate([X, *(one.outputs for one in traces[:-1])]))):
        weights, biases = network.weights[depth], network.biases[depth]
        assert_allclose(traces[depth].sums, inputs @ weights.T + biases, atol=tolerance)
        assert_allclose(gradients.weights[depth], deltas.T @ inputs, atol=tolerance)
        deltas = deltas @ weights * (inputs > 0)


@given(
    st.lists(st.integers(1, 70), min_size=2, max_size=4),
    st.integers(1, 300),
    st.sampled_from(["f4", "f8"]),
)
def test_passes_match_numpy_at_any_shape(sizes, n_rows, dtype):
    random, network = np.random.default_rng(0), Network(sizes, "tanh", dtype=dtype)
    outputs = [random.normal(size=(n_rows, sizes[0]))]
    y = random.normal(size=(n_rows, sizes[-1]))
    tolerance = {"atol": 1e-12 if dtype == "f8" else 1e-4}
    traces = network.trace(outputs[0])
    for depth, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        sums = outputs[-1] @ weights.T + biases
        outputs.append(np.tanh(sums) if depth < len(sizes) - 2 else sums)
        assert_allclose(traces[depth].sums, sums, **tolerance)
        assert_allclose(traces[depth].outputs, outputs[-1], **tolerance)
    gradients, deltas = network.backward(outputs[0], y), (outputs[-1] - y) / n_rows
    for depth in reversed(range(len(sizes) - 1)):
        assert_allclose(gradients.weights[depth], deltas.T @ outputs[depth], **tolerance)
        assert_allclose(gradients.biases[depth], deltas.sum(axis=0), **tolerance)
        deltas = deltas @ network.weights[depth] * (1 - outputs[depth] ** 2)


@pytest.mark.parametrize("activation", ORACLES)
def test_padding_never_learns(activation, random):
    network = Network([3, 5, 3, 1], activation)
    network.update(network.backward(random.normal(0, 0.1, (9, 3)), np.ones(9)), 0.01)
    for values in all_views(network.net, network.net.parameters):
        values[...] = 0
    assert not network.net.parameters.any()


def test_a_row_does_not_depend_on_its_neighbours(random):
    network, X = Network([13, 70, 33, 2], dtype=np.float32), random.normal(size=(301, 13))
    assert_array_equal(network.forward(X), np.vstack([network.forward(row) for row in X]))


def test_the_start_breaks_symmetry_and_is_alive():
    assert len(np.unique(Network([2, 8, 1]).weights[0])) == 16
    for seed in range(20):
        assert Network([2, 1], output_activation="relu", random_state=seed).forward([[5, 9]]) > 0


def test_a_run_is_free_to_diverge():
    network = Network([1, 1])
    for _ in range(400):
        network.update(network.backward([1, 2, 3], [2, 4, 6]), 10)
    assert not np.isfinite(network.cost([1, 2, 3], [2, 4, 6]))


def test_a_pickled_network_is_still_assignable():
    network = pickle.loads(pickle.dumps(Network([1, 1])))
    network.weights[0][0, 0], network.biases[0][0] = 3, 1
    assert network.forward([2]) == 7


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Network([2, 1], activation="rellu"), "'linear', 'relu', 'sigmoid', 'tanh'"),
        (lambda: Network([2]), "like \\[2, 4, 1\\]"),
        (lambda: Network([2, 0, 1]), "positive"),
        (lambda: Network([10**5, 10**5, 1]), "limit"),
        (lambda: Network([2, 1]).forward([[1, 2, 3]]), "column for each input"),
        (lambda: Network([2, 1]).cost([[1, 2]], [1, 2]), "1 rows, but y has 2"),
        (
            lambda: Network([2, 3, 1]).weights.assign([np.ones((2, 3)), np.ones((1, 3))]),
            "neurons × inputs",
        ),
        (lambda: Network([2, 1]).update(Network([3, 1]).backward([1, 2, 3], 1), 0.1), "this shape"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(NeurofitError, match=message):
        mistake()


@pytest.mark.parametrize(
    "call",
    [
        lambda: Network([1, 1], random_state="a"),
        lambda: Network([1, 1], alpha="a"),
        lambda: Network(3),
        lambda: Network([[1], [2, 3]]),
        lambda: (one := Network([1, 1])).update(one.backward([1], [1]), "a"),
        lambda: activations.relu("a"),
    ],
)
def test_odd_arguments(call):
    with pytest.raises(NeurofitError):
        call()


def test_the_layout_cannot_be_changed_under_the_kernels():
    for name, value in (("sizes", (2, 1)), ("activation", "tanh")):
        with pytest.raises(AttributeError):
            setattr(Network([2, 3, 9]), name, value)


def test_any_position_stays_within_an_embedding():
    network = Network([4, 1], embedding=Embedding(1, 0, (Lookup(0, 3, ordered=True),)))
    outputs = network.forward([-1e300, 1e300, np.inf, np.nan])
    assert np.isfinite(outputs[:2]).all() and np.isnan(outputs[2:]).all()
