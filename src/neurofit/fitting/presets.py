"""The members of the default network. They differ, so that any table suits some of them.

A new kind of member is a `MemberConfig` here, added to the efforts that should train it.
"""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.engine.rules.growth import TreeConfig
from neurofit.model.member import MemberConfig

SHARP = MemberConfig((64, 64, 64, 64), "silu", 0.025, 0.03, table_rate=1.0, table_spread=1.5)
# Decaying gains switch off the columns that do not matter.
SMOOTH = MemberConfig((64, 64, 64, 64), "silu", 0.01, 0.1, 0.1, 0.0, gain_rate=3.0, gain_decay=0.3)
DEEP = MemberConfig((64, 64, 64, 64), "relu", 0.02, 0.1, 0.5, 1.0, batch_factor=1.0)
WIDE = MemberConfig((256,), "relu", 0.02, 0.05, 0.5, 2.0)
LINEAR = MemberConfig((), "relu", 0.01, 0.1, 0.0, 0.0)
# A rough, bounded embedding outweighs the raw values, which suits wide tables with odd rows.
ROUGH = MemberConfig((64, 64, 64), "silu", 0.03, 0.1, 0.5, 4.0, gain_rate=2.0, gain_decay=0.5)
LARGE = MemberConfig((128, 128, 128), "relu", 0.02, 0.05, 1.0, 3.0)
CALM = MemberConfig((128, 128), "relu", 0.02, 0.1, 0.1, 2.0)
# Among many columns, this reads only the few that the rules found most useful.
FOCUSED = replace(SHARP, table_spread=0.5, table_rate=0.3, is_focused=True)
COLUMNS_WORTH_FOCUS = 20
_MANY_COLUMNS = 300
_ROWS_FOR_QUICK_TRIALS, _TRIAL_SHARE = 300, 3 / 8  # of the folds

# For a stated solver:
PLAIN_NETWORK = MemberConfig((64, 64), "relu", 1e-3, 0.0, table_rate=0.5, table_spread=0.3)
PLAIN_NEURON = replace(PLAIN_NETWORK, hidden=(), rate=3e-3)

RULES = TreeConfig(depth=8, rate=0.06, penalty=5.0, row_share=0.8, input_share=0.5, fewest_rows=2)

LABEL_TABLE_RATE = 3.0
SECOND_DECAY = 0.95
AVERAGING = 0.05
# Validation sees one member of a team, but predictions average them all, which cancels a little
# overfitting. So a later epoch that validates almost as well is the better one.
SLACK = 0.03
SLACK_WITH_LINK = 0.001  # all that can be learned of claims may be 3% of their deviance
CONSTANT_RATE_SHARE = 0.15  # of a member's peak rate, where there is no schedule


@dataclass(frozen=True)
class Effort:
    members: tuple[MemberConfig, ...]
    epoch_factor: float
    fold_factor: float

    @property
    def relative_time(self) -> float:
        return self.epoch_factor * self.fold_factor * len(self.members) / 6

    def epochs(self, n_rows: int, n_columns: int) -> int:
        """Fewer epochs for many rows, and for many columns, which overfit sooner."""
        for_rows = min(120, 40 * (n_rows / 8000) ** -0.4)
        for_columns = np.clip(20 / n_columns, 0.25, 1) ** 0.7
        fewest = np.clip(3e7 / n_rows, 2, 6)
        return round(self.epoch_factor * max(fewest, for_rows * for_columns))

    @property
    def most_trees(self) -> int:
        return round(400 * self.epoch_factor)

    def folds(self, n_rows: int) -> int:
        """At least two, so that every row trains some member."""
        return max(2, round(self.fold_factor * (8 if n_rows < 1500 else 3 if n_rows < 5000 else 2)))


EFFORTS = {
    "fast": Effort((SHARP, SMOOTH, LINEAR), 0.5, 0.5),
    "default": Effort((SHARP, SMOOTH, DEEP, WIDE, ROUGH, LINEAR), 1, 1),
    "best": Effort((SHARP, SMOOTH, DEEP, WIDE, ROUGH, LARGE, CALM, LINEAR), 1.5, 2),
}


def tree_config(n_rows: int, has_link: bool) -> TreeConfig:
    """Counts, claims and outcomes are noisy, so there a rule needs many more rows behind it."""
    if not has_link:
        return RULES
    penalty = max(RULES.penalty, n_rows / 250)
    return RULES._replace(depth=5, penalty=penalty, fewest_rows=round(penalty / 4) + 1)


def with_logarithm(configs: tuple[MemberConfig, ...], for_all: bool) -> tuple[MemberConfig, ...]:
    """Unless it is for all, a deep member on the logarithm takes the wide one's place."""
    if for_all:
        return tuple(replace(config, target_transform="log") for config in configs)
    return tuple(replace(DEEP, target_transform="log") if one == WIDE else one for one in configs)


def for_width(
    configs: tuple[MemberConfig, ...], n_folds: int, n_rows: int, n_columns: int
) -> tuple[tuple[MemberConfig, ...], int]:
    """Hundreds of columns cannot each have a curve of their own. If they outnumber the rows too,
    only the members that can switch columns off are worth their time."""
    if n_columns <= _MANY_COLUMNS:
        return configs, n_folds
    if n_columns > n_rows:
        configs = tuple(one for one in configs if one.gain_decay or not one.hidden)
        n_folds = min(n_folds, max(3, round(n_folds * (_MANY_COLUMNS / n_columns) ** 0.5)))
    return tuple(replace(one, table_rate=0.0) for one in configs), n_folds


def trial_folds(n_folds: int, n_rows: int) -> int:
    """For a fit that is only tested. It is a little worse, so the stated error is cautious."""
    if n_rows < _ROWS_FOR_QUICK_TRIALS:
        return n_folds
    return min(n_folds, max(2, round(_TRIAL_SHARE * n_folds)))


def team_patience(epochs: int) -> float:
    return max(4, 0.15 * epochs)


def validation_share(n_rows: int) -> float:
    return 1 / 8 if n_rows < 1500 else 0.08 if n_rows < 5000 else min(0.06, 10_000 / n_rows)


def batches_per_epoch(config: MemberConfig, n_rows: int) -> int:
    size = np.clip(config.batch_factor * np.sqrt(n_rows) // 8 * 8, 16, 1024)
    return max(1, n_rows // int(size))


def peak_rate(config: MemberConfig, n_rows: int) -> float:
    """Few rows make small, noisy batches, on which a high rate now and then ruins a member."""
    return min(config.rate, 0.01 * (n_rows / 300) ** 0.35)
