"""A model's intervals: conformal bounds, widened by the doubts that apply to the row."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from neurofit.engine.nn.blank_targets import weighted_quantile
from neurofit.tables.column import UNSEEN
from neurofit.tables.encoding.codes import Codes
from neurofit.tables.encoding.encoder import Encoder

from .conformal import Conformal
from .doubts import ColumnDoubts, LaterTime, NewGroup
from .leverage import Leverage

LEVEL = 0.9  # at which doubts are measured, and widths and coverage reported
FEWEST_CALIBRATION_ROWS, _MOST_ROWS = 1000, 4000


@dataclass(frozen=True)
class LabelCounts:
    place: int
    counts: np.ndarray  # training rows by level, and then 0 for a blank or an unseen label
    codes: Codes | None = None  # if the labels are whole numbers

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        own = values[:, self.place]
        return self.counts[
            np.fmax(self.codes.places(own) if self.codes else own, UNSEEN).astype(int)
        ]


@dataclass(frozen=True)
class Intervals:
    targets: tuple[Conformal, ...]
    typical_errors: np.ndarray  # each target's MAE on the calibration rows
    holds_prediction: bool = True  # a predicted quantile may lie outside its interval
    # Besides the features, the spread sees how common the row's labels are, and how far the
    # members of each of `n_folds` folds disagree, unless that is 0.
    labels: tuple[LabelCounts, ...] = ()
    n_folds: int = 0
    # For a neuron; `noise` is each target's standard error, where it has `freedom` to know it.
    leverage: Leverage | None = None
    noise: tuple[float, ...] = ()
    freedom: tuple[int, ...] = ()
    is_relative: bool = False  # whether errors are in proportion to the prediction
    columns: ColumnDoubts | None = None
    new_group: NewGroup | None = None
    later_time: LaterTime | None = None

    @property
    def row_doubts(self) -> list[NewGroup | LaterTime]:
        return [one for one in (self.new_group, self.later_time) if one]

    def are_conformal(self, level: float) -> bool:
        return all(np.isfinite(one.multiples(np.zeros(1), level)).all() for one in self.targets)

    def signals(
        self, X: np.ndarray, values: np.ndarray, disagreement: np.ndarray | None, own_rows: int = 0
    ) -> np.ndarray:
        """What the spread is a function of. A training row is one of its label's `own_rows`."""
        more = [np.log1p(np.maximum(one.of_rows(values) - own_rows, 0)) for one in self.labels]
        more += [] if disagreement is None else [disagreement]
        return np.column_stack([X, *more]) if more else X

    def inflation(
        self, X: np.ndarray, predicted: np.ndarray, is_left_out: bool = False
    ) -> np.ndarray:
        """Rows × targets: the factor on a row's error that a neuron's equation implies."""
        of_rows = self.leverage.inflation(X, is_left_out) if self.leverage else np.ones(len(X))
        sizes = np.maximum(predicted, 1e-150) if self.is_relative else np.ones(predicted.shape)
        return of_rows[:, np.newaxis] * sizes

    def offsets(
        self, predicted: np.ndarray, signals: np.ndarray, inflation: np.ndarray, level: float
    ) -> np.ndarray:
        """Rows × targets × 2: from each prediction to its bounds, before any doubts."""
        offsets = np.empty((*predicted.shape, 2))
        for k, target in enumerate(self.targets):
            multiples = target.multiples(predicted[:, k], level)
            if self.noise and np.isinf(multiples[:1]).any():
                from scipy.special import stdtrit  # slow to import

                half = self.noise[k] * stdtrit(self.freedom[k], (1 + level) / 2)
                offsets[:, k] = np.outer(inflation[:, k], [-half, half])
            else:
                spread = target.spread(predicted[:, k], signals) * inflation[:, k]
                offsets[:, k] = multiples * spread[:, np.newaxis]
        return offsets

    def doubt_variances(self, encoder: Encoder, values: np.ndarray) -> np.ndarray:
        """Rows × targets."""
        variances = np.zeros((len(values), len(self.targets)))
        for doubt in self.row_doubts:
            variances += np.outer(doubt.degrees(values), doubt.sizes) ** 2
        if columns := self.columns:
            if np.isnan(values).any():
                variances += encoder.unknown_shares(values) @ columns.blank**2
            if columns.unseen.any():
                variances += encoder.unseen_cells(values) @ columns.unseen**2
            if len(places := np.flatnonzero(columns.outside.any(axis=1))):
                (low, high), own = encoder.ranges[:, places], values[:, places]
                beyond = np.fmax(np.maximum(own - high, low - own) / (high - low), 0)
                variances += np.minimum(beyond, 1e6) ** 2 @ columns.outside[places] ** 2
        return variances

    def bounds(
        self, predicted: np.ndarray, offsets: np.ndarray, variances: np.ndarray, level: float
    ) -> np.ndarray:
        if self.holds_prediction:
            offsets = offsets.clip([-np.inf, 0], [0, np.inf])
        bounds = predicted[..., np.newaxis] + widened(offsets, variances, level)
        for k, target in enumerate(self.targets):
            bounds[:, k] = target.within_domain(predicted[:, k], bounds[:, k], level)
        return bounds


def widened(offsets: np.ndarray, variances: np.ndarray, level: float) -> np.ndarray:
    """Independent errors add as squares."""
    if not variances.any():
        return offsets
    reach = np.maximum(offsets * [-1, 1], 0)
    grown = np.hypot(reach, _z(level) * np.sqrt(variances)[..., np.newaxis])
    with np.errstate(invalid="ignore"):
        return np.where(np.isinf(offsets), offsets, offsets + (grown - reach) * [-1, 1])


def size_that_covers(
    residuals: np.ndarray, offsets: np.ndarray, weights: np.ndarray | None, level: float
) -> np.ndarray:
    """For each target, the least doubt with which these rows' intervals would hold."""
    reach = np.maximum(np.where(residuals > 0, offsets[..., 1], -offsets[..., 0]), 0)
    needed = np.sqrt(np.maximum(residuals**2 - reach**2, 0)) / _z(level)
    return np.nan_to_num(weighted_quantile(needed, [level], weights)[0], posinf=0)


def disagreements(
    outputs: Sequence[np.ndarray], shares: Sequence[float], n_folds: int
) -> np.ndarray:
    """Rows × folds: the logarithm of the variance among a fold's members. Only within a fold are
    they all strangers to the same training rows."""
    by_team = np.reshape(outputs, (-1, n_folds, *outputs[0].shape))
    of_team = np.reshape(shares, (-1, n_folds)).sum(axis=1)
    deviations = by_team - np.tensordot(of_team, by_team, 1)
    return np.log(np.tensordot(of_team, deviations**2, 1) + 1e-8).mean(axis=-1).T


def calibration_size(n_features: int) -> int:
    """How many rows to calibrate on: fewer in a wide table, where each costs more."""
    return int(np.clip(200_000 / n_features, FEWEST_CALIBRATION_ROWS, _MOST_ROWS))


def _z(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
