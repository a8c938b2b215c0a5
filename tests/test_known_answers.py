"""The worked examples of five published tutorials, through public names."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from neurofit import DivergenceError, Network, NetworkRegressor, NeuronRegressor, activations

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference_values.json").read_text())


@pytest.fixture(scope="module")
def cases(reference):
    return reference["cases"]


@pytest.fixture(scope="module")
def tv(shared):
    return pd.read_csv(shared / "tvmarketing.csv")


@pytest.fixture(scope="module")
def boston(shared, reference):
    frame = pd.read_csv(shared / "boston.csv")
    y = frame.pop("MEDV").to_numpy()
    X = ((frame - frame.mean()) / frame.std(ddof=0)).to_numpy()
    train, test = reference["boston_split"]["train"], reference["boston_split"]["test"]
    return X[train], y[train], X[test], y[test]


def same(actual, expected, decimals=9):
    assert_allclose(
        np.ravel(actual), np.ravel(expected), rtol=1e-12, atol=0.5000001 * 10.0**-decimals
    )


def badly_centred(tv):
    scaled = (tv.to_numpy() - tv.to_numpy().mean()) / tv.to_numpy().std()
    return scaled[:, :1], scaled[:, 1]


def neuron_with(weights):
    network = Network([len(weights), 1])
    network.weights, network.biases = [[weights]], [[0]]
    return network


def test_tv_sales_first_step(cases, reference, tv):
    published, (x, y) = cases["tv_sales_first_step"]["published"], badly_centred(tv)
    network = neuron_with(reference["seed_3_draws"]["values"][:1])
    same(network.forward(x)[:5], published["first_predictions"], 8)
    same(network.cost(x, y), published["cost"], 14)
    gradients = network.backward(x, y)
    same(gradients.weights[0], published["dW"], 8)
    same(gradients.biases[0], published["db"], 8)
    network.update(gradients, 1.2)
    same(network.weights[0], published["weights"], 8)
    same(network.biases[0], published["bias"], 8)


def test_tv_sales_diverging_by_hand(cases, tv):
    case, (x, y) = cases["tv_sales_diverging"], badly_centred(tv)
    network, costs = neuron_with(case["initial_weights"]), []
    for _ in range(30):
        costs.append(network.cost(x, y))
        network.update(network.backward(x, y), 1.2)
    same(costs, case["published"]["costs"], 6)
    same(network.weights[0], case["published"]["weights"], 8)
    same(network.biases[0], case["published"]["bias"], 7)
    outputs = network.forward((np.array(case["predict_at"]) - tv.TV.mean()) / tv.TV.std(ddof=0))
    same(outputs * tv.Sales.std(ddof=0) + tv.Sales.mean(), case["published"]["predictions"], 8)


def test_tv_sales_diverging_is_an_error(cases, tv):
    case, (x, y) = cases["tv_sales_diverging"], badly_centred(tv)
    neuron = NeuronRegressor(
        solver="bgd", learning_rate=1.2, max_iter=30, scale=None, init=case["initial_weights"]
    )
    with pytest.raises(DivergenceError) as raised:
        neuron.fit(x, y)
    same(raised.value.history["cost"][:30], case["published"]["costs"], 6)
    assert raised.value.suggested_rate < case["largest_stable_learning_rate"]


def test_tv_sales(cases, tv):
    case = cases["tv_sales"]
    neuron = NeuronRegressor(
        solver="bgd", learning_rate=1.2, max_iter=30, init=case["initial_weights"]
    )
    neuron.fit(tv[["TV"]], tv.Sales)
    same(neuron.history_["cost"][:30], case["computed"]["costs"])
    same(neuron.networks_[0].weights[0], case["computed"]["weights"])
    same(neuron.predict(pd.DataFrame({"TV": case["predict_at"]})), case["computed"]["predictions"])
    same(neuron.coef_, case["least_squares_original_units"]["weights"])
    same(neuron.intercept_, case["least_squares_original_units"]["bias"])


def test_house_two_features(cases, shared):
    case, houses = cases["house_two_features"], pd.read_csv(shared / "house_prices_train.csv")
    neuron = NeuronRegressor(
        solver="bgd", learning_rate=1.2, max_iter=100, init=case["initial_weights"]
    )
    neuron.fit(houses[case["features"]], houses.SalePrice)
    same(neuron.history_["cost"][:100], case["published"]["costs"], 6)
    same(neuron.networks_[0].weights[0], case["published"]["weights"], 8)
    same(neuron.predict(case["predict_at"]), case["published"]["rounded_predictions"], 0)


def boston_neuron(solver, **settings):
    batches = {"n_batches": 16} if solver == "mbgd" else {}
    return NeuronRegressor(
        solver=solver, scale=None, init="zeros", shuffle=False, **batches, **settings
    )


def check_boston(neuron, expected, boston, decimals):
    same(neuron.coef_, expected["weights"], decimals)
    same(neuron.intercept_, expected["bias"], decimals)
    figures = neuron.evaluate(*boston[2:])
    same(list(figures.values()), [expected[name] for name in ("mse", "rmse", "mae", "r_squared")])


@pytest.mark.parametrize(("solver", "rate"), [("sgd", 0.01), ("bgd", 0.1), ("mbgd", 0.1)])
def test_boston(cases, boston, solver, rate):
    neuron = boston_neuron(solver, learning_rate=rate, max_iter=1000).fit(*boston[:2])
    check_boston(neuron, cases[f"boston_{solver}"]["published"], boston, 8)


def test_boston_least_squares(cases, boston):
    check_boston(
        NeuronRegressor().fit(*boston[:2]), cases["boston_least_squares"]["computed"], boston, 9
    )


@pytest.mark.parametrize("solver", ["sgd", "bgd", "mbgd"])
def test_boston_50_epochs(cases, boston, solver):
    neuron = boston_neuron(solver, learning_rate=0.06, max_iter=50)
    neuron.fit(*boston[:2], X_val=boston[2], y_val=boston[3])
    same(
        neuron.history_["validation_mse"][1:],
        cases["boston_50_epochs"]["computed"][solver]["test_mse"],
    )


@pytest.mark.parametrize("solver", ["sgd", "bgd", "mbgd"])
def test_boston_relu_zero_init_is_reported_dead(cases, boston, solver):
    neuron = boston_neuron(solver, activation="relu", learning_rate=0.01, max_iter=5)
    with pytest.warns(ConvergenceWarning, match="dead"):
        neuron.fit(*boston[:2])
    check_boston(neuron, cases["boston_relu_zero_init"]["computed"], boston, 9)


def test_activations(cases):
    for key, values in cases["activations"]["published"].items():
        name, *derivative, inputs = key.split("_")
        function = getattr(activations, name)
        same(
            (function.derivative if derivative else function)(
                cases["activations"]["inputs"][inputs]
            ),
            values,
            8,
        )


def test_sigmoid_neuron_gradient(cases):
    case, network = cases["sigmoid_neuron_gradient"], Network([3, 1], output_activation="sigmoid")
    network.weights, network.biases = [[[1, 2, 3]]], [[4]]
    same(network.trace([1, 2, 3])[0].sums, case["published"]["linear"])
    same(network.forward([1, 2, 3]), case["published"]["prediction"], 15)
    assert_allclose(
        network.backward([1, 2, 3], 20).biases[0], case["true_loss_gradient"], rtol=1e-9
    )


@pytest.mark.parametrize(("cost", "rate"), [("half_mse", 0.05), ("mse", 0.1)])
def test_synthetic_line(cases, shared, cost, rate):
    expected, table = (
        cases["synthetic_line"]["computed"][cost],
        pd.read_csv(shared / "synthetic_line.csv"),
    )
    neuron = NeuronRegressor(
        solver="bgd", learning_rate=rate, max_iter=51, scale=None, init="zeros"
    )
    neuron.fit(table[["x"]], table.y)
    same([*neuron.coef_, neuron.intercept_], [*expected["weights"], expected["bias"]])
    same(neuron.evaluate(table, table.y)["mse"], expected["mse"])


def test_ice_cream_forward(cases):
    same(
        neuron_with([0.5, 0.5]).forward([28.1, 58]),
        cases["ice_cream_forward"]["published"]["prediction"],
    )


@pytest.mark.parametrize("steps", ["50", "200", "1000", "10000"])
def test_tv_sales_1_3_1(cases, reference, tv, steps):
    expected = cases["tv_sales_1_3_1"]["computed"][steps]
    train, test = (tv.iloc[reference["tv_split"][part]] for part in ("train", "test"))
    start = ([np.full((3, 1), 1 / 3), np.ones((1, 3))], [np.full(3, 1 / 3), np.ones(1)])
    model = NetworkRegressor(
        hidden_layer_sizes=(3,),
        activation="sigmoid",
        output_activation="sigmoid",
        scale="minmax",
        solver="bgd",
        learning_rate=0.5,
        alpha=1e-4,
        max_iter=int(steps),
        init=start,
    ).fit(train[["TV"]], train.Sales)
    network = model.networks_[0]
    same(model.history_["cost"][-1], expected["cost"])
    same(network.weights[0], expected["hidden_weights"])
    same(network.biases[0], expected["hidden_biases"])
    same(network.weights[1], expected["output_weights"])
    same(network.biases[1], expected["output_bias"])
    same(model.evaluate(test, test.Sales)["mse"], expected["test_with_training_min_max"]["mse"])
