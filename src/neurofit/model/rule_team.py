"""The ensemble's rules, for the thresholds and exceptions that smooth networks blur."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.nn.objective import through_link
from neurofit.engine.rules.rules import Rules


@dataclass(frozen=True)
class RuleMember:
    """Its rules read the features in `RuleTeam.features`, and then each label's mean target."""

    rules: Rules
    start: float
    label_means: tuple[np.ndarray, ...]  # for each of `RuleTeam.labels`, by slot


@dataclass(frozen=True)
class RuleTeam:
    share: float  # of the prediction; the networks have the rest
    features: np.ndarray
    labels: np.ndarray  # the features that are a label's slot
    members: tuple[RuleMember, ...]
    link: str | None

    def outputs(self, X: np.ndarray) -> np.ndarray:
        """For rows of encoded features, in the units of the scaled target."""
        inputs = np.empty((len(X), len(self.features) + len(self.labels)), np.float32)
        inputs[:, : len(self.features)] = X[:, self.features]
        slots, total = X[:, self.labels].astype(int).T, np.zeros(len(X))
        for member in self.members:
            for k, means in enumerate(member.label_means):
                inputs[:, len(self.features) + k] = means[slots[k]]
            total += through_link(self.link, member.start + member.rules.outputs(inputs))
        return total[:, np.newaxis] / len(self.members)
