"""Watching a run: its history, its best epoch, and when it should end."""

from collections.abc import Sequence

import numpy as np

from neurofit.engine.jit.compile import kernel
from neurofit.engine.nn import losses
from neurofit.engine.nn.losses import Loss
from neurofit.engine.nn.passes import Examples, row_weight, summed_loss

from .callbacks import Callbacks, Epoch
from .trainer import Snapshot, Trainer

_BLEND_PICKS = 16
_ENDINGS = ("finished", "settled", "no gain", "callback", "time", "interrupted")

History = dict[str, list[float]]


class Monitor:
    """Follows teams of trainers. The n-th trainer of every team has the same validation rows.

    Validation judges the teams' blend, since that is what will predict. Under early stopping,
    each team's share in the blend is chosen there too.
    """

    def __init__(
        self,
        teams: Sequence[Sequence[Trainer]],
        target_units: np.ndarray,
        early_stopping: bool,
        patience: float,
        callbacks: Callbacks,
        slack: float = 0.0,
    ) -> None:
        """A later epoch is kept over the best if its loss is higher by under `slack`, a share."""
        self.teams, self.target_units, self.callbacks = teams, target_units, callbacks
        self.patience, self.slack = patience, slack
        self.trainers = [trainer for team in teams for trainer in team]
        self.validation_rows = np.concatenate([trainer.validation_rows for trainer in teams[0]])
        self.validates = len(self.validation_rows) > 0
        self.early_stopping = early_stopping and self.validates
        self.history: History = {"cost": [], **({"validation_mse": []} if self.validates else {})}
        self.ending = "finished"  # one of _ENDINGS
        self.interruption: BaseException | None = None
        self.first_epoch = self.kept_epoch = self.trainers[0].epoch
        self.team_shares = np.full(len(teams), 1 / len(teams))
        self.validation_outputs = np.empty((0, len(target_units)))
        self._best_loss, self._best_epoch_count = np.inf, 0
        self._best_parameters: list[np.ndarray] = []

    @property
    def n_epochs(self) -> int:
        return len(self.history["cost"]) - 1

    @property
    def shares(self) -> np.ndarray:
        """Each trainer's share in the blend."""
        return np.repeat(self.team_shares / len(self.teams[0]), len(self.teams[0]))

    @property
    def needs_every_epoch(self) -> bool:
        callbacks, blocks = self.callbacks, self.trainers[0].split.blocks
        return bool(
            self.validates
            or blocks
            or callbacks.callback
            or callbacks.observer
            or callbacks.checkpointer
        )

    def exact_cost(self) -> float:
        return float(np.mean([trainer.cost(self.callbacks.n_jobs) for trainer in self.trainers]))

    def record(self, costs: Sequence[float], outputs: Sequence[np.ndarray] | None = None) -> bool:
        """Note the epochs just run, with each trainer's validation outputs if they are at hand.
        Returns whether the run should go on."""
        self.history["cost"] += costs
        if self.validates:
            self._validate(outputs or [trainer.validation_outputs() for trainer in self.trainers])
        epoch = self.first_epoch + self.n_epochs
        if not self.early_stopping:
            self.kept_epoch = epoch
        if self.callbacks.callback or self.callbacks.observer:
            self._tell(epoch)
        if self.ending == "finished" and epoch - self.kept_epoch >= self.patience:
            self.ending = "no gain"
        return self.ending == "finished"

    def snapshot(self) -> Snapshot:
        counts = [self.kept_epoch, self._best_epoch_count, _ENDINGS.index(self.ending)]
        snapshot = {
            "counts": np.array(counts),
            "best_loss": np.array([self._best_loss]),
            "team_shares": self.team_shares,
            "validation_outputs": self.validation_outputs,
            **{name: np.array(values) for name, values in self.history.items()},
            **{f"best.{i}": best for i, best in enumerate(self._best_parameters)},
        }
        for i, trainer in enumerate(self.trainers):
            snapshot |= {f"{name}.{i}": part for name, part in trainer.snapshot().items()}
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self.kept_epoch, self._best_epoch_count, ending = snapshot["counts"].tolist()
        self.ending, self._best_loss = _ENDINGS[ending], snapshot["best_loss"][0]
        self.team_shares = snapshot["team_shares"]
        self.validation_outputs = snapshot["validation_outputs"]
        self.history = {name: snapshot[name].tolist() for name in self.history}
        for i, trainer in enumerate(self.trainers):
            trainer.restore({name: snapshot[f"{name}.{i}"] for name in trainer.snapshot()})
            self._best_parameters += [snapshot[f"best.{i}"]] if "best.0" in snapshot else []

    def restore_best(self) -> None:
        for trainer, parameters in zip(self.trainers, self._best_parameters, strict=False):
            trainer.network.net.parameters[:] = parameters

    def _tell(self, number: int) -> None:
        mse = self.history["validation_mse"][-1] if self.validates else None
        networks = [trainer.network for trainer in self.trainers]
        epoch = Epoch(number, self.history["cost"][-1], mse, networks, self.shares)
        if self.callbacks.observer:
            self.callbacks.observer(epoch)
        if self.callbacks.callback and self.n_epochs and self.ending == "finished":
            answer = self.callbacks.callback(epoch)
            if isinstance(answer, bool | np.bool_) and answer:
                self.ending = "callback"

    def _validate(self, outputs: Sequence[np.ndarray]) -> None:
        loss, data, rows = self.trainers[0].loss, self.trainers[0].data, self.validation_rows
        by_team = np.concatenate(outputs).reshape(len(self.teams), len(rows), -1)
        picks = np.ones(len(self.teams))
        if self.early_stopping and len(self.teams) > 1:
            _pick_teams(loss, data, rows, by_team, np.zeros_like(by_team[0]), picks)
        shares = picks / picks.sum()
        blend = np.einsum("t,trk->rk", shares, by_team)

        with np.errstate(over="ignore", invalid="ignore"):  # a diverging run is reported later
            squares = (((blend - data.y[rows]) * self.target_units) ** 2).mean(axis=1)
            mse = (
                np.average(squares, weights=data.weights[rows])
                if len(data.weights)
                else squares.mean()
            )
        self.history["validation_mse"].append(float(mse))
        blend_loss = summed_loss(loss, data, rows, blend)
        if not self.early_stopping:
            self.validation_outputs = blend
        elif blend_loss < self._best_loss * (1 + self.slack * (self._best_epoch_count > 0)):
            if blend_loss < self._best_loss:
                self._best_loss, self._best_epoch_count = blend_loss, self.n_epochs
            self.team_shares, self.validation_outputs = shares, blend
            self.kept_epoch = self.first_epoch + self.n_epochs
            self._best_parameters = [one.network.net.parameters.copy() for one in self.trainers]


@kernel
def _pick_teams(
    loss: Loss,
    data: Examples,
    rows: np.ndarray,
    outputs: np.ndarray,
    summed: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Add to the blend, again and again, the team that helps it most (Caruana et al., 2004)."""
    for team in range(len(picks)):
        picks[team] = 0
    for n_picks in range(1, _BLEND_PICKS + 1):
        best, best_loss, share = 0, np.inf, 1 / n_picks
        for team in range(len(picks)):
            team_loss = 0.0
            for k in range(summed.shape[1]):
                for r in range(len(rows)):
                    blend = share * (summed[r, k] + outputs[team, r, k])
                    value, _ = losses.value_and_slope(loss, k, blend, data.y[rows[r], k])
                    team_loss += row_weight(data, rows[r]) * value
            if team_loss < best_loss:
                best, best_loss = team, team_loss
        picks[best] += 1
        for r in range(len(rows)):
            for k in range(summed.shape[1]):
                summed[r, k] += outputs[best, r, k]
