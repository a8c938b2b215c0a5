import numpy as np
import pytest

from neurofit import Network
from neurofit.engine.nn.examples import Examples, summed_loss
from neurofit.engine.nn.layout import all_views, new_workspace
from neurofit.engine.nn.losses import OBJECTIVES
from neurofit.engine.nn.passes import loss_and_gradient


@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_losss_gradient_matches_finite_differences(name, random):
    objective = OBJECTIVES[name](**({"quantile": 0.8} if name == "quantile" else {}))
    net = Network([3, 4, 2], "tanh", objective.link or "linear").net
    y = (random.poisson(1, (30, 2)) / 3).clip(0.1 * (name == "gamma"), 1)
    data = Examples(random.normal(size=(30, 3)), y, random.random(30))
    loss, work = objective.loss(np.ones(2), np.array([1.0, 4.0])), new_workspace(net)

    def loss_and_slopes():
        slopes = np.empty_like(net.parameters)
        return loss_and_gradient(net, work, loss, data, np.arange(30), 1.0, slopes), slopes

    gradients = all_views(net, loss_and_slopes()[1])
    for values, slopes in zip(all_views(net, net.parameters), gradients, strict=True):
        for index in np.ndindex(values.shape):
            kept, losses = values[index], []
            for step in (1e-6, -1e-6):
                values[index] = kept + step
                losses.append(loss_and_slopes()[0])
            values[index] = kept
            assert slopes[index] == pytest.approx(
                (losses[0] - losses[1]) / 2e-6, rel=1e-5, abs=1e-6
            )


@pytest.mark.parametrize("name", sorted(OBJECTIVES.keys() - {"huber"}))
def test_no_constant_near_the_baseline_is_better(name, random):
    objective, y = OBJECTIVES[name](), random.beta(1, 3, (201, 1))
    data, loss = Examples(np.zeros((0, 0)), y, np.zeros(0)), objective.loss(np.ones(1), np.ones(1))
    lower, best, higher = (
        summed_loss(
            loss, data, np.arange(201), np.full_like(y, factor * objective.best_constant(y, None))
        )
        for factor in (0.98, 1, 1.02)
    )
    assert best < min(lower, higher)
