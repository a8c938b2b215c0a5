"""All that the report shows of how a model behaves on one target."""

from dataclasses import dataclass

import numpy as np

from neurofit.evaluation.study import Study
from neurofit.model.intervals.intervals import LEVEL

from .evidence import Evidence
from .explanation import Contributions, explain
from .importance import Importance, importances
from .partial_dependence import Effect, effect_of

_MOST_DRIVERS, _MOST_EXPLAINED_COLUMNS = 5, 300
_LEAST_IMPORTANCE = 0.03  # as a share of the greatest


@dataclass(frozen=True)
class Overview:
    evidence: Evidence
    ranking: list[Importance]
    drivers: list[str]  # the columns that matter most
    effects: list[Effect]  # of those; none where one curve shows the whole model
    coverage: float  # of the 90% intervals, or NaN
    worst_miss: Contributions | None  # explained by the fit that made it


def overview(evidence: Evidence, study: Study) -> Overview:
    ranking, table = importances(evidence), evidence.data.table
    if (exposure := evidence.model.exposure) and len(ranking) > 1:
        ranking = [one for one in ranking if one.columns != (table.names[exposure.place],)]
    least = max(0, _LEAST_IMPORTANCE * ranking[0].rise)
    drivers = [one.columns[0] for one in ranking[:_MOST_DRIVERS] if one.rise > least]
    shown = [] if len(evidence.drawable_inputs) == 1 else drivers
    worded = {table.names[one.source] for one in evidence.model.encoder.words}
    shown = shown + [
        name
        for one in ranking[: 2 * _MOST_DRIVERS]
        for name in one.columns
        if name in worded and name not in shown and one.rise > 0
    ]
    if (forecaster := evidence.model.forecaster) and evidence.model.does_forecast:
        shown = [
            name for name in shown if table.names.index(name) not in forecaster.past.time_places
        ]
    effects = [
        effect_of(evidence, name) for name in shown if not np.isnan(table.column(name)).all()
    ]
    effects = [one for one in effects if not one.is_of_words or len(one.values) > 2]
    return Overview(
        evidence,
        ranking,
        drivers,
        effects,
        evidence.coverage(LEVEL),
        _worst_miss(study, evidence.target),
    )


def _worst_miss(study: Study, target: int) -> Contributions | None:
    """A backtest's forecasts each have a past of their own, which no one model holds. An
    explanation's time grows with the square of the columns."""
    if len(study.data.table.columns) > _MOST_EXPLAINED_COLUMNS:
        return None
    if (measurement := study.measurement) is None or study.backtest or study.kind == "mean":
        return None
    rows = measurement.worst_rows(target)[:1]
    test = measurement.test
    fit = measurement.fits[measurement.kind][test.fold_of_row[rows[0]]]
    return explain(fit, test.data.table.take(rows)).about(target)
