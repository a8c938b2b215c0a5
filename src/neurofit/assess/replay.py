"""Training again with a camera on: the model as it was along the way."""

from dataclasses import replace

import numpy as np

from ..engine.network import Network
from ..engine.referee import Epoch
from ..model.dataset import Dataset
from ..model.fit import fit_model
from ..model.method import choose_method
from ..model.model import Model
from ..settings import Settings

MOST_ROWS = 5000


def replay(data: Dataset, settings: Settings, spacing: float = 1.15) -> list[Model]:
    """Models from the start to the end of a fit, each `spacing` times as many epochs in.

    An exact solve has no way to show, so gradient descent stands in for it.
    """
    if choose_method(settings, one_pass=False).solver == "exact":
        settings = replace(settings, solver="sgd" if len(data) < 1000 else "mbgd")
        settings = replace(settings, max_iter=settings.given("max_iter", 100))
    stills: list[tuple[int, list[Network], np.ndarray]] = []

    def photograph(epoch: Epoch) -> None:
        if epoch.epoch == 0:  # a default rate that diverges is tried again, lower
            stills.clear()
        if not stills or epoch.epoch >= spacing * stills[-1][0]:
            used = np.flatnonzero(epoch.shares).tolist()
            stills.append(
                (epoch.epoch, [epoch.networks[i].copy() for i in used], epoch.shares[used])
            )

    fit = fit_model(data.sample(MOST_ROWS), replace(settings, callback=None), observer=photograph)
    if fit.interruption:
        raise fit.interruption
    earlier = [
        replace(fit.model, networks=networks, shares=shares, kept_epoch=epoch, intervals=None)
        for epoch, networks, shares in stills
        if epoch < fit.model.kept_epoch
    ]
    return [*earlier, fit.model]
