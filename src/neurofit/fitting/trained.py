"""What a solver returns, from which the model is made."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.training.history import Curves
from neurofit.findings import Finding
from neurofit.model.equation import Equation
from neurofit.model.member import Member
from neurofit.model.model import TrainingState
from neurofit.model.rule_team import RuleTeam
from neurofit.tables.encoding.encoder import Encoder


@dataclass(frozen=True)
class Trained:
    members: tuple[Member, ...]
    state: TrainingState
    history: Curves
    n_rows: int
    alpha: float
    findings: list[Finding]
    equation: Equation | None
    rules: RuleTeam | None = None
    encoder: Encoder | None = None  # if the solver has put labels' effects into it
    kept_epoch: int = 1
    learning_rate: float | None = None
    # Rows and their out-of-sample predictions, on which the intervals are calibrated.
    unseen: tuple[np.ndarray, np.ndarray] | None = None
    interruption: BaseException | None = None
