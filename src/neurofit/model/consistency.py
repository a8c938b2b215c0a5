"""Checking a model that came from a file, since kernels trust every size and index."""

import numpy as np

from ..tables.encoder import BLEND, IS_LEVEL, POSITION, SLOT, VALUE, Encoder
from ..tables.table import DATE, LABEL, NUMBER, UNUSED
from .model import Model


def _require(holds: object, what: str) -> None:
    if not np.all(holds):  # type: ignore[call-overload]
        raise ValueError(f"its {what} do not fit together")


def check_consistent(model: Model) -> None:
    model.settings.check()
    _check_encoder(model.encoder)
    n_features, n_targets = model.encoder.n_features, len(model.target.names)
    for network in model.networks:
        n_inputs = network.embedding.n_columns if network.embedding else network.sizes[0]
        _require((n_inputs, network.sizes[-1]) == (n_features, n_targets), "networks and columns")
        _require(network.net.parameters.dtype == model.dtype, "networks")
        _require(np.isfinite(network.net.parameters), "weights")
    _require(
        model.shares.shape == (len(model.networks),) and model.shares.any(), "networks' shares"
    )
    _require(len(model.networks) % model.n_folds == 0 < model.n_folds, "networks and folds")
    target = model.target
    for per_target in (target.centre, target.unit, target.spread, target.lowest):
        _require(per_target.shape == (n_targets,) and np.isfinite(per_target), "targets")
    if model.intervals:
        _require(
            len(model.intervals.spreads) == model.intervals.scores.shape[1] == n_targets,
            "intervals",
        )
        for spread in model.intervals.spreads:
            _require((spread.columns >= 0) & (spread.columns <= n_features), "intervals")
    if model.equation:
        _require(model.equation.coefficients.shape == (n_features, n_targets), "coefficients")
    _require(len(model.history["cost"]) > 0, "epochs")


def _check_encoder(encoder: Encoder) -> None:
    features, pool, _ = encoder.plan
    columns = encoder.columns
    _require(all(column.kind in (NUMBER, DATE, LABEL, UNUSED) for column in columns), "columns")
    _require(all(isinstance(text, str) for c in columns for text in (c.name, *c.levels)), "columns")
    _require(encoder.ranges.shape == (2, len(columns)), "columns and ranges")
    _require(all(columns[part.source].kind == DATE for part in encoder.calendar), "dates")
    operation, start, length = features["operation"], features["start"], features["length"]
    _require(len(features) > 0 and pool.ndim == 1 and np.isfinite(pool), "features")
    _require((features["source"] >= 0) & (features["source"] < len(encoder.sources)), "features")
    _require((operation >= VALUE) & (operation <= SLOT), "features")
    _require((start >= 0) & (length >= 0) & (length <= len(pool) - start), "features")
    _require(length[np.isin(operation, (IS_LEVEL, POSITION, SLOT))] >= 1, "features")
    _require(length[operation == POSITION] >= 2, "knots")
    _require(length[operation == BLEND] <= np.flatnonzero(operation == BLEND), "blends")
