"""Growing rules on the networks' folds, and giving them the share that validation supports."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.engine.nn.examples import summed_loss
from neurofit.engine.nn.objective import Objective, through_link
from neurofit.engine.parallel.threads import in_parallel
from neurofit.engine.rules.growth import Grower, joined
from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.trainer import TrainValidationSplit
from neurofit.model.rule_team import RuleMember, RuleTeam
from neurofit.tables.encoding.encoder import PROJECTION, Encoder

from .initialization import weighted_sum_for
from .presets import tree_config

_TREES_PER_ROUND, _PATIENCE = 20, 2  # in rounds
_MOST_ROWS = 100_000
_SHARE_OF_TIME_LIMIT = 0.15
_USEFUL_SOURCES = (3, 24)  # the fewest and the most
_LABEL_FOLDS, _LABEL_PRIOR_ROWS = 5, 3
# The share starts from a guess, which few or heavy-tailed validation rows can hardly move.
_USUAL_SHARE, _ROWS_BEHIND_THAT, _LEAST_SHARE = 0.4, 8, 0.04


@dataclass(frozen=True)
class _Fold:
    grower: Grower
    objective: Objective
    y: np.ndarray
    weights: np.ndarray  # so scaled that a row's curvature starts at about 1
    start: float
    label_means: tuple[np.ndarray, ...]
    held_out: np.ndarray  # the places of the validation rows among the grower's

    def grow(self) -> np.ndarray:
        grower, derivatives = self.grower, self.objective.derivatives
        for _ in range(_TREES_PER_ROUND):
            at = derivatives(self.y, self.start + grower.predicted)
            grower.add_tree(-at.slope * self.weights, at.curvature * self.weights)
        return through_link(self.objective.link, self.start + grower.predicted[self.held_out])


@dataclass(frozen=True)
class GrownRules:
    team: RuleTeam  # with no share yet
    outputs: np.ndarray  # for the validation rows
    y: np.ndarray
    weights: np.ndarray  # with which squared errors stand for the loss
    useful_features: list[np.ndarray]  # for each fold, by its training rows alone

    def blended(self, of_networks: np.ndarray) -> tuple[RuleTeam | None, np.ndarray]:
        """The rules if they help the networks' validation outputs, and the outputs of both."""
        share = _share(of_networks[:, 0], self.outputs, self.y, self.weights)
        if share < _LEAST_SHARE:
            return None, of_networks
        mixed = (1 - share) * of_networks + share * self.outputs[:, np.newaxis]
        return replace(self.team, share=share), mixed


def grow_rules(
    splits: list[TrainValidationSplit],
    encoder: Encoder,
    directions: np.ndarray,
    objective: Objective,
    most_trees: int,
    seed: int,
    callbacks: Callbacks,
) -> GrownRules:
    embedding = encoder.embedding()
    n_slots = {one.column: one.slots for one in embedding.lookups if not one.ordered}
    labels = np.array(list(n_slots), int)
    features = np.r_[: embedding.n_direct, labels]
    directions = np.pad(directions[features], (0, len(labels)))
    folds = [
        _fold(split, objective, features, directions, n_slots, seed + k)
        for k, split in enumerate(splits)
    ]
    data = splits[0].data
    rows = np.concatenate([split.validation_rows for split in splits])
    y, weights = data.y[rows, 0], data.weights_of(rows)

    def grown() -> np.ndarray:
        return np.concatenate(list(in_parallel(_Fold.grow, folds, callbacks.n_jobs)))

    def loss_of(outputs: np.ndarray) -> float:
        return summed_loss(
            objective.loss(np.ones(1), np.ones(1)), data, rows, outputs[:, np.newaxis]
        )

    seconds_to_leave = (1 - _SHARE_OF_TIME_LIMIT) * callbacks.seconds_left
    rounds, best = [grown()], 0
    while len(rounds) * _TREES_PER_ROUND < most_trees and len(rounds) - best <= _PATIENCE:
        if callbacks.seconds_left < seconds_to_leave:
            break
        rounds.append(grown())
        if loss_of(rounds[-1]) < loss_of(rounds[best]):
            best = len(rounds) - 1
        callbacks.report(len(rounds) * _TREES_PER_ROUND / most_trees)
    useful = [_useful(encoder, np.r_[features, labels], one.grower.work.gains) for one in folds]
    n_trees = (best + 1) * _TREES_PER_ROUND
    members = tuple(
        RuleMember(joined(one.grower.trees[:n_trees]), one.start, one.label_means) for one in folds
    )
    team = RuleTeam(0.0, features, labels, members, objective.link)
    return GrownRules(team, rounds[best], y, weights / objective.variance(rounds[best]), useful)


def _useful(encoder: Encoder, tested: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The features of the sources that gained the most."""
    features = encoder.plan.features
    sources = np.where(
        features["operation"] == PROJECTION, len(encoder.sources), features["source"]
    )
    by_source = np.bincount(sources[tested], gains, sources.max() + 1)
    floor = max(3 * np.median(by_source[np.unique(sources)]), 0.02 * by_source.max())
    n_kept = np.clip((by_source > floor).sum(), *_USEFUL_SOURCES)
    return np.flatnonzero(np.isin(sources, np.argsort(-by_source, kind="stable")[:n_kept]))


def faded(rules: RuleTeam | None, n_earlier: int, n_rows: int) -> RuleTeam | None:
    """Rules cannot learn from further rows, so they count for less as those come."""
    return rules and replace(rules, share=rules.share * n_earlier / n_rows)


def _fold(
    split: TrainValidationSplit,
    objective: Objective,
    features: np.ndarray,
    directions: np.ndarray,
    n_slots: dict[int, int],
    seed: int,
) -> _Fold:
    data = split.data
    training = split.rows[:: 1 + len(split.rows) // _MOST_ROWS]
    rows = np.r_[training, split.validation_rows]
    n_training = len(training)
    weights = data.weights_of(rows)
    y = data.y[rows, 0].astype(float)
    mean = np.average(y[:n_training], weights=weights[:n_training])
    start = float(weighted_sum_for(objective.link or "linear", mean, 1e-6))
    by_label = [
        _label_means(data.X[rows, place].astype(int), size, y - mean, weights, n_training)
        for place, size in n_slots.items()
    ]
    X = np.column_stack([data.X[np.ix_(rows, features)], *(own for _, own in by_label)])
    grower = Grower(X, n_training, directions, tree_config(n_training, bool(objective.link)), seed)
    label_means = tuple(means for means, _ in by_label)
    weights = weights / objective.derivatives(np.array(mean), np.array(start)).information
    return _Fold(
        grower, objective, y, weights, start, label_means, np.arange(n_training, len(rows))
    )


def _label_means(
    slots: np.ndarray, n_slots: int, y: np.ndarray, weights: np.ndarray, n_training: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each slot's mean target in training, and for each row one that its own target is not in."""
    folds = np.arange(n_training) % _LABEL_FOLDS
    cells = folds * n_slots + slots[:n_training]
    sums, sizes = (
        np.bincount(cells, one[:n_training], _LABEL_FOLDS * n_slots).reshape(-1, n_slots)
        for one in (weights * y, weights)
    )
    means = sums.sum(axis=0) / (sizes.sum(axis=0) + _LABEL_PRIOR_ROWS)
    of_others = (sums.sum(axis=0) - sums) / (sizes.sum(axis=0) - sizes + _LABEL_PRIOR_ROWS)
    own = np.r_[of_others.ravel()[cells], means[slots[n_training:]]]
    return means.astype(np.float32), own.astype(np.float32)


def _share(networks: np.ndarray, rules: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Least squares, drawn towards the usual share."""
    squares, gaps = weights * (y - networks) ** 2, rules - networks
    if not squares.sum() > 0:
        return 0.0
    prior_weight = _ROWS_BEHIND_THAT * (squares @ squares) / squares.sum()
    share = (weights @ ((y - networks) * gaps) + prior_weight * _USUAL_SHARE) / (
        weights @ gaps**2 + prior_weight
    )
    return float(np.clip(share, 0, 1))
