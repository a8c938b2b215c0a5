"""Running a study's fits, with one progress bar and one time limit shared among them."""

import time
from dataclasses import dataclass, field, replace

from neurofit.data.dataset import Dataset
from neurofit.engine.training.callbacks import Callbacks
from neurofit.fitting import presets
from neurofit.fitting.fit import fit_model
from neurofit.model.model import Model
from neurofit.settings import NetworkSettings, Settings


def fit_size(settings: Settings, n_rows: int) -> float:
    """A fit's time grows more slowly than its rows, and a neuron's is slight."""
    factor = (
        presets.EFFORTS[settings.effort].relative_time
        if isinstance(settings, NetworkSettings)
        else 0.05
    )
    return factor * n_rows**0.6


@dataclass
class Fitter:
    validation: Dataset | None
    callbacks: Callbacks
    planned: float  # the sum of the fits' sizes
    deadline: float | None
    done: float = 0.0
    kept: dict[str, Model] = field(default_factory=dict)  # by kind, the models that could be saved

    def __call__(
        self, data: Dataset, settings: Settings, is_kept: bool = False, is_trial: bool = False
    ) -> Model:
        size = fit_size(settings, data.n_rows)
        callbacks = self.callbacks
        if self.deadline is not None:
            share = size / max(size, self.planned - self.done)
            seconds = max(0.05, share * (self.deadline - time.monotonic()))
            callbacks = replace(callbacks, deadline=time.monotonic() + seconds)
        start, stop = (min(1, done / self.planned) for done in (self.done, self.done + size))
        settings = settings if is_kept else replace(settings, callback=None)
        fit = fit_model(
            data,
            settings,
            self.validation,
            is_trial=is_trial,
            callbacks=callbacks.between(start, stop),
        )
        self.done += size
        if is_kept:
            self.kept[settings.kind] = fit.model
        if fit.interruption:
            raise fit.interruption
        return fit.model
