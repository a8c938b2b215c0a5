"""Training again with a camera on: the model as it was along the way."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.network import Network
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.fitting.fit import fit_model
from neurofit.fitting.plan import choose_method
from neurofit.model.model import Model
from neurofit.settings import Settings

MOST_ROWS = 5000
_GENTLE = 0.15  # of the default rate, which may arrive in a single step


def replay(data: Dataset, settings: Settings, spacing: float = 1.15) -> list[Model]:
    """Models from the start to the end of a fit, each `spacing` times as many epochs in.

    An exact solve has no way to show, so gradient descent stands in for it.
    """
    data, settings = data.sample(MOST_ROWS), replace(settings, callback=None)
    if choose_method(settings, one_pass=False).solver == "exact":
        settings = replace(settings, solver="bgd", max_iter=settings.given("max_iter", 80))
        safe_rate = fit_model(
            data, replace(settings, max_iter=1, learning_rate="auto")
        ).model.learning_rate
        settings = replace(settings, learning_rate=_GENTLE * (safe_rate or 1))
    stills: list[tuple[int, list[Network], np.ndarray]] = []

    def photograph(epoch: Epoch) -> None:
        if epoch.epoch == 0:  # a default rate that diverges is tried again, lower
            stills.clear()
        if not stills or epoch.epoch >= spacing * stills[-1][0]:
            used = np.flatnonzero(epoch.shares).tolist()
            stills.append(
                (epoch.epoch, [epoch.networks[i].copy() for i in used], epoch.shares[used])
            )

    fit = fit_model(data, settings, callbacks=Callbacks(observer=photograph))
    if fit.interruption:
        raise fit.interruption
    earlier = [
        replace(fit.model, networks=networks, shares=shares, kept_epoch=epoch, intervals=None)
        for epoch, networks, shares in stills
        if epoch < fit.model.kept_epoch
    ]
    return [*earlier, fit.model]
