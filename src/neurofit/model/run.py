"""Running a fit's learners: for how long, at what rate, and again if they diverge."""

from dataclasses import replace

import numpy as np

from ..engine.descent import descend_for
from ..engine.lbfgs import minimise
from ..engine.referee import History, Referee
from ..engine.watch import Watch
from ..errors import DivergenceError
from ..wording import count, figure
from . import diagnosis, recipes
from .method import TUNED
from .teams import Teams

_RETRIES = 12
_TRIAL_EPOCHS = 30
_TRIAL_ROWS = 3_000_000  # row visits that finding a rate for an error message may spend per try
_PATIENCE = 10


class Run:
    def __init__(self, teams: Teams) -> None:
        self.teams, self.target, self.previous = teams, teams.problem.target, teams.problem.previous
        self.method, self.settings = teams.method, teams.settings

    def until_stable(self, watch: Watch) -> tuple[Referee, float | None]:
        """Train. A rate of our own choosing is lowered until it works; a stated one is not."""
        rate = self._first_rate()
        for retries_left in reversed(range(_RETRIES)):
            referee = self._train(rate, watch)
            if not self._has_diverged(referee):
                return referee, rate
            if referee.interruption:
                raise referee.interruption
            if self.settings.stated("learning_rate") or not retries_left:
                break
            rate = (rate or self.teams.default_rate()) / 4
        raise self._divergence(referee, rate or self.teams.default_rate())

    def whole_history(self, referee: Referee) -> History:
        if self.previous is None:
            return referee.history
        before, now = self.previous.history, referee.history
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

    def _train(self, rate: float | None, watch: Watch, most_epochs: int | None = None) -> Referee:
        method, settings, teams = self.method, self.settings, self.teams.learners(rate)
        patience = settings.given("n_iter_no_change", np.inf if method.anneals else _PATIENCE)
        has_folds = (
            method.anneals
            and len(teams[0]) > 1
            and len(teams[0][0].rows) < len(self.teams.problem.data)
        )
        referee = Referee(
            teams,
            self.target.unit,
            method.early_stopping,
            patience,
            watch,
            recipes.SLACK * has_folds,
        )
        epochs = self._epochs(int(teams[0][0].state["n_batches"]))
        if method.solver == "lbfgs":
            minimise(referee, epochs)
        else:
            until_settled = not (
                settings.stated("max_iter") or method.anneals or referee.early_stopping
            )
            descend_for(
                referee,
                min(epochs, most_epochs or epochs),
                anneal=method.anneals,
                until_settled=until_settled,
            )
        return referee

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

    def _has_diverged(self, referee: Referee) -> bool:
        first_cost = (self.previous or referee).history["cost"][0]
        return diagnosis.has_diverged(referee, first_cost)

    def _divergence(self, referee: Referee, rate: float) -> DivergenceError:
        suggested = min(self.teams.default_rate(), rate / 2)
        quiet = replace(referee.watch, callback=None, observer=None, on_progress=None, journal=None)
        trial_epochs = int(
            np.clip(_TRIAL_ROWS // self.teams.n_rows, 1, max(_TRIAL_EPOCHS, referee.n_epochs))
        )
        for _ in range(_RETRIES):
            suggested = float(f"{suggested:.2g}")
            if not self._has_diverged(self._train(suggested, quiet, trial_epochs)):
                break
            suggested /= 4
        costs = referee.history["cost"]
        end = figure(costs[-1], 3) if np.isfinite(costs[-1]) else "overflow"
        scale = (
            " Scaling the data (scale='auto') allows a higher one."
            if self.settings.scale is None
            else ""
        )
        return DivergenceError(
            f"Training diverged at a learning rate of {rate:g}: the cost went from "
            f"{figure(costs[0], 3)} to {end} in {count(referee.n_epochs, 'epoch')}. "
            f"A learning rate of {suggested:g} works.{scale}",
            self.whole_history(referee),
            suggested,
        )
