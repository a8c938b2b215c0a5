"""Least squares for a neuron whose labels have too many levels for a dense matrix.

With X for the ordinary features and Z for the levels' indicators, the effects v solve

    (ZᵀZ + λ − ZᵀX (XᵀX + λ)⁻¹ XᵀZ) v = Zᵀy − ZᵀX (XᵀX + λ)⁻¹ Xᵀy

ZᵀZ is sparse, and all these sums add up over the parts of a table.
"""

from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.bounds import pulls_to_bounds
from neurofit.engine.least_squares.sparse import conjugate_gradients
from neurofit.engine.nn.network import Network
from neurofit.engine.parallel.threads import spans
from neurofit.engine.training.callbacks import Callbacks
from neurofit.model.member import Member
from neurofit.model.model import TrainingState
from neurofit.tables.encoding.encoder import EFFECT, Encoder
from neurofit.tables.splits import sample_rows

from .equations import as_one_epoch, equation_of, held_at_zero
from .plan import FitPlan
from .presets import PLAIN_NEURON
from .trained import Trained

_PENALTIES = np.logspace(-2, 3, 11)  # in rows: a level with this many keeps half of its effect
_NO_PENALTY = 1e-9
_FOLDS, _MOST_CHOOSING_ROWS = 5, 50_000
_ROWS_PER_TERM = 5  # with these, plain least squares is well posed
_BLOCK_ROWS = 16_384


class _Sums(NamedTuple):
    xx: np.ndarray
    zx: np.ndarray
    zz: Any
    xy: np.ndarray
    zy: np.ndarray


def _added(parts: list[_Sums]) -> _Sums:
    return _Sums(*(sum(own[1:], own[0]) for own in zip(*parts, strict=True)))


def fit_sparsely(plan: FitPlan, callbacks: Callbacks) -> Trained:
    data, (features, pool, _) = plan.data, plan.encoder.plan
    rows = sample_rows(len(data), _MOST_CHOOSING_ROWS)
    sample = data.take(rows)
    folds = data.row_groups()[rows] % _FOLDS
    is_effect, pool = features["operation"] == EFFECT, pool.copy()
    network = Network([len(features), len(data.targets)])
    network.weights[0][:] = 0
    left_out = np.empty(sample.y.shape)
    penalties = []
    findings = []
    mean_weight = data.profile().weight / data.n_rows
    for k in range(len(data.targets)):
        is_own = is_effect & (features["level"] == k)
        design = _Design(plan, k, is_own, mean_weight)
        penalty, left_out[:, k] = _cross_validated(design, sample, folds, _candidates(plan, is_own))
        sums = data.parts(1).fold(design.sums, _added, callbacks.on_progress)
        slopes, effects, held = _within_bounds(sums, penalty, plan.directions[~is_effect])
        findings += held_at_zero(plan.encoder, np.flatnonzero(~is_effect)[held].tolist())
        network.weights[0][k, ~is_effect], network.biases[0][k] = slopes[:-1], slopes[-1]
        network.weights[0][k, is_own] = 1 / plan.target.unit[k]
        own = np.concatenate(
            [start + np.arange(n) for start, n in features[is_own][["start", "length"]].tolist()]
        )
        pool[own] = effects * plan.target.unit[k]
        penalties.append(penalty)

    encoder = replace(plan.encoder, plan=plan.encoder.plan._replace(pool=pool))
    member = Member(network, 1.0, PLAIN_NEURON)
    y = plan.target.scaled(sample.y)
    fitted = network.forward(encoder.encode(sample.table, float))
    costs = [float(np.nanmean(one**2, axis=0).sum() / 2) for one in (y, y - fitted)]
    history = as_one_epoch(
        replace(plan, encoder=encoder), member, costs, plan.target.centre, callbacks
    )
    because = "labels with many levels are solved for sparsely"
    return Trained(
        members=(member,),
        state=TrainingState.of_solved(),
        history=history.curves(),
        n_rows=data.n_rows,
        alpha=plan.alpha or (max(penalties) > _NO_PENALTY) * max(penalties) / data.n_rows,
        findings=findings,
        equation=equation_of(network, encoder, plan.target).without_errors(because),
        encoder=encoder,
        unseen=(rows, plan.target.unscaled(left_out)),
    )


def _candidates(plan: FitPlan, is_own: np.ndarray) -> np.ndarray:
    if plan.alpha is not None:
        return np.array([max(plan.alpha * plan.data.n_rows, _NO_PENALTY)])
    encoder = plan.encoder
    n_terms = encoder.n_features + encoder.plan.features["length"][is_own].sum()
    is_plain = not (plan.style.may_shrink or encoder.words)
    is_well_posed = plan.data.n_rows >= _ROWS_PER_TERM * n_terms
    return np.array([_NO_PENALTY]) if is_plain and is_well_posed else _PENALTIES


class _Design:
    """X, Z and y for one target."""

    def __init__(self, plan: FitPlan, target: int, is_own: np.ndarray, mean_weight: float) -> None:
        self.encoder: Encoder = plan.encoder
        self.target, self.scale, self.mean_weight = target, plan.target, mean_weight
        self.labels = self.encoder.plan.features[is_own]
        # Encoded, each label gives 1 more than its level's place in Z, or 0 for an unseen one.
        pool, n_levels = self.encoder.plan.pool.copy(), 0
        for start, length in self.labels[["start", "length"]].tolist():
            pool[start : start + length] = n_levels + 1 + np.arange(length)
            n_levels += length
        self.encoder = replace(self.encoder, plan=self.encoder.plan._replace(pool=pool))
        self.n_levels, self.is_own = n_levels, is_own
        self.is_dense = self.encoder.plan.features["operation"] != EFFECT

    def matrices(self, data: Dataset) -> tuple[np.ndarray, Any]:
        from scipy.sparse import csr_array  # slow to import

        encoded = self.encoder.encode(data.table, float)
        places = encoded[:, self.is_own].astype(int)
        edges = np.arange(len(data) + 1) * places.shape[1]
        cells = (places.ravel() > 0) * 1.0, np.maximum(places.ravel() - 1, 0), edges
        X = np.column_stack([encoded[:, self.is_dense], np.ones(len(data))])
        return X, csr_array(cells, (len(data), self.n_levels))

    def targets(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The targets, and their weights, which are 0 for a blank."""
        y = self.scale.scaled(data.y)[:, self.target]
        weights = 1.0 if data.weights is None else data.weights / self.mean_weight
        return np.nan_to_num(y), weights * ~np.isnan(y)

    def sums(self, data: Dataset) -> _Sums:
        blocks = (np.arange(span.start, span.stop) for span in spans(len(data), _BLOCK_ROWS))
        return reduce(lambda a, b: _added([a, b]), (self._sums(data.take(one)) for one in blocks))

    def _sums(self, data: Dataset) -> _Sums:
        (X, Z), (y, weights) = self.matrices(data), self.targets(data)
        of_x, of_z = X.T * weights, Z.T.multiply(weights).tocsr()
        return _Sums(of_x @ X, of_z @ X, of_z @ Z, of_x @ y, of_z @ y)


def _solve(sums: _Sums, penalties: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """X's weights and the levels' effects, with a column for each penalty."""
    curvatures, directions = np.linalg.eigh(sums.xx)
    is_kept = curvatures > 1e-12 * curvatures[-1]
    directions = directions[:, is_kept]
    stiffness = curvatures[is_kept, np.newaxis] + penalties
    zx = sums.zx @ directions
    xy = (sums.xy @ directions)[:, np.newaxis]
    effects = conjugate_gradients(
        lambda v: sums.zz @ v + penalties * v - zx @ (zx.T @ v / stiffness),
        sums.zy[:, np.newaxis] - zx @ (xy / stiffness),
        sums.zz.diagonal()[:, np.newaxis] + penalties,
        tolerance,
    )
    return directions @ ((xy - zx.T @ effects) / stiffness), effects


def _within_bounds(sums: _Sums, penalty: float, signs: np.ndarray) -> tuple[np.ndarray, ...]:
    """X's weights, the levels' effects, and the places of the weights that are held at 0."""

    def solved(xy: np.ndarray, zy: np.ndarray) -> np.ndarray:
        return np.vstack(_solve(sums._replace(xy=xy, zy=zy), np.array([penalty]), 1e-11))[:, 0]

    best, bounded = solved(sums.xy, sums.zy), np.flatnonzero(signs)
    held = bounded[:0]
    if (signs[bounded] * best[bounded] < 0).any():
        inverse = np.array([solved(unit, 0 * sums.zy) for unit in np.eye(len(sums.xy))[bounded]])
        pulls = pulls_to_bounds(inverse[:, bounded], best[bounded], signs[bounded])
        best += pulls @ inverse
        best[held := bounded[(pulls != 0) | (signs[bounded] * best[bounded] < 0)]] = 0
    return *np.split(best, [len(sums.xy)]), held


def _cross_validated(
    design: _Design, data: Dataset, folds: np.ndarray, penalties: np.ndarray
) -> tuple[float, np.ndarray]:
    """The best of the penalties, and each row's prediction by the other folds under it."""
    rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = list(map(data.take, rows))
    sums = list(map(design.sums, parts))
    predicted = np.empty((len(data), len(penalties)))
    for fold, part in enumerate(parts):
        slopes, effects = _solve(_added(sums[:fold] + sums[fold + 1 :] or sums), penalties, 1e-4)
        X, Z = design.matrices(part)
        predicted[rows[fold]] = X @ slopes + Z @ effects
    y, weights = design.targets(data)
    best = int(np.argmin(weights @ (predicted - y[:, np.newaxis]) ** 2))
    return float(penalties[best]), predicted[:, best]
