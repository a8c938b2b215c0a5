"""A saved model on new rows that have the target, for `evaluate` in every front."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.partitions import added
from neurofit.errors import NeurofitError
from neurofit.model.metrics import figures_from_means
from neurofit.model.model import Model
from neurofit.tables.column import Column
from neurofit.tables.splits import fingerprints
from neurofit.wording import quoted

from .scores import MOST_CLUSTERS, metric_by_row, range_of_mean
from .segments import Segment, worst_segments

_SEGMENT_ROWS, _TIME_CLUSTERS = 50_000, 20
_FEWEST_CLUSTERS = 5  # to say anything of chance
_SUMS = ("weight", "error", "absolute", "squared", "metric", "judged", "covered")


@dataclass(frozen=True)
class Duel:
    """The model's error beside another's on the same rows."""

    metric: str
    own: float
    other: float
    difference_range: tuple[float, float]  # of own − other, at 95%

    @property
    def is_beyond_chance(self) -> bool:
        return self.difference_range[0] > 0 or self.difference_range[1] < 0


@dataclass(frozen=True)
class TargetAssessment:
    target: Column
    figures: dict[str, float]
    mae_range: tuple[float, float]  # at 95%, as is the next
    bias: float  # the mean of prediction − actual
    bias_range: tuple[float, float]
    stated_mae: float  # by the fit; NaN if it measured none
    coverage: float
    segments: list[Segment]
    against: Duel | None

    def to_dict(self) -> dict[str, Any]:
        facts: dict[str, Any] = asdict(self)
        if self.against:
            facts["against"]["is_beyond_chance"] = self.against.is_beyond_chance
        return facts.pop("figures") | facts | {"target": self.target.name}


@dataclass(frozen=True)
class Assessment:
    n_rows: int
    level: float | None
    targets: list[TargetAssessment]

    @property
    def figures(self) -> dict[str, float]:
        """The means over the targets."""
        return {
            name: float(np.mean([one.figures[name] for one in self.targets]))
            for name in self.targets[0].figures
        }


def assess(
    model: Model, data: Dataset, level: float | None, rival: tuple[Model, Dataset] | None = None
) -> Assessment:
    """The `rival` has the same rows, as its own columns read them. With no `level`, the intervals
    are not looked at."""
    if rival:
        _require_same_targets(data, rival[1])
    clusters = None if data.partitioned else _clusters(model, data)
    sums = _cluster_sums(model, model, data, level, clusters)
    of_rival = _cluster_sums(rival[0], model, rival[1], None, clusters) if rival else None
    sample, variances = data.sample(_SEGMENT_ROWS), data.target_statistics().variance
    errors, targets = model.predict(sample.table) - sample.y, []
    for k, column in enumerate(model.target.columns):
        own = dict(zip(_SUMS, sums[:, k], strict=True))
        if not (total := own["weight"].sum()):
            raise NeurofitError(f"The target {quoted([column.name])} is blank in every row.")
        means = {name: float(values.sum() / total) for name, values in own.items()}
        figures = figures_from_means(
            *np.array([[means["squared"]], [means["absolute"]], [variances[k]]])
        )
        known = sample.take(rows := np.flatnonzero(~np.isnan(errors[:, k])))
        weights = np.ones(len(rows)) if known.weights is None else known.weights
        targets.append(
            TargetAssessment(
                column,
                figures | ({} if data.n_rows > 1 else {"r2": np.nan}),
                range_of_mean(own["absolute"], own["weight"]),
                means["error"],
                range_of_mean(own["error"], own["weight"]),
                float(model.stated_errors[k]),
                means["covered"] / means["judged"] if means["judged"] else np.nan,
                worst_segments(known.table, errors[rows, k], weights) if len(rows) else [],
                None if of_rival is None else _duel(model, own, of_rival[_SUMS.index("metric"), k]),
            )
        )
    return Assessment(data.n_rows, level, targets)


def _require_same_targets(own: Dataset, other: Dataset) -> None:
    """A target that was given as an array has no name of its own."""
    if set(own.target_names) != set(other.target_names) and not np.array_equal(own.y, other.y):
        raise NeurofitError(
            f"One model predicts {quoted(own.target_names)} and the other "
            f"{quoted(other.target_names)}, so they cannot be compared."
        )


def _duel(model: Model, own: dict[str, np.ndarray], other: np.ndarray) -> Duel:
    weights, objective = own["weight"], model.objective
    return Duel(
        "typical error" if objective.is_judged_by_mae else objective.metric,
        float(own["metric"].sum() / weights.sum()),
        float(other.sum() / weights.sum()),
        range_of_mean(own["metric"] - other, weights),
    )


def _clusters(model: Model, data: Dataset) -> np.ndarray:
    """Rows of one group, or close in time, have like errors, and so count as one draw."""
    known, values = model.intervals, data.table.values
    if known and known.new_group and len(known.new_group.places):
        keys = fingerprints(values[:, known.new_group.places])
    elif known and known.later_time and len(known.later_time.places):
        keys = np.unique(
            values[:, known.later_time.places] @ known.later_time.steps, return_inverse=True
        )[1]
        keys = keys * _TIME_CLUSTERS // (keys.max() + 1)
    else:
        return data.row_groups()
    clusters = np.unique(keys, return_inverse=True)[1]
    return clusters if clusters.max() + 1 >= _FEWEST_CLUSTERS else data.row_groups()


def _cluster_sums(
    model: Model, judge: Model, data: Dataset, level: float | None, clusters: np.ndarray | None
) -> np.ndarray:
    """`_SUMS` × targets × clusters, over all parts. The targets are in the `judge`'s order."""
    model = model.for_workers(data.partitioned.parts.jobs_each) if data.partitioned else model
    judge = judge.for_workers(1)
    return data.parts(1).fold(partial(_sums_of_part, model, judge, level, clusters), added)


def _sums_of_part(
    model: Model, judge: Model, level: float | None, clusters: np.ndarray | None, part: Dataset
) -> np.ndarray:
    if level is None:
        predicted = model.predict(part.table)
        lower = upper = np.full_like(predicted, np.nan)
    else:
        predicted, lower, upper = np.moveaxis(model.predict_with_interval(part.table, level), -1, 0)
    buckets = (np.arange(len(part)) if clusters is None else clusters) % MOST_CLUSTERS
    sums = np.zeros((len(_SUMS), len(part.targets), MOST_CLUSTERS))
    for place, name in enumerate(judge.target.names):
        k = model.target.names.index(name) if name in model.target.names else place
        y, own = part.y[:, k], predicted[:, k]
        errors, is_covered = np.nan_to_num(own - y), (lower[:, k] <= y) & (y <= upper[:, k])
        metric = (
            np.abs(errors)
            if judge.objective.is_judged_by_mae
            else metric_by_row(judge, place, y, own)
        )
        is_judged = np.isfinite(upper[:, k])
        figures = 1, errors, np.abs(errors), errors**2, metric, is_judged, is_judged & is_covered
        weights = ~np.isnan(y) * (1.0 if part.weights is None else part.weights)
        sums[:, place] = [np.bincount(buckets, weights * one, MOST_CLUSTERS) for one in figures]
    return sums
