"""Running a fit's trainers: for how long, at what rate, and again if they diverge."""

from dataclasses import replace

import numpy as np

from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.lbfgs import minimise
from neurofit.engine.training.loop import descend_for
from neurofit.engine.training.monitor import History, Monitor
from neurofit.errors import DivergenceError
from neurofit.wording import count, figure

from . import convergence, presets
from .ensemble import Ensemble
from .plan import TUNED

_RETRIES = 12
_TRIAL_EPOCHS = 30
_TRIAL_ROWS = 3_000_000  # row visits that finding a rate for an error message may spend per try
_PATIENCE = 10


class Run:
    def __init__(self, teams: Ensemble) -> None:
        self.teams, self.target, self.previous = teams, teams.problem.target, teams.problem.previous
        self.method, self.settings = teams.method, teams.settings

    def until_stable(self, callbacks: Callbacks) -> tuple[Monitor, float | None]:
        """Train. A rate of our own choosing is lowered until it works; a stated one is not."""
        rate = self._first_rate()
        for retries_left in reversed(range(_RETRIES)):
            monitor = self._train(rate, callbacks)
            if not self._has_diverged(monitor):
                return monitor, rate
            if monitor.interruption:
                raise monitor.interruption
            if self.settings.stated("learning_rate") or not retries_left:
                break
            rate = (rate or self.teams.default_rate()) / 4
        raise self._divergence(monitor, rate or self.teams.default_rate())

    def whole_history(self, monitor: Monitor) -> History:
        if self.previous is None:
            return monitor.history
        before, now = self.previous.history, monitor.history
        return {
            name: before.get(name, [np.nan] * len(before["cost"]))
            + now.get(name, [np.nan] * len(now["cost"]))[1:]
            for name in before | now
        }

    def _first_rate(self) -> float | None:
        settings, previous = self.settings, self.previous
        if settings.stated("learning_rate"):
            return float(settings.learning_rate)
        if self.method.solver in (TUNED, "lbfgs"):
            return None
        # A default rate carries over, so that 50 epochs and 50 more equal 100.
        same = ("solver", "learning_rate", "batch_size", "n_batches", "alpha")
        if previous and all(
            getattr(previous.settings, name) == getattr(settings, name) for name in same
        ):
            return previous.learning_rate or self.teams.default_rate()
        return self.teams.default_rate()

    def _train(
        self, rate: float | None, callbacks: Callbacks, most_epochs: int | None = None
    ) -> Monitor:
        method, settings, teams = self.method, self.settings, self.teams.trainers(rate)
        patience = settings.given("n_iter_no_change", np.inf if method.anneals else _PATIENCE)
        has_folds = (
            method.anneals
            and len(teams[0]) > 1
            and len(teams[0][0].rows) < len(self.teams.problem.data)
        )
        monitor = Monitor(
            teams,
            self.target.unit,
            method.early_stopping,
            patience,
            callbacks,
            presets.SLACK * has_folds,
        )
        epochs = self._epochs(int(teams[0][0].state["n_batches"]))
        if method.solver == "lbfgs":
            minimise(monitor, epochs)
        else:
            until_settled = not (
                settings.stated("max_iter") or method.anneals or monitor.early_stopping
            )
            descend_for(
                monitor,
                min(epochs, most_epochs or epochs),
                anneal=method.anneals,
                until_settled=until_settled,
            )
        return monitor

    def _epochs(self, steps_per_epoch: int) -> int:
        method, settings = self.method, self.settings
        if method.one_pass:
            return 1
        if settings.stated("max_iter"):
            return int(settings.max_iter)
        if method.anneals:
            return method.effort.epochs(self.teams.n_rows, len(self.teams.problem.encoder.columns))
        if method.solver == "lbfgs":
            return 5000 if method.is_neuron else 1000
        # A cap: these runs end once they have settled.
        return int(
            np.clip((500_000 if method.is_neuron else 20_000) // steps_per_epoch, 200, 50_000)
        )

    def _has_diverged(self, monitor: Monitor) -> bool:
        first_cost = (self.previous or monitor).history["cost"][0]
        return convergence.has_diverged(monitor, first_cost)

    def _divergence(self, monitor: Monitor, rate: float) -> DivergenceError:
        suggested = min(self.teams.default_rate(), rate / 2)
        quiet = replace(
            monitor.callbacks, callback=None, observer=None, on_progress=None, checkpointer=None
        )
        trial_epochs = int(
            np.clip(_TRIAL_ROWS // self.teams.n_rows, 1, max(_TRIAL_EPOCHS, monitor.n_epochs))
        )
        for _ in range(_RETRIES):
            suggested = float(f"{suggested:.2g}")
            if not self._has_diverged(self._train(suggested, quiet, trial_epochs)):
                break
            suggested /= 4
        costs = monitor.history["cost"]
        end = figure(costs[-1], 3) if np.isfinite(costs[-1]) else "overflow"
        scale = (
            " Scaling the data (scale='auto') allows a higher one."
            if self.settings.scale is None
            else ""
        )
        return DivergenceError(
            f"Training diverged at a learning rate of {rate:g}: the cost went from "
            f"{figure(costs[0], 3)} to {end} in {count(monitor.n_epochs, 'epoch')}. "
            f"A learning rate of {suggested:g} works.{scale}",
            self.whole_history(monitor),
            suggested,
        )
