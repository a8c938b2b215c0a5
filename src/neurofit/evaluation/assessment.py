"""A saved model on new rows that have the target, for `evaluate` in every front."""

import re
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
from neurofit.tables.splits import fingerprints, sample_rows
from neurofit.wording import quoted

from .holdout import TIME_CLUSTERS
from .likelihood import likelihood_figures
from .scores import FEWEST_CLUSTERS, MOST_CLUSTERS, error_by_row, range_of_mean
from .segments import Segment, worst_segments

_SAMPLE_ROWS = 100_000
_SUMS = ("weight", "error", "absolute", "squared", "metric", "actual", "judged", "covered")


@dataclass(frozen=True)
class PairedComparison:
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
    against: PairedComparison | None

    def to_dict(self) -> dict[str, Any]:
        facts: dict[str, Any] = asdict(self)
        if self.against:
            facts["against"]["is_beyond_chance"] = self.against.is_beyond_chance
        return facts.pop("figures") | facts | {"target": self.target.name}


@dataclass(frozen=True)
class Assessment:
    n_rows: int
    level: float
    targets: list[TargetAssessment]

    @property
    def figures(self) -> dict[str, float]:
        """The means over the targets."""
        return {
            name: float(np.mean([one.figures[name] for one in self.targets]))
            for name in self.targets[0].figures
        }


def assess(
    model: Model, data: Dataset, level: float, rival: tuple[Model, Dataset] | None = None
) -> Assessment:
    """The `rival` has the same rows, as its own columns read them."""
    if rival:
        _require_same_targets(model, rival[0])
    clusters = _clusters(model, data)
    in_memory = None if data.partitioned else clusters
    sums = _cluster_sums(
        model, model, data, None if model.objective.is_probability else level, in_memory
    )
    of_rival = _cluster_sums(rival[0], model, rival[1], None, in_memory) if rival else None
    rows = sample_rows(len(data), _SAMPLE_ROWS)
    sample = data.take(rows)
    variances = data.target_statistics().variance
    predicted, targets = model.predict(sample.table), []
    for k, column in enumerate(model.target.columns):
        own = dict(zip(_SUMS, sums[:, k], strict=True))
        if not own["weight"].any():
            raise NeurofitError(f"The target {quoted([column.name])} is blank in every row.")
        means = {name: float(values.sum() / own["weight"].sum()) for name, values in own.items()}
        figures = figures_from_means(
            *np.array([[means["squared"]], [means["absolute"]], [variances[k]]])
        )
        figures |= likelihood_figures(model, sample, predicted, k) | (
            {} if data.n_rows > 1 else {"r2": np.nan}
        )
        if "actual_total" in figures:  # of all the rows, and not of the sample
            actual = float(own["actual"].sum())
            figures |= {
                "actual_total": actual,
                "expected_total": actual + float(own["error"].sum()),
            }
        targets.append(
            TargetAssessment(
                column,
                figures,
                range_of_mean(own["absolute"], own["weight"]),
                means["error"],
                range_of_mean(own["error"], own["weight"]),
                float(model.stated_errors[k]),
                means["covered"] / means["judged"] if means["judged"] else np.nan,
                worst_segments(sample, (predicted - sample.y)[:, k], clusters[rows]),
                None
                if of_rival is None
                else _compared(model, own, of_rival[_SUMS.index("metric"), k]),
            )
        )
    return Assessment(data.n_rows, level, targets)


def _require_same_targets(one: Model, other: Model) -> None:
    """A target that was given as an array has no name of its own, and so may be any."""
    names = one.target.names, other.target.names
    is_unnamed = any(re.fullmatch("y0?", own[0]) for own in names)
    if len(names[0]) != len(names[1]) or not (is_unnamed or set(names[0]) == set(names[1])):
        raise NeurofitError(
            f"One model predicts {quoted(names[0])} and the other {quoted(names[1])}, so they "
            "cannot be compared."
        )


def _compared(model: Model, own: dict[str, np.ndarray], other: np.ndarray) -> PairedComparison:
    weights, objective = own["weight"], model.objective
    return PairedComparison(
        "typical error" if objective.is_judged_by_mae else objective.metric,
        float(own["metric"].sum() / weights.sum()),
        float(other.sum() / weights.sum()),
        range_of_mean(own["metric"] - other, weights),
    )


def _clusters(model: Model, data: Dataset) -> np.ndarray:
    """Rows of one group, or close in time, have like errors, and so count as one draw."""
    known, values = model.intervals, data.table.values
    if data.groups is not None:
        keys = data.groups
    elif known and known.new_group and len(known.new_group.places):
        keys = fingerprints(values[:, known.new_group.places])
    elif known and known.later_time and len(known.later_time.places):
        keys = np.unique(
            values[:, known.later_time.places] @ known.later_time.steps, return_inverse=True
        )[1]
        keys = keys * TIME_CLUSTERS // (keys.max() + 1)
    else:
        return data.row_groups()
    clusters = np.unique(keys, return_inverse=True)[1]
    return clusters if clusters.max() + 1 >= FEWEST_CLUSTERS else data.row_groups()


def _cluster_sums(
    model: Model, judge: Model, data: Dataset, level: float | None, clusters: np.ndarray | None
) -> np.ndarray:
    """`_SUMS` × targets × clusters, over all parts. The targets are in the `judge`'s order."""
    model = model.for_parts_of(data)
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
    keys = next(one for one in (clusters, part.groups, np.arange(len(part))) if one is not None)
    buckets = (keys % MOST_CLUSTERS).astype(int)
    sums = np.zeros((len(_SUMS), len(part.targets), MOST_CLUSTERS))
    for place, name in enumerate(judge.target.names):
        k = model.target.names.index(name) if name in model.target.names else place
        y, own = part.y[:, k], predicted[:, k]
        errors = np.nan_to_num(own - y)
        is_covered = (lower[:, k] <= y) & (y <= upper[:, k])
        metric = error_by_row(judge, place, y, own)
        is_judged = np.isfinite(upper[:, k])
        figures = (
            1,
            errors,
            np.abs(errors),
            errors**2,
            metric,
            np.nan_to_num(y),
            is_judged,
            is_judged & is_covered,
        )
        weights = ~np.isnan(y) * (1.0 if part.weights is None else part.weights)
        sums[:, place] = [np.bincount(buckets, weights * one, MOST_CLUSTERS) for one in figures]
    return sums
