"""What happens after each epoch: validation, the history, early stopping and the callbacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from neurofit.engine.nn.examples import summed_loss
from neurofit.engine.parallel.threads import in_parallel

from .best_epochs import BestEpoch
from .callbacks import Callbacks, Epoch
from .early_stopping import EarlyStopping
from .ensemble_selection import select_teams
from .history import History
from .trainer import Snapshot, Trainer

_WINDOW = 2 / 3  # of the teams' patience: the epochs over which a team must have earned a share
_LEAST_SHARE = 0.05


class StopReason(Enum):
    FINISHED = 0  # it ran all its epochs
    SETTLED = 1
    NO_GAIN = 2
    CALLBACK = 3
    TIME_LIMIT = 4
    INTERRUPTED = 5
    BLOWN_UP = 6


@dataclass(frozen=True)
class Stop:
    """Why a run ended."""

    reason: StopReason
    interruption: BaseException | None = None  # to be raised once the model is saved or kept


class Monitor:
    """Follows teams of trainers. The n-th trainer of every team has the same validation rows.

    Validation judges the ensemble's prediction, since that is what users get. If it `keeps_best`,
    early stopping follows the validation loss, and the teams' epochs and shares are chosen on it.
    Otherwise early stopping, if there is any, follows the training cost.
    """

    def __init__(
        self,
        teams: Sequence[Sequence[Trainer]],
        target_units: np.ndarray,
        early_stopping: EarlyStopping | None,
        keeps_best: bool,
        callbacks: Callbacks,
        team_patience: float = np.inf,
    ) -> None:
        self.teams, self.target_units, self.callbacks = teams, target_units, callbacks
        self.early_stopping, self.keeps_best = early_stopping, keeps_best
        self.trainers = [trainer for team in teams for trainer in team]
        self.history = History()
        self.first_epoch = self.trainers[0].epoch
        self.validation_rows = np.concatenate([trainer.validation_rows for trainer in teams[0]])
        # As of the best epoch so far, until `restore_best` takes each team's own:
        self.team_shares = np.full(len(teams), 1 / len(teams))
        self.validation_outputs = np.empty((0, len(target_units)))
        self._best: list[BestEpoch] = []
        self._recent_shares = np.zeros((0, len(teams)))
        self._window = _WINDOW * team_patience
        if early_stopping and keeps_best:
            self._best = [
                BestEpoch(team, early_stopping.tolerance, team_patience) for team in teams
            ]

    @property
    def validates(self) -> bool:
        return len(self.validation_rows) > 0

    @property
    def last_epoch(self) -> int:
        return self.first_epoch + self.history.n_epochs

    @property
    def kept_epoch(self) -> int:
        """The latest, where the teams differ."""
        if not self._best:
            return self.last_epoch
        gains = [best.stopping.last_gain for best in self._best]
        return self.first_epoch + int(np.max(gains, where=self.team_shares > 0, initial=0))

    @property
    def shares(self) -> np.ndarray:
        """Each trainer's share in the prediction."""
        return np.repeat(self.team_shares / len(self.teams[0]), len(self.teams[0]))

    @property
    def leader(self) -> Trainer:
        return self.trainers[int(self.shares.argmax())]

    @property
    def needs_every_epoch(self) -> bool:
        return bool(self.validates or self.early_stopping or self.callbacks.are_listening)

    def exact_cost(self) -> float:
        n_jobs = self.callbacks.n_jobs
        if len(self.trainers) == 1:
            return self.trainers[0].cost(n_jobs)

        def cost_of(trainer: Trainer) -> float:
            return trainer.last_results[0] if trainer.is_retired else trainer.cost()

        return float(np.mean(list(in_parallel(cost_of, self.trainers, n_jobs))))

    def record(
        self, costs: Sequence[float], outputs: Sequence[np.ndarray] = (), stop: Stop | None = None
    ) -> Stop | None:
        """Note the epochs just run, with each trainer's validation outputs if they are known.

        Returns why the run should end, if it should: `stop`, or else a reason of its own.
        """
        self.history.cost += costs
        stopping, n_epochs = self.early_stopping, self.history.n_epochs
        if self.validates:
            self._validate(outputs or [trainer.validation_outputs() for trainer in self.trainers])
        if stopping and not self.keeps_best:
            stopping.is_gain(costs[-1], n_epochs)
        if self.callbacks.are_listening:
            self.callbacks.observe(epoch := self._epoch())
            if not stop and n_epochs and self.callbacks.asks_to_stop(epoch):
                return Stop(StopReason.CALLBACK)
        if not stop and stopping and stopping.is_out_of_patience(n_epochs):
            return Stop(StopReason.NO_GAIN)
        return stop

    def restore_best(self) -> None:
        for best in self._best:
            best.put_back()
        if self._best and all(best.parameters for best in self._best):
            by_team = np.array([best.outputs for best in self._best])
            self.team_shares, self.validation_outputs = self._blend(by_team)

    def present_outputs(self) -> np.ndarray:
        """The ensemble's validation outputs, from the weights as they are now."""

        def weighted(number: int) -> np.ndarray:
            team = self.teams[number]
            outputs = [trainer.validation_outputs() for trainer in team]
            return self.team_shares[number] * self._on_one_scale(team, outputs)

        with_a_share = np.flatnonzero(self.team_shares).tolist()
        return np.sum(list(in_parallel(weighted, with_a_share, self.callbacks.n_jobs)), axis=0)

    def snapshot(self) -> Snapshot:
        snapshot = {
            "team_shares": self.team_shares,
            "recent_shares": self._recent_shares,
            "validation_outputs": self.validation_outputs,
            **{name: np.array(values) for name, values in vars(self.history).items()},
        }
        if self.early_stopping:
            snapshot["early_stopping"] = self.early_stopping.snapshot()
        for i, part in enumerate(self._parts):
            snapshot |= {f"{name}.{i}": values for name, values in part.snapshot().items()}
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self.team_shares = snapshot["team_shares"]
        self._recent_shares = snapshot["recent_shares"]
        self.validation_outputs = snapshot["validation_outputs"]
        self.history = History(snapshot["cost"].tolist(), snapshot["validation_mse"].tolist())
        if self.early_stopping:
            self.early_stopping.restore(snapshot["early_stopping"])
        for i, part in enumerate(self._parts):
            part.restore({name: snapshot[f"{name}.{i}"] for name in part.snapshot()})

    @property
    def _parts(self) -> list[Trainer | BestEpoch]:
        return [*self.trainers, *self._best]

    def _blend(self, by_team: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The teams' shares, and their validation outputs together."""
        first, shares = self.trainers[0], self.team_shares
        if self.keeps_best:
            shares = select_teams(first.loss, first.split.data, self.validation_rows, by_team)
        return shares, np.einsum("t,trk->rk", shares[shares > 0], by_team[shares > 0])

    def _epoch(self) -> Epoch:
        mse = self.history.validation_mse[-1] if self.validates else None
        networks = [trainer.network for trainer in self.trainers]
        return Epoch(self.last_epoch, self.history.cost[-1], mse, networks, self.shares)

    def _on_one_scale(self, team: Sequence[Trainer], outputs: Sequence[np.ndarray]) -> np.ndarray:
        """A team's validation outputs. Those of a logarithm are raised to means."""
        own = np.concatenate(outputs)
        data = team[0].split.data
        rows = self.validation_rows
        if logs := team[0].view.transform:
            own[:] = logs.raised(own, logs.shortfall(own, data.y[rows], data.weights_of(rows)))
        return own

    def _retire_losers(self, shares: np.ndarray) -> None:
        """A team that the blend has passed over for a while seldom catches up."""
        self._recent_shares = np.vstack([self._recent_shares, shares])[-round(self._window) :]
        if self.history.n_epochs >= 2 * self._window:
            for loser in np.flatnonzero(self._recent_shares.mean(axis=0) < _LEAST_SHARE).tolist():
                for trainer in self.teams[loser]:
                    if len(trainer.network.sizes) > 2:  # a line starts slowly, and costs little
                        trainer.is_retired = True

    def _validate(self, outputs: Sequence[np.ndarray]) -> None:
        loss, data, rows = self.trainers[0].loss, self.trainers[0].split.data, self.validation_rows
        n_folds = len(self.teams[0])
        by_team = np.array(
            [
                self._on_one_scale(team, outputs[number * n_folds :][:n_folds])
                for number, team in enumerate(self.teams)
            ]
        )
        shares, predicted = self._blend(by_team)
        for best, own in zip(self._best, by_team, strict=False):
            best.record(own, summed_loss(loss, data, rows, own), self.history.n_epochs)
        if self._best and self._window < np.inf:
            self._retire_losers(shares)

        with np.errstate(over="ignore", invalid="ignore"):  # a diverging run is reported later
            y = data.y[rows]
            errors = np.where(np.isnan(y), 0, (predicted - y) * self.target_units)
            squares = (errors**2).sum(axis=1) / (~np.isnan(y)).sum(axis=1)
            self.history.validation_mse.append(
                float(np.average(squares, weights=data.weights_of(rows)))
            )
        if not (self.early_stopping and self.keeps_best):
            self.validation_outputs = predicted
        elif self.early_stopping.is_gain(
            summed_loss(loss, data, rows, predicted), self.history.n_epochs
        ):
            self.team_shares, self.validation_outputs = shares, predicted
