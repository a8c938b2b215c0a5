"""Training again while recording: the model as it was along the way."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.network import Network
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.fitting.fit import finished_fit
from neurofit.fitting.solvers import choose_solver
from neurofit.model.model import Model
from neurofit.settings import Settings

_MOST_ROWS = 5000
_GENTLE = 0.15  # of batch descent's default rate, which may converge in a single step
_EPOCHS = 80


def replay(
    data: Dataset, settings: Settings, spacing: float = 1.15, unseen: float = 1e-4
) -> list[Model]:
    """Models from the start to the end of a fit, each `spacing` times as many epochs in.

    A neuron's descent ends when the share `unseen` of its fall in cost is left.
    """
    data = data.sample(_MOST_ROWS)
    settings = replace(settings, callback=None)
    if settings.kind == "neuron" and not settings.stated("learning_rate"):
        settings = _slowed_down(data, settings, unseen)
    stills: list[tuple[int, list[Network], np.ndarray]] = []

    def keep_still(epoch: Epoch) -> None:
        if epoch.epoch == 0:  # a default rate that diverges is tried again, lower
            stills.clear()
        if not stills or epoch.epoch >= spacing * stills[-1][0]:
            pairs = zip(epoch.networks, epoch.shares, strict=True)
            networks = [network.copy() if share else network for network, share in pairs]
            stills.append((epoch.epoch, networks, epoch.shares))

    final = finished_fit(data, settings, callbacks=Callbacks(observer=keep_still))

    def model_at(epoch: int, networks: list[Network], shares: np.ndarray) -> Model:
        members = tuple(
            replace(member, network=network, share=share)
            for member, network, share in zip(final.members, networks, shares, strict=True)
        )
        return replace(final, members=members, rules=None, kept_epoch=epoch, intervals=None)

    return [*(model_at(*still) for still in stills if still[0] < final.kept_epoch), final]


def _slowed_down(data: Dataset, settings: Settings, unseen: float) -> Settings:
    """Settings that take many small steps, since a neuron's defaults converge too fast to watch.
    The run ends once it has converged. Batch descent replaces a solver that has no rate."""
    solver = choose_solver(settings)
    if solver == "adam":  # its steps are small anyway
        return settings
    settings = replace(settings, solver="bgd" if solver in ("exact", "lbfgs") else solver)
    one_step = finished_fit(data, replace(settings, solver="bgd", max_iter=1))
    one_epoch = finished_fit(data, replace(settings, max_iter=1))
    steps_per_epoch = one_epoch.state.optimizers[0].step
    rate = min(
        _GENTLE * (one_step.learning_rate or 1) / steps_per_epoch, one_epoch.learning_rate or 1
    )
    if settings.stated("max_iter"):
        return replace(settings, learning_rate=rate)
    settings = replace(settings, learning_rate=rate, max_iter=_EPOCHS)
    costs = np.array(finished_fit(data, settings).history["cost"])
    has_arrived = costs - costs.min() <= unseen * (costs[0] - costs.min())
    return replace(settings, max_iter=max(1, int(has_arrived.argmax())))
