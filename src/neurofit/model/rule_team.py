"""The ensemble's rules, for the thresholds and exceptions that smooth networks blur."""

from dataclasses import dataclass
from functools import cached_property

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
        read, first_slots, label_means = self._lookups
        inputs = X.take(read, axis=1).astype(np.float32, copy=False)
        total = np.zeros(len(X))
        of_labels = inputs[:, len(self.features) :]
        slots = of_labels.astype(int) + first_slots
        for member, means in zip(self.members, label_means, strict=True):
            of_labels[:] = means[slots]
            total += through_link(self.link, member.start + member.rules.outputs(inputs))
        return total[:, np.newaxis] / len(self.members)

    @cached_property
    def _lookups(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The features that are read, where each label's means start, and each member's means."""
        ends = np.cumsum([0, *map(len, self.members[0].label_means)])
        means = [np.concatenate([[], *member.label_means]) for member in self.members]
        return np.concatenate([self.features, self.labels]), ends[:-1], means
