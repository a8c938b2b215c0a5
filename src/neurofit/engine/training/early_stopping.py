"""Early stopping: which epoch to keep, and when to give up waiting for a better one."""

from dataclasses import dataclass

import numpy as np


@dataclass
class EarlyStopping:
    """Follows one loss. Epochs are counted from the start of the run.

    An epoch counts as a gain if its loss is below the best times 1 + `tolerance`. A positive
    tolerance favours later epochs, and a negative one demands a clear gain.
    """

    patience: float
    tolerance: float = 0.0
    best_loss: float = np.inf
    best_epoch: int = 0
    last_gain: int = 0

    def is_gain(self, loss: float, epoch: int) -> bool:
        """Record an epoch's loss, and return whether it counts as a gain."""
        # The untrained start gets no tolerance: an epoch that is no better must not replace it.
        tolerance = self.tolerance if self.best_epoch > 0 else 0
        if not loss < self.best_loss * (1 + tolerance):
            return False
        if loss < self.best_loss:
            self.best_loss, self.best_epoch = loss, epoch
        self.last_gain = epoch
        return True

    def is_out_of_patience(self, epoch: int) -> bool:
        return epoch - self.last_gain >= self.patience

    def snapshot(self) -> np.ndarray:
        return np.array([self.best_loss, self.best_epoch, self.last_gain])

    def restore(self, snapshot: np.ndarray) -> None:
        self.best_loss, self.best_epoch, self.last_gain = snapshot[0], *map(int, snapshot[1:])
