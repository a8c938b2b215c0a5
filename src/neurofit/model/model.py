"""A fitted model: all that the estimators, the command and the model file share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.qr import QRFactor
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.objective import Objective
from neurofit.engine.parallel.threads import for_each, spans
from neurofit.engine.training.trainer import OptimizerState
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.reading.frames import to_table
from neurofit.settings import Settings
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.features import check_finite
from neurofit.tables.series.past import Forecasts
from neurofit.tables.statistics import summarise
from neurofit.tables.table import BY_POSITION, Schema, Table, are_plain

from .equation import Equation
from .exposure import Exposure
from .forecaster import NO_FORECAST, Bands, Forecaster
from .intervals.intervals import Intervals, disagreements
from .member import Member
from .metrics import error_figures, figures_from_means
from .rule_team import RuleTeam
from .target import Target
from .training_summary import PendingSummary, TrainingSummary

_CELLS_PER_BLOCK, _FEWEST_BLOCK_ROWS = 1 << 18, 128
_FORECASTS_AT_ONCE, _FEWEST_FORECASTS = 50_000, 20


@dataclass(frozen=True)
class TrainingState:
    """What continued training needs, and prediction does not."""

    optimizers: tuple[OptimizerState, ...]  # one for each member
    n_folds: int = 1
    held_out_from: str | None = None  # identifies the rows and folds that validation relied on
    # The exact solver's summary of all rows so far: one, or one for each target if any had blanks.
    factors: tuple[QRFactor, ...] = ()

    @classmethod
    def of_solved(cls, factors: tuple[QRFactor, ...] = ()) -> Self:
        """An exact solve counts as one epoch of one member."""
        return cls((OptimizerState(seed=0, epoch=1),), factors=factors)


class PredictedRows(NamedTuple):
    values: np.ndarray  # as in the table
    X: np.ndarray  # as encoded
    members: list[Member]
    outputs: list[np.ndarray]  # of each member
    predicted: np.ndarray

    def disagreements(self, n_folds: int) -> np.ndarray:
        return disagreements(self.outputs, [member.share for member in self.members], n_folds)


@dataclass(frozen=True)
class Model:
    # For predicting:
    encoder: Encoder
    matching: str  # how new columns are lined up with the encoder's
    target: Target
    members: tuple[Member, ...]
    rules: RuleTeam | None
    floor: np.ndarray | None  # no prediction is lower
    ceiling: np.ndarray | None
    intervals: Intervals | None
    # The record of its fit:
    settings: Settings
    solver: str
    history: dict[str, list[float]]
    n_rows: int
    alpha: float
    learning_rate: float | None
    kept_epoch: int
    findings: list[Finding]
    equation: Equation | None
    # For training further:
    state: TrainingState
    weight_name: str | None = None  # the column that weighted the rows
    group_name: str | None = None  # and the one that grouped them
    exposure: Exposure | None = None  # with one, the members and the target's scale are of rates
    summary: TrainingSummary | PendingSummary | None = None  # which a file of format 1 lacks
    tested_errors: np.ndarray | None = None  # each target's MAE in a study or a backtest
    # For rows after the end of a series; all the others are left to the members.
    forecaster: Forecaster | None = None
    corrector: Model | None = None

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.encoder.columns, self.matching, self.target.names)

    @cached_property
    def objective(self) -> Objective:
        return self.settings.objective()

    @property
    def networks(self) -> list[Network]:
        return [member.network for member in self.members]

    @property
    def stated_errors(self) -> np.ndarray:
        """Each target's typical error as the fit measured it, or NaN."""
        if self.tested_errors is not None:
            return self.tested_errors
        unknown = np.full(len(self.target.names), np.nan)
        return self.intervals.typical_errors if self.intervals else unknown

    def training_summary(self) -> TrainingSummary:
        if self.summary is None:
            raise NeurofitError(
                "This model was saved by neurofit 0.2 or earlier, without the summary of its "
                "training rows that explanations and drift need. Fit it again."
            )
        return self.summary.result if isinstance(self.summary, PendingSummary) else self.summary

    def table_of(self, X: Any) -> Table:
        """Read an array or frame as the columns that the model was trained on."""
        if (
            type(X) is np.ndarray
            and X.shape[1:] == self._plain_shape
            and X.dtype.char in "fd"
            and len(X)
        ):
            return Table(self.encoder.columns, X, BY_POSITION)
        return to_table(X, self.schema)

    def predict(self, table: Table) -> np.ndarray:
        """Rows × targets, in the user's units."""
        predicted = self._in_blocks(table, (), lambda block: block.predicted)
        for forecasts, own, _ in self._forecasts(table, predicted[:, 0]):
            predicted[forecasts.rows, 0] = own
        return predicted

    def predict_with_interval(self, table: Table, level: float) -> np.ndarray:
        """Rows × targets × (prediction, lower, upper). Bounds that are not known are infinite."""
        require_level(level)

        def with_bounds(block: PredictedRows) -> np.ndarray:
            bounds = np.broadcast_to([-np.inf, np.inf], (*block.predicted.shape, 2))
            if known := self.intervals:
                disagreement = (
                    block.disagreements(known.n_folds).mean(axis=1) if known.n_folds else None
                )
                signals = known.signals(block.X, block.values, disagreement)
                inflation = known.inflation(block.X, block.predicted)
                offsets = known.offsets(block.predicted, signals, inflation, level)
                values = self.encoder.with_strange_text_blank(table, block.values)
                variances = known.doubt_variances(self.encoder, values)
                bounds = known.bounds(block.predicted, offsets, variances, level)
            return np.concatenate([block.predicted[..., np.newaxis], bounds], axis=-1)

        results = self._in_blocks(table, (3,), with_bounds)
        for forecasts, own, scales in self._forecasts(table, results[:, 0, 0]):
            assert self.forecaster is not None
            bounds = self.forecaster.bounds(own, scales, forecasts.ahead, level)
            results[forecasts.rows, 0] = np.c_[own, bounds]
        return results

    @property
    def does_forecast(self) -> bool:
        return self.forecaster is not None and self.forecaster.method != NO_FORECAST

    def _forecasts(
        self, table: Table, of_table: np.ndarray
    ) -> Iterator[tuple[Forecasts, np.ndarray, np.ndarray]]:
        """For a block of later rows at a time: which they are, their forecasts and their scales."""
        if not (self.forecaster and self.does_forecast):
            return
        found = self.forecaster.past.forecasts(table)
        corrector = (
            self.corrector.on_threads(self.settings.n_jobs).predict if self.corrector else None
        )
        for span in spans(len(found.rows), _FORECASTS_AT_ONCE):
            forecasts = Forecasts(*(one[span] for one in found))
            own, scales = self.forecaster.predict(table, forecasts, corrector)
            if share := self.forecaster.table_share:
                own = (1 - share) * own + share * of_table[forecasts.rows]
            yield forecasts, np.maximum(own, 0) if self.forecaster.past.is_amount else own, scales

    def with_bands_from(self, data: Dataset) -> Self:
        """With its forecasts' intervals calibrated on these rows, if enough of them are later."""
        if not (self.forecaster and self.does_forecast):
            return self
        of_table = replace(self, forecaster=None).predict(data.table)[:, 0]
        blocks = [
            ((data.y[forecasts.rows, 0] - own) / scales, forecasts.ahead)
            for forecasts, own, scales in self._forecasts(data.table, of_table)
        ]
        if sum(len(ahead) for _, ahead in blocks) < _FEWEST_FORECASTS:
            return self
        return replace(
            self, forecaster=replace(self.forecaster, bands=Bands.of(*np.hstack(blocks)))
        )

    def evaluate(self, data: Dataset) -> dict[str, float]:
        if data.partitioned is None:
            return error_figures(data.y, self.predict(data.table), data.weights)
        means = data.means_of(partial(_error_sizes, self.for_parts_of(data)))
        squared, absolute = np.split(means, 2)
        return figures_from_means(squared, absolute, data.partitioned.targets.variance)

    def by_fold(self) -> list[Self]:
        """Smaller models whose mean is this one, but for the floor and ceiling."""
        n_folds, rules = self.state.n_folds, self.rules
        if n_folds == 1 or (rules and len(rules.members) != n_folds):
            return [self]
        return [
            replace(
                self,
                members=tuple(
                    replace(one, share=one.share * n_folds) for one in self.members[fold::n_folds]
                ),
                rules=rules and replace(rules, members=rules.members[fold : fold + 1]),
            )
            for fold in range(n_folds)
        ]

    def on_threads(self, n_jobs: int | None) -> Self:
        return replace(self, settings=replace(self.settings, n_jobs=n_jobs))

    def for_workers(self, n_jobs: int | None) -> Self:
        """Without the training state, which is twice the size of the weights."""
        return replace(self.on_threads(n_jobs), state=TrainingState(()))

    def for_parts_of(self, data: Dataset) -> Self:
        return self.for_workers(data.partitioned.parts.jobs_each) if data.partitioned else self

    @cached_property
    def dtype(self) -> np.dtype:
        return self.members[0].network.net.parameters.dtype

    @property
    def is_finite(self) -> bool:
        equation, arrays = self.equation, [network.net.parameters for network in self.networks]
        arrays += [equation.coefficients, equation.intercepts] if equation else []
        arrays += [factor.r for factor in self.state.factors]
        return all(np.isfinite(array).all() for array in arrays)

    def exposures(self, table: Table) -> np.ndarray:
        """Rows × 1."""
        return self.exposure.of_rows(table.values) if self.exposure else np.ones((len(table), 1))

    def limited(self, predicted: np.ndarray) -> np.ndarray:
        predicted = predicted if self.floor is None else np.maximum(predicted, self.floor)
        return predicted if self.ceiling is None else np.minimum(predicted, self.ceiling)

    def predicted_rows(self, table: Table, span: slice) -> PredictedRows:
        X = np.empty((span.stop - span.start, self.encoder.n_features), self.dtype)
        is_tame = self.encoder.encode_into(X, table, span.start)
        rows, members = np.arange(len(X)), self.active_members
        outputs = [member.outputs(X, rows) for member in members]
        total = outputs[0]
        if len(members) > 1:
            total = total * members[0].share
            for member, own in zip(members[1:], outputs[1:], strict=True):
                total += member.share * own
        if rules := self.rules:
            total = (1 - rules.share) * total + rules.share * rules.outputs(X)
        predicted = self.limited(self.target.unscaled(total))
        if self.exposure:
            predicted = predicted * self.exposure.of_rows(table.values[span])
        if not (is_tame and math.isfinite(predicted.sum())):
            _refuse_wild_rows(table.values[span], table.names, predicted)
        return PredictedRows(table.values[span], X, members, outputs, predicted)

    def _in_blocks(self, table: Table, extra_shape: tuple[int, ...], finish: Any) -> np.ndarray:
        def of_block(span: slice) -> np.ndarray:
            return finish(self.predicted_rows(table, span))

        if len(table) <= _FEWEST_BLOCK_ROWS:
            return of_block(slice(0, len(table)))
        result = np.empty((len(table), len(self.target.names), *extra_shape))
        size = min(8192, max(_FEWEST_BLOCK_ROWS, _CELLS_PER_BLOCK // self.encoder.n_features))
        blocks = spans(len(table), size)
        for_each(lambda span: np.copyto(result[span], of_block(span)), blocks, self.settings.n_jobs)
        return result

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of a row of floats, if such a row needs no reading."""
        return (len(self.encoder.columns),) if are_plain(self.encoder.columns) else None

    @cached_property
    def active_members(self) -> list[Member]:
        """Those with a share in the prediction."""
        return [member for member in self.members if member.share]


def require_level(level: float) -> None:
    if not (isinstance(level, int | float | np.number) and 0 < level < 1):
        raise NeurofitError(f"The level must be between 0 and 1, like 0.9, not {level!r}.")


def _error_sizes(model: Model, part: Dataset) -> np.ndarray:
    errors = model.predict(part.table) - part.y
    return np.hstack([errors**2, np.abs(errors)])


def _refuse_wild_rows(values: np.ndarray, names: list[str], outputs: np.ndarray) -> None:
    check_finite(summarise(values, None), names)
    if not np.isfinite(outputs).all():
        raise NeurofitError(
            "Some rows lie so far outside the training data that their predictions overflow."
        )
