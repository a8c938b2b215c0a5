import numpy as np
import pytest

from neurofit import NeuronRegressor
from neurofit.data.sources.arrays import dataset_of
from neurofit.inspection.replay import replay
from neurofit.settings import NetworkSettings, NeuronSettings


@pytest.mark.parametrize("solver", ["auto", "bgd", "mbgd", "sgd", "lbfgs"])
def test_with_no_stated_rate_a_neuron_is_seen_to_descend(solver, random):
    X = random.uniform(0, 300, (200, 1))
    data = dataset_of(X, 7 + 0.05 * X[:, 0] + random.normal(0, 3, 200))
    errors = np.array(
        [still.evaluate(data)["mse"] for still in replay(data, NeuronSettings(solver=solver))]
    )
    falls = -np.diff(errors) / (errors[0] - errors[-1])
    assert falls.max() < 0.35 and (falls > 0.01).sum() >= 8 and len(errors) < 30
    assert errors[-1] < 1.01 * NeuronRegressor().fit(X, data.y).evaluate(X, data.y)["mse"]


def test_the_default_network_is_replayed_with_all_its_members(random):
    X = random.uniform(-1, 1, (100, 1))
    data = dataset_of(X, np.abs(X[:, 0]))
    first, *_, last = replay(data, NetworkSettings(effort="fast"))
    assert last.evaluate(data)["mse"] < first.evaluate(data)["mse"] / 10
