"""The record of a run: a cost for each epoch, and a validation error if it has validation rows."""

from dataclasses import dataclass, field

import numpy as np

_FEWEST_STEPS_TO_SETTLE = 200
_SETTLED_EXACT, _SETTLED_NOISY = 1e-6, 2e-3  # gains, as a share of the cost

type Curves = dict[str, list[float]]


@dataclass
class History:
    """Entry 0 is from before training."""

    cost: list[float] = field(default_factory=list)
    validation_mse: list[float] = field(default_factory=list)

    @property
    def n_epochs(self) -> int:
        return len(self.cost) - 1

    def has_settled(self, steps_per_epoch: int) -> bool:
        """Whether doubling the epochs has gained next to nothing."""
        costs, n = self.cost, self.n_epochs
        if n * steps_per_epoch < _FEWEST_STEPS_TO_SETTLE:
            return False
        halfway = np.mean(costs[3 * n // 8 : n // 2 + 1])
        now = np.mean(costs[7 * n // 8 :])
        tolerance = _SETTLED_EXACT if steps_per_epoch == 1 else _SETTLED_NOISY
        return bool(halfway - now <= tolerance * now or now <= 1e-20 * costs[0])

    def curves(self, earlier: Curves | None = None) -> Curves:
        """As a model keeps them, after those of the `earlier` runs. Gaps are NaN."""
        own = {name: values for name, values in vars(self).items() if values}
        if earlier is None:
            return own
        return {
            name: earlier.get(name, [np.nan] * len(earlier["cost"]))
            + own.get(name, [np.nan] * len(self.cost))[1:]
            for name in earlier | own
        }
