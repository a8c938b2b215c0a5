"""Fitting a forecaster, on forecasts that could have been made in the past."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.trainer import OptimizerState
from neurofit.model.forecaster import MODEL, Forecaster
from neurofit.model.model import Model, TrainingState
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.column import Column
from neurofit.tables.series.past import Forecasts, SeriesPast

from .fit import finished_fit

_EXAMPLES = {"fast": 10_000, "default": 25_000, "best": 50_000}
_EXAMPLES_PER_ROW, _FEWEST_EXAMPLES = 12, 60
_LAG_PENALTY, _COLUMN_PENALTY = 2.0, 0.01
_LARGEST_MISS = 12.0  # in units of a series' scale
_STRETCHES, _VALIDATION_SHARE = 20, 0.2
_LEAST_TRUST = 0.2
_LINEAR_MEMBERS = 6


def fit_forecaster(
    data: Dataset, past: SeriesPast, horizon: int, settings: Settings, callbacks: Callbacks
) -> tuple[Forecaster, Model | None]:
    """The forecaster and the model that corrects it. Rows after `past` play no part."""
    forecasts = past_forecasts(
        data, past, horizon, _EXAMPLES[getattr(settings, "effort", "default")]
    )
    inputs = past.inputs(data.table, forecasts)
    rows = forecasts.rows
    misses = (data.y[rows, 0] - inputs.lags.start) / inputs.lags.scale
    misses = misses.clip(-_LARGEST_MISS, _LARGEST_MISS)
    # Large series count for more, as they do in the total, but do not drown out the others.
    weights = np.sqrt(inputs.lags.scale) * (1 if data.weights is None else data.weights[rows])

    X = np.c_[inputs.of_lags, inputs.of_columns]
    penalties = np.repeat(
        [_LAG_PENALTY, _COLUMN_PENALTY], [inputs.of_lags.shape[1], inputs.of_columns.shape[1]]
    )
    weighted = X.T * weights / (weights.sum() or 1)
    line = np.linalg.solve(weighted @ X + np.diag(penalties), weighted @ misses)
    forecaster = Forecaster(past, MODEL, line, 0.0, 1.0)
    left = misses - forecaster.along_line(inputs)
    if len(rows) < _FEWEST_EXAMPLES or not left.any():
        return forecaster, None

    # Forecasts for nearby periods share their errors, so whole stretches are held out.
    stretches = (forecasts.origins + forecasts.ahead) * _STRETCHES // past.values.shape[1]
    examples = Dataset(
        inputs.table,
        left[:, np.newaxis],
        (Column("miss"),),
        weights=weights,
        groups=stretches.astype(np.uint64),
    )
    corrector = finished_fit(examples, _corrector_settings(settings), callbacks=callbacks)
    errors = corrector.history.get("validation_mse", corrector.history["cost"])
    explained = max(0.0, 1 - min(errors) / (errors[0] or 1))
    trust = _LEAST_TRUST + (1 - _LEAST_TRUST) * explained
    noise = float(np.sqrt(np.average(left**2, weights=weights) * (1 - explained))) + 1e-9
    return replace(forecaster, trust=trust, noise=noise), _for_predicting(corrector)


def past_forecasts(data: Dataset, past: SeriesPast, horizon: int, most: int) -> Forecasts:
    """Random rows, each with a random earlier origin. Recent rows and near origins come oftener."""
    n_periods = past.values.shape[1]
    random = np.random.default_rng(0)
    columns = past.columns_of(data.table)
    rows = np.flatnonzero((columns > 0) & (columns < n_periods))
    if len(rows):
        chances = 2.0 ** (columns[rows] / n_periods)
        size = min(most, len(rows) * min(horizon, _EXAMPLES_PER_ROW))
        rows = random.choice(rows, size, p=chances / chances.sum())
    series = past.series_of(data.table)[rows]
    ahead = np.ceil(horizon * (1 - random.random(len(rows))) ** 1.5)
    origins = columns[rows] - ahead.astype(int)
    has_past = origins >= min(past.windows.level, n_periods // 6)
    kept = has_past & ~np.isnan(past.values[series, origins.clip(0)])
    return Forecasts(rows[kept], series[kept], origins[kept], ahead[kept].astype(int))


def _corrector_settings(settings: Settings) -> Settings:
    """For a neuron it has no hidden layer, but still stops early: few dates are soon memorised."""
    return NetworkSettings(
        hidden_layer_sizes="auto" if settings.kind == "network" else (),
        n_members="auto" if settings.kind == "network" else _LINEAR_MEMBERS,
        effort="default" if getattr(settings, "effort", "") == "best" else "fast",
        validation_fraction=_VALIDATION_SHARE,
        target_transform=None,
        time=None,
        n_jobs=settings.n_jobs,
        random_state=settings.random_state,
    )


def _for_predicting(model: Model) -> Model:
    """It is never trained further, and has no intervals of its own."""
    state = TrainingState(tuple(OptimizerState(0) for _ in model.members), model.state.n_folds)
    return replace(model, intervals=None, findings=[], state=state, summary=None)
