"""Calibrating a model's intervals on rows that played no part in the predictions made for them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.model.intervals.conformal import Conformal
from neurofit.model.intervals.doubts import ColumnDoubts, small_sample_factor
from neurofit.model.intervals.intervals import (
    FEWEST_CALIBRATION_ROWS,
    LEVEL,
    Intervals,
    LabelCounts,
    calibration_size,
    size_that_covers,
    widened,
)
from neurofit.model.intervals.leverage import Leverage
from neurofit.model.intervals.spread import fit_spread
from neurofit.model.model import Model, PredictedRows
from neurofit.tables.column import CATEGORICAL, NUMBER, UNSEEN, UNUSED
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import Table

_MOST_SCORES = 16_000
_ROWS_FOR_TWO_SIDES = 200
_MANY_LEVELS = 8
_ATOM_ROWS, _ATOM_SHARE = 5, 0.02  # an extreme value that comes this often ends the domain
_ROWS_PER_WEIGHT = 10  # with fewer, a neuron's fitted values give their own targets away
_ENOUGH_EXAMPLES = 30
_MOST_TRIALS, _TRIAL_CELLS, _TRIAL_ROWS = 200, 300_000, (8, 100)


def calibrated(
    model: Model,
    data: Dataset,
    predicted: np.ndarray | None = None,
    training: Dataset | None = None,
    fold_of_row: np.ndarray | None = None,
    earlier: Intervals | None = None,
) -> Model:
    """`predicted` is given if the rows are among the `training` rows, and `fold_of_row` if that
    fold's members made it. Without `training`, what the intervals knew of it is kept. The scores
    are pooled with the `earlier` ones, unless they outnumber those."""
    rows = sample_rows(len(data), calibration_size(model.encoder.n_features))
    data, is_left_out = data.take(rows), predicted is not None
    block = model.predicted_rows(data.table, slice(0, len(data)))
    predicted = block.predicted if predicted is None else predicted[rows]
    # A row of leverage 1 has no leave-one-out residual, and larger ones could not be squared.
    residuals = np.where(np.isfinite(predicted), data.y - predicted, np.nan).clip(-1e150, 1e150)
    if np.isnan(residuals).all(axis=0).any():
        return replace(model, intervals=earlier)
    is_sample = (
        is_left_out
        and training is not None
        and len(data) >= min(len(training), FEWEST_CALIBRATION_ROWS)
    )
    is_pooled = earlier is not None and len(earlier.targets[0].scores) >= len(data)
    known = (
        earlier
        if earlier and is_pooled
        else _about_training(model, training, (data, block) if is_sample else None)
    )
    known = replace(known, n_folds=0) if is_left_out and fold_of_row is None else known

    if earlier and known.leverage:  # a small chunk cannot show how all the rows lie
        is_enough = len(data) >= _ROWS_PER_WEIGHT * model.encoder.n_features
        known = replace(
            known,
            leverage=Leverage.of(block.X, model.n_rows) if is_enough else None,
            noise=(),
            freedom=(),
        )

    disagreement = None
    if known.n_folds:
        by_fold = block.disagreements(known.n_folds)
        disagreement = (
            by_fold.mean(axis=1)
            if fold_of_row is None
            else by_fold[range(len(rows)), fold_of_row[rows]]
        )
    signals = known.signals(block.X, block.values, disagreement, own_rows=int(is_left_out))
    inflation = known.inflation(block.X, block.predicted, is_left_out)
    # A neuron's leave-one-out predictions mirror each row's own target, and its fitted values
    # do not, if there are rows enough.
    shown = predicted
    if model.equation and is_left_out:
        shown = block.predicted * (model.n_rows >= _ROWS_PER_WEIGHT * model.encoder.n_features)
    targets = tuple(
        _conformal(
            known.targets[k] if is_pooled else None,
            replace(data, y=data.y[:, [k]]),
            shown[:, k],
            signals,
            residuals[:, k] / inflation[:, k],
            domain_of((training or data).y[:, k], model.target.lowest[k]),
            known.holds_prediction,
        )
        for k in range(len(data.targets))
    )
    known = replace(
        known, targets=targets, typical_errors=weighted_mean(np.abs(residuals), data.weights)
    )
    offsets = known.offsets(shown, signals, inflation, LEVEL)
    known = replace(
        known, columns=_column_doubts(model, known, data, residuals, offsets, int(is_left_out))
    )
    return replace(model, intervals=known)


def _about_training(
    model: Model, training: Dataset | None, sample: tuple[Dataset, PredictedRows] | None
) -> Intervals:
    """Intervals that lack only their scores. A `sample` of the training rows may be at hand."""
    n_folds = model.state.n_folds
    n_active = len(model.active_members)
    has_teams = n_active > n_folds and not n_active % n_folds
    blank = Intervals(
        (), np.zeros(0), not model.objective.is_one_sided, n_folds=n_folds if has_teams else 0
    )
    if model.equation and model.members[0].view.transform and model.target.lowest.min() > 0:
        blank = replace(blank, is_relative=True)
    if training is None:
        before = model.intervals or blank
        return replace(blank, labels=before.labels, leverage=before.leverage)
    labels = tuple(_label_counts(model.encoder, training.table))
    if (equation := model.equation) is None:
        return replace(blank, labels=labels)
    data = sample[0] if sample else training.sample(calibration_size(model.encoder.n_features))
    block = sample[1] if sample else model.predicted_rows(data.table, slice(0, len(data)))
    known = replace(blank, labels=labels, leverage=Leverage.of(block.X, model.n_rows))
    if not equation.degrees_of_freedom or model.objective.link:
        return known
    errors = (data.y - block.predicted) / blank.inflation(block.X, block.predicted)
    squares = weighted_mean(errors**2, data.weights)
    freedom = np.array(equation.degrees_of_freedom)
    n_known = model.n_rows * (~np.isnan(data.y)).mean(axis=0)
    noise = np.nan_to_num(np.sqrt(squares * n_known / freedom))
    return replace(known, noise=tuple(noise.tolist()), freedom=equation.degrees_of_freedom)


def _label_counts(encoder: Encoder, table: Table) -> Iterator[LabelCounts]:
    codes_at = {one.source: one for one in encoder.codes if one.is_plain}
    for place, (column, values) in enumerate(zip(encoder.columns, table.values.T, strict=True)):
        n_levels = len(codes.known) if (codes := codes_at.get(place)) else len(column.levels)
        if n_levels > _MANY_LEVELS:
            own = codes.places(values) if codes else values
            yield LabelCounts(
                place, np.bincount(own[own >= 0].astype(int), None, n_levels + 1), codes
            )


def _conformal(
    earlier: Conformal | None,
    data: Dataset,
    predicted: np.ndarray,
    signals: np.ndarray,
    residuals: np.ndarray,
    domain: np.ndarray,
    may_be_symmetric: bool,
) -> Conformal:
    if not (is_known := ~np.isnan(residuals)).all():
        data = data.take(np.flatnonzero(is_known))
        predicted = predicted[is_known]
        signals = signals[is_known]
        residuals = residuals[is_known]
    # A group's rows have correlated errors, so only one row of each shapes the spread.
    apart = (
        slice(None)
        if data.groups is None
        else np.sort(np.unique(data.groups, return_index=True)[1])
    )
    sizes = np.abs(residuals if may_be_symmetric else residuals - np.median(residuals))
    spread = (
        earlier.spread if earlier else fit_spread(predicted[apart], signals[apart], sizes[apart])
    )
    spreads = spread(predicted, signals)
    y, weights = data.y[:, 0], data.row_weights
    columns = [
        predicted,
        residuals / spreads,
        spreads,
        weights,
        (y >= domain[1]) * 1.0 - (y <= domain[0]),
    ]
    rows = np.array(columns)
    if earlier:
        rows = np.hstack(
            [
                rows,
                [
                    earlier.predicted,
                    earlier.scores,
                    earlier.spreads,
                    earlier.weights,
                    earlier.at_ends,
                ],
            ]
        )
    rows = rows[:, np.argsort(rows[0], kind="stable")[:: 1 + rows.shape[1] // _MOST_SCORES]]
    is_symmetric = (
        may_be_symmetric and len(rows[1]) < _ROWS_FOR_TWO_SIDES and not _is_skewed(rows[1])
    )
    predicted, scores, spreads, weights, at_ends = np.ascontiguousarray(rows)
    return Conformal(spread, predicted, scores, spreads, weights, at_ends, domain, is_symmetric)


def _is_skewed(scores: np.ndarray) -> bool:
    """Whether one sign is commoner than chance would make it."""
    return bool(abs(np.sign(scores).sum()) > 2.5 * np.sqrt(len(scores)))


def domain_of(y: np.ndarray, lowest: float) -> np.ndarray:
    """The lowest and highest value that a target can have. `y` may be a sample of it."""
    often = max(_ATOM_ROWS, _ATOM_SHARE * len(y))
    highest = np.fmax.reduce(y)
    low = lowest if (y == lowest).sum() >= often else 0.0 if lowest >= 0 else -np.inf
    return np.array(
        [low, highest if (y == highest).sum() >= often and highest > lowest else np.inf]
    )


def _column_doubts(
    model: Model,
    known: Intervals,
    data: Dataset,
    residuals: np.ndarray,
    offsets: np.ndarray,
    own_rows: int,
) -> ColumnDoubts:
    """From the calibration rows that have such a cell, or if those are few, from its effect."""
    columns, values = model.encoder.columns, data.table.values
    effects = _effects_of_not_knowing(model, data.table)
    is_label, is_number = (
        np.array([[one.kind == kind] for one in columns]) for kind in (CATEGORICAL, NUMBER)
    )
    for codes in (one for one in model.encoder.codes if one.is_plain):
        is_label[codes.source], is_number[codes.source] = True, False
    has_range = (model.encoder.ranges[1] > model.encoder.ranges[0])[:, np.newaxis]
    # A network levels off outside its data, and a range is about four deviations wide.
    outside = 4 * effects * (is_number & has_range & (model.equation is None))
    doubts = ColumnDoubts(effects.copy(), effects * is_label, outside)

    is_blank = np.isnan(model.encoder.filled(values))
    examples = [
        (doubts.blank, place, is_blank[:, place])
        for place in np.flatnonzero(is_blank.any(axis=0)).tolist()
    ]
    examples += [
        (doubts.unseen, one.place, (one.of_rows(values) <= own_rows) & ~is_blank[:, one.place])
        for one in known.labels
    ]
    for sizes, place, rows in examples:
        if (n_rows := rows.sum()) >= _ENOUGH_EXAMPLES:
            own = (residuals[rows], offsets[rows])
            weights = None if data.weights is None else data.weights[rows]
            # Many columns have blanks, and some of those would fall short by chance.
            allowance = 0.75 / np.sqrt(n_rows) if sizes is doubts.blank else 0
            is_short = size_that_covers(*own, weights, LEVEL - allowance) > 0
            sizes[place] = size_that_covers(*own, weights, LEVEL * (1 + 1 / n_rows)) * is_short
            offsets = widened(offsets, np.outer(rows, sizes[place] ** 2), LEVEL)
    return doubts


def _effects_of_not_knowing(model: Model, table: Table) -> np.ndarray:
    """Columns × targets: how far predictions move when the column is blank, or its label new. In a
    very wide table, neighbouring columns are tried together."""
    columns = model.encoder.columns
    used = np.flatnonzero([column.kind != UNUSED for column in columns])
    trials: Sequence[np.ndarray] = np.array_split(used, min(len(used), _MOST_TRIALS))
    n_rows = int(np.clip(_TRIAL_CELLS / len(trials) / len(columns), *_TRIAL_ROWS))
    sample = table.values[:: 1 + (len(table) - 1) // n_rows]
    unknown = np.array([UNSEEN if column.kind == CATEGORICAL else np.nan for column in columns])
    values = np.repeat(sample[np.newaxis], len(trials) + 1, axis=0)
    for copy, places in zip(values[1:], trials, strict=True):
        copy[:, places] = unknown[places]
    unfilled = replace(model, encoder=replace(model.encoder, imputer=None))
    predicted = unfilled.predict(replace(table, values=values.reshape(-1, len(columns))))
    predicted = predicted.reshape(len(values), len(sample), -1)
    moves = np.minimum(np.abs(predicted[1:] - predicted[0]), 1e150)
    effects = np.zeros((len(columns), predicted.shape[-1]))
    effects[used] = np.repeat(np.sqrt((moves**2).mean(axis=1)), list(map(len, trials)), axis=0)
    for place, column in enumerate(columns):
        if (n_levels := len(column.levels)) > 1:  # a few labels say little of the next
            effects[place] *= np.sqrt((n_levels + 1) / (n_levels - 1)) * small_sample_factor(
                n_levels - 1
            )
    return effects
