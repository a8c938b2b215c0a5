"""Each team's best epoch. Members overfit at different paces, so each team keeps its own."""

from collections.abc import Sequence

import numpy as np

from .early_stopping import EarlyStopping
from .trainer import Snapshot, Trainer

_CLEARLY_WORSE = 1.08  # times a team's best loss


class BestEpoch:
    """A team's weights and validation outputs as of its last gain."""

    def __init__(self, team: Sequence[Trainer], tolerance: float, patience: float) -> None:
        """The team retires after `patience` epochs with no gain, if it has got clearly worse."""
        self.team = team
        self.stopping = EarlyStopping(patience, tolerance)
        self.parameters: list[np.ndarray] = []
        self.outputs = np.zeros(0)

    def record(self, outputs: np.ndarray, loss: float, epoch: int) -> None:
        stopping = self.stopping
        if stopping.is_gain(loss, epoch):
            self.outputs = outputs
            self.parameters = [one.network.net.parameters.copy() for one in self.team]
        elif stopping.is_out_of_patience(epoch) and loss > _CLEARLY_WORSE * stopping.best_loss:
            for trainer in self.team:
                trainer.is_retired = True

    def put_back(self) -> None:
        for trainer, parameters in zip(self.team, self.parameters, strict=False):
            trainer.network.net.parameters[:] = parameters

    def snapshot(self) -> Snapshot:
        return {
            "stopping": self.stopping.snapshot(),
            "outputs": self.outputs,
            "parameters": np.array(self.parameters),
            "is_retired": np.array([float(self.team[0].is_retired)]),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.stopping.restore(snapshot["stopping"])
        self.outputs = snapshot["outputs"]
        self.parameters = list(snapshot["parameters"])
        for trainer in self.team:
            trainer.is_retired = bool(snapshot["is_retired"][0])
