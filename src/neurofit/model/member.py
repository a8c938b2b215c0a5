"""One network of an ensemble, with what makes it differ from the others."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.nn.network import Network, outputs_for
from neurofit.engine.training.member_view import MemberView


@dataclass(frozen=True)
class MemberConfig:
    """How a member is built and trained. `fitting/presets.py` has those in use."""

    hidden: tuple[int, ...]
    activation: str
    rate: float
    decay: float
    table_rate: float  # how fast an ordered column's embedding learns; 0 leaves it out
    table_spread: float  # how rough that embedding starts
    batch_factor: float = 1.4  # a batch is this times the root of the rows
    gain_rate: float = 1.0
    gain_decay: float = 0.0
    is_focused: bool = False  # whether it reads only the most useful columns
    target_transform: str | None = None  # "log" to learn the target's logarithm


@dataclass(frozen=True)
class Member:
    network: Network
    share: float  # of the prediction
    config: MemberConfig
    view: MemberView = MemberView()  # noqa: RUF009 (it is frozen)

    def outputs(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For rows of encoded features, in the units of the scaled target."""
        return self.view.shared_outputs(outputs_for(self.network, self.view.inputs(X), rows))
