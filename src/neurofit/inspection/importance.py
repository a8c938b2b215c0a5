"""Which columns matter to a model's predictions."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.parallel.threads import spans
from neurofit.evaluation.scores import metric_by_row

from .evidence import Evidence
from .related_columns import related_columns

_SHUFFLED_ROWS = 40_000  # predictions that one importance ranking may cost
_CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Importance:
    """How much the error rises when these related columns are shuffled together. That is the
    typical error (MAE), or the loss's own metric under the Poisson and quantile losses."""

    columns: tuple[str, ...]
    rise: float


def importances(evidence: Evidence) -> list[Importance]:
    """Permutation importance, greatest first."""
    groups = related_columns(evidence)
    evidence = evidence.thinned(max(100, _SHUFFLED_ROWS // len(groups)))
    table, weights = evidence.data.table, evidence.data.weights
    n_repeats = int(np.clip(_SHUFFLED_ROWS // (len(groups) * len(table)), 1, 5))
    trials = [group for group in groups for _ in range(n_repeats)]
    random, errors = np.random.default_rng(0), list[float]()

    def error_of(predicted: np.ndarray) -> float:
        model, truth = evidence.model, evidence.truth
        if model.objective.is_judged_by_mae:
            return float(np.average(np.abs(predicted - truth), weights=weights))
        return float(
            np.average(metric_by_row(model, evidence.target, truth, predicted), weights=weights)
        )

    for span in spans(len(trials), max(1, _CELLS_AT_ONCE // table.values.size)):
        values = np.repeat(table.values[np.newaxis], span.stop - span.start, axis=0)
        for copy, group in zip(values, trials[span], strict=True):
            copy[:, group] = copy[random.permutation(len(copy))][:, group]
        errors += map(error_of, evidence.predict(values))
    unshuffled = error_of(evidence.predicted)
    rises = np.reshape(errors, (len(groups), n_repeats)).mean(axis=1) - unshuffled
    found = [
        Importance(tuple(table.names[place] for place in group), float(rise))
        for group, rise in zip(groups, rises, strict=True)
    ]
    return sorted(found, key=lambda one: -one.rise)
