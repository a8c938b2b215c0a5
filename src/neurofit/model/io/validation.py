"""Checking a model that came from a file, since kernels trust every size and index."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np

from neurofit.findings import KINDS
from neurofit.model.forecaster import LAST_VALUE, MODEL, NO_FORECAST, Forecaster
from neurofit.model.intervals.intervals import Intervals
from neurofit.model.model import Model
from neurofit.model.rule_team import RuleTeam
from neurofit.model.training_summary import N_QUANTILES, TrainingSummary
from neurofit.reading.values.date_spellings import DATE_ORDERS
from neurofit.reading.values.zones import is_zone
from neurofit.tables.column import CATEGORICAL, DATE, NUMBER, TEXT, UNUSED, Column
from neurofit.tables.encoding.calendar import CYCLES, MOST_DAYS
from neurofit.tables.encoding.encoder import (
    EFFECT,
    IS_LEVEL,
    POSITION,
    PROJECTION,
    SLOT,
    VALUE,
    Encoder,
)
from neurofit.tables.series.past import Forecasts
from neurofit.tables.table import BY_NAME, BY_NUMBER, BY_POSITION, Table

_LARGEST_COUNT = 2**62
annotations_of = cache(get_type_hints)


def require(holds: object, what: str) -> None:
    if not np.all(holds):  # type: ignore[call-overload]
        raise ValueError(f"its {what} do not fit together")


def check_consistent(model: Model) -> None:
    model.settings.check()
    require(_is_of_type(model, Model), "fields and their types")
    require(model.matching in (BY_NAME, BY_NUMBER, BY_POSITION), "columns")
    _check_encoder(model.encoder)
    _check_members(model)
    if model.forecaster:
        _check_forecaster(model.forecaster, model)
    if model.rules:
        _check_rules(model.rules, model)
    n_features = model.encoder.n_features
    n_targets = len(model.target.names)
    target = model.target
    _require_numbers(
        [target.centre, target.unit, target.spread, target.lowest], (n_targets,), "targets"
    )
    require((target.unit > 0) & (n_targets == 1 or not target.is_vector), "targets")
    for limit, sign in ((model.floor, 1), (model.ceiling, -1)):
        require(limit is None or (limit.shape == (n_targets,) and sign * limit < np.inf), "targets")
    require(len(model.history["cost"]) > 0 and model.alpha >= 0, "epochs")
    require([finding.kind in KINDS for finding in model.findings], "findings")
    require(
        model.stated_errors.shape == (n_targets,) and model.stated_errors.dtype == float, "errors"
    )
    if exposure := model.exposure:
        is_number = model.encoder.columns[exposure.place].kind == NUMBER
        require(is_number and 0 < exposure.usual < np.inf, "exposure and columns")
    if model.summary:
        _check_summary(model.training_summary(), model.encoder.columns)
    if model.intervals:
        _check_intervals(model.intervals, model.encoder, n_targets)
    require((model.equation is None) == (model.settings.kind == "network"), "kind and coefficients")
    n_terms = n_features + model.settings.fit_intercept
    if equation := model.equation:
        require(equation.coefficients.shape == (n_features, n_targets), "coefficients")
        require(equation.intercepts.shape == (n_targets,), "coefficients")
        require(len(equation.degrees_of_freedom) in (0, n_targets), "standard errors")
        require(len(equation.roots) in (0, len(equation.degrees_of_freedom)), "standard errors")
        for root in equation.roots:
            _require_numbers([root], (n_terms, root.shape[-1]), "standard errors")
        for errors in (equation.errors, equation.robust_errors):
            require(
                errors is None
                or (errors.shape == (n_terms, n_targets) and len(equation.degrees_of_freedom)),
                "standard errors",
            )
    require(len(model.state.factors) in (0, 1, n_targets), "factors and targets")
    for factor in model.state.factors:
        n_own = n_targets // len(model.state.factors)
        _require_numbers([factor.centres], (n_features,), "factor and columns")
        _require_numbers([factor.y_centres], (n_own,), "factor and targets")
        _require_numbers([factor.r], (len(factor.r), n_terms + n_own), "factor and columns")
        require(
            factor.n_terms == n_terms and len(factor.r) and 0 < factor.weight < np.inf,
            "factor and rows",
        )


def _is_of_type(value: Any, kind: Any) -> bool:
    if isinstance(kind, TypeAliasType):
        return _is_of_type(value, kind.__value__)
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_is_of_type(value, one) for one in inner)
    if origin is tuple and inner[-1] is not Ellipsis:
        return (
            isinstance(value, tuple)
            and len(value) == len(inner)
            and all(map(_is_of_type, value, inner, strict=True))
        )
    if origin in (list, tuple):
        return isinstance(value, origin) and all(_is_of_type(one, inner[0]) for one in value)
    if origin is dict:
        return all(_is_of_type(one, inner[1]) for one in value.values())
    if kind is int:
        return type(value) is int and 0 <= value < 2 * _LARGEST_COUNT
    if not isinstance(value, int | float if kind is float else kind):
        return False
    is_record = is_dataclass(value) and not hasattr(value, "check")  # settings check themselves
    return not is_record or all(
        _is_of_type(getattr(value, one.name), annotations_of(kind)[one.name])
        for one in fields(kind)
    )


def _require_numbers(arrays: Iterable[np.ndarray], shape: tuple[int, ...], what: str) -> None:
    for array in arrays:
        require(array.shape == shape and array.dtype.kind == "f" and np.isfinite(array), what)


def _check_members(model: Model) -> None:
    n_features = model.encoder.n_features
    n_targets = len(model.target.names)
    for member, optimizer in zip(model.members, model.state.optimizers, strict=True):
        network, config, features = member.network, member.config, member.view.features
        if features is not None:
            _require_places(features, n_features, "members and features")
        if transform := member.view.transform:
            arrays = [one for one in vars(transform).values() if not isinstance(one, bool)]
            _require_numbers(arrays, (n_targets,), "members and targets")
        n_inputs = network.embedding.n_columns if network.embedding else network.sizes[0]
        n_read = n_features if features is None else len(features)
        require((n_inputs, network.sizes[-1]) == (n_read, n_targets), "networks and columns")
        require(network.net.parameters.dtype == model.dtype, "networks")
        require(np.isfinite(network.net.parameters), "weights")
        numbers = [value for value in vars(config).values() if isinstance(value, int | float)]
        require(all(0 <= value < np.inf for value in numbers), "members' settings")
        require(max(optimizer.epoch, optimizer.step) < _LARGEST_COUNT, "epochs")
    require(abs(sum(member.share for member in model.members) - 1) < 1e-6, "networks' shares")
    require(len(model.members) % model.state.n_folds == 0, "networks and folds")
    n_folds = model.intervals.n_folds if model.intervals else 0
    require(len(model.active_members) % (n_folds or 1) == 0, "networks and folds")


def _check_forecaster(forecaster: Forecaster, model: Model) -> None:
    past, columns, what = forecaster.past, model.encoder.columns, "series"
    (n_series, n_periods), periods = past.values.shape, past.periods
    for places in (past.time_places, past.key_places, past.known_places):
        _require_places(places, len(columns), what)
    require(0 < len(past.time_places) == len(past.time_steps) and n_series and n_periods, what)
    require(1e-9 < periods.step < 1e15 and abs(periods.last) < 1e100 and past.end == 0, what)
    require(set(past.seasons) <= set(periods.seasons) and 0 < past.least_scale < np.inf, what)
    require(past.key_values.shape == (n_series, len(past.key_places)), what)
    require(past.shared.shape == (n_periods,) and len(model.target.names) == 1, what)
    require(past.usual.shape == (n_series, 1, len(past.known_places)), what)
    _require_numbers([past.known_units], past.known_places.shape, what)
    require(forecaster.method in (MODEL, LAST_VALUE, NO_FORECAST, *past.seasons), what)
    require(0 <= forecaster.table_share <= 1, what)
    require(0 <= forecaster.trust <= 1 and 0 < forecaster.noise < np.inf, what)
    if bands := forecaster.bands:
        _require_numbers([bands.scores], (max(1, len(bands.scores)),), what)
        require(bands.tested and 0 <= bands.power <= 1, what)
    if forecaster.method == MODEL:
        table = Table(columns, np.zeros((1, len(columns))))
        inputs = past.inputs(table, Forecasts(*np.array([[0], [0], [0], [1]])))
        _require_numbers([forecaster.line], (inputs.of_lags.size + inputs.of_columns.size,), what)
        if corrector := model.corrector:
            require(corrector.forecaster is None and len(corrector.target.names) == 1, what)
            check_consistent(corrector)
            require(len(corrector.encoder.columns) == len(inputs.table.columns), what)


def _check_rules(team: RuleTeam, model: Model) -> None:
    (features, pool, _), what = model.encoder.plan, "rules"
    require(0 <= team.share <= 1 and team.members and len(model.target.names) == 1, what)
    require(team.link in (None, "exp", "sigmoid"), what)
    _require_places(team.features, len(features), what)
    _require_places(team.labels, len(features), what)
    labels = features[team.labels]
    require(labels["operation"] == SLOT, what)
    for member in team.members:
        rules, n_nodes = member.rules, len(member.rules.values)
        for means, label, first in zip(
            member.label_means, labels, team.members[0].label_means, strict=True
        ):
            slots = pool[label["start"] :][: label["length"]]
            _require_numbers([means], (len(first),), what)
            require((slots >= 0) & (slots < len(means)), what)
        _require_numbers([rules.values], (n_nodes,), what)
        require(rules.values.dtype == np.float32 and np.isfinite(member.start), what)
        for places, kind in ((rules.roots, "I"), (rules.inputs, "H"), (rules.steps, "H")):
            require(places.dtype == np.dtype(kind) and places.ndim == 1, what)
        require(len(rules.inputs) == len(rules.steps) == n_nodes, what)
        require(rules.roots < n_nodes, what)
        require(rules.inputs < len(team.features) + len(labels), what)
        require((rules.steps == 0) | (np.arange(n_nodes) + rules.steps < n_nodes - 1), what)


def _check_summary(summary: TrainingSummary, columns: tuple[Column, ...]) -> None:
    what = "summary and columns"
    n_rows = max(1, len(summary.background))
    require(0 < summary.n_draws < np.inf and 1 <= summary.rows_per_draw < np.inf, what)
    _require_numbers([summary.blank_shares, summary.time_shares], (len(columns),), what)
    require((summary.blank_shares >= 0) & (summary.blank_shares <= 1), what)
    for array, size in ((summary.quantiles, N_QUANTILES), (summary.background, n_rows)):
        _require_numbers([np.where(np.isnan(array), 0, array)], (size, len(columns)), what)
    for column, counts, codes in zip(
        columns, summary.level_counts, summary.background.T, strict=True
    ):
        require(counts.shape == (len(column.levels),) and counts >= 0, what)
        require(not (column.levels or column.has_words) or ~(codes >= len(column.levels)), what)


def _check_derived(encoder: Encoder) -> None:
    for codes in encoder.codes:
        _require_numbers([codes.known], (max(1, len(codes.known)),), "codes")
        require(encoder.columns[codes.source].kind == NUMBER, "codes")
    for product in encoder.products:
        require(len(product.factors), "terms")
        for factor in product.factors:
            column = encoder.columns[factor.source]
            require(
                column.kind == NUMBER
                if factor.level is None
                else factor.level < len(column.levels),
                "terms",
            )
            require(np.isfinite([factor.power, factor.share]) & (factor.floor < np.inf), "terms")
    for words in encoder.words:
        n_keys, what = len(words.keys), "words"
        require(encoder.columns[words.source].has_words and n_keys, what)
        require(words.keys.shape == (n_keys,) and words.keys.dtype == np.uint32, what)
        for array, n_axes in ((words.rarity, 1), (words.topics, 2), (words.scores, 3)):
            _require_numbers([array], (n_keys, *array.shape[1:]), what)
            require(array.ndim == n_axes and array.dtype == np.float32, what)
        _require_numbers([words.limits], (2, len(words.amounts)), what)
        require(words.scores.size and words.rarity > 0, what)


def _require_places(places: np.ndarray, n_columns: int, what: str) -> None:
    require(
        places.dtype.kind == "i" and places.ndim == 1 and (places >= 0) & (places < n_columns), what
    )


def _check_intervals(known: Intervals, encoder: Encoder, n_targets: int) -> None:
    n_columns = len(encoder.columns)
    n_features = encoder.n_features
    what = "intervals"
    require(len(known.targets) == n_targets == len(known.typical_errors), what)
    require(len(known.noise) == len(known.freedom) and len(known.noise) in (0, n_targets), what)
    for one in known.targets:
        _require_numbers(
            [one.predicted, one.scores, one.spreads, one.weights, one.at_ends],
            (len(one.scores),),
            what,
        )
        require(len(one.scores) and one.domain.shape == (2,) and one.weights > 0, what)
        spread = one.spread
        _require_places(
            spread.columns, 1 + n_features + len(known.labels) + bool(known.n_folds), what
        )
        _require_numbers(
            [spread.knots, spread.heights],
            (len(spread.columns), max(1, spread.knots.shape[-1])),
            what,
        )
    for label in known.labels:
        column = encoder.columns[label.place]
        levels = label.codes.known if label.codes else column.levels
        require(column.kind == (NUMBER if label.codes else CATEGORICAL), what)
        require(len(levels) and label.counts.shape == (len(levels) + 1,), what)
    if leverage := known.leverage:
        _require_numbers([leverage.centre, leverage.root[0]], (n_features,), what)
        require(len(leverage.root) in (1, n_features) and leverage.n_rows, what)
    if known.columns:
        _require_numbers(vars(known.columns).values(), (n_columns, n_targets), what)
    for doubt in known.row_doubts:
        _require_places(doubt.places, n_columns, what)
        _require_numbers([doubt.sizes], (n_targets,), what)
    if group := known.new_group:
        require(group.known.dtype == np.uint64 and group.known.ndim == 1 and len(group.known), what)
    if time := known.later_time:
        require(time.steps.shape == time.places.shape and time.horizon > 0, what)


def _check_column(column: Column) -> None:
    require(not column.has_words or column.kind in (CATEGORICAL, TEXT), "words")
    require(
        column.clock in ("", "h:m", "m:s") and column.decimal in (None, "point", "comma"), "numbers"
    )
    require(len(column.sizes) in (0, 3) and all(size > 0 for size in column.sizes), "numbers")
    require(column.duration_unit is None or column.duration_unit > 0, "numbers")
    require(column.date_order in (None, *DATE_ORDERS) and 99 < column.last_year < 9999, "dates")
    require(not column.zone or is_zone(column.zone), "dates")


def _check_encoder(encoder: Encoder) -> None:
    features, pool, _ = encoder.plan
    columns = encoder.columns
    require(
        all(column.kind in (NUMBER, DATE, CATEGORICAL, TEXT, UNUSED) for column in columns),
        "columns",
    )
    require(len({column.name for column in columns}) == len(columns), "columns")
    for column in columns:
        _check_column(column)
    require(encoder.ranges.shape == (2, len(columns)), "columns and ranges")
    require(encoder.ranges.dtype.kind == "f", "columns and ranges")
    if imputer := encoder.imputer:
        n_sources, n_filled = len(imputer.sources), len(imputer.filled)
        _require_places(imputer.sources, len(columns), "fillings")
        _require_places(imputer.filled, n_sources, "fillings")
        _require_numbers([imputer.means, imputer.deviations], (n_sources,), "fillings")
        _require_numbers([imputer.weights], (n_sources, n_filled), "fillings")
        _require_numbers([imputer.unexplained], (n_filled,), "fillings")
    _check_derived(encoder)
    for part in encoder.calendar:
        require(columns[part.source].kind == DATE and part.n_days <= MOST_DAYS, "dates")
        require(np.isfinite(part.gaps) & (not part.gaps or part.part in CYCLES), "dates")
        require(part.part in ("weekday", "which day", *CYCLES), "dates")
    operation, start, length = features["operation"], features["start"], features["length"]
    require(len(features) > 0 and pool.ndim == 1 and np.isfinite(pool), "features")
    require((features["source"] >= 0) & (features["source"] < len(encoder.sources)), "features")
    require((operation >= VALUE) & (operation <= EFFECT), "features")
    require((start >= 0) & (length >= 0) & (length <= len(pool) - start), "features")
    require(length[np.isin(operation, (IS_LEVEL, POSITION, SLOT, EFFECT))] >= 1, "features")
    require(length[operation == POSITION] >= 2, "knots")
    require(
        length[operation == PROJECTION] <= np.flatnonzero(operation == PROJECTION), "projections"
    )
    require([np.isfinite(features[name]).all() for name in ("centre", "factor", "fill")], "scales")
    require(features["factor"] != 0, "scales")
    for source, _, level, _, n_entries, *_ in features[
        np.isin(operation, (IS_LEVEL, SLOT, EFFECT))
    ].tolist():
        n_levels = len(encoder.sources[source].levels)
        require(0 <= level <= n_levels and n_entries == n_levels + 1, "labels")
