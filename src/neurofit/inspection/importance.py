"""Which columns matter to a model's predictions."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from neurofit.engine.parallel.threads import spans
from neurofit.evaluation.scores import error_by_row

from .evidence import Evidence
from .related_columns import related_columns

_SHUFFLED_ROWS = 40_000  # predictions that one importance ranking may cost
_SHUFFLED_CELLS, _CELLS_AT_ONCE = 2_000_000, 2_000_000
_MOST_GROUPS, _BUNDLES = 300, 60


@dataclass(frozen=True)
class Importance:
    """How much the error rises when these related columns are shuffled together. That is the
    typical error (MAE), or the loss's own metric under the Poisson and quantile losses."""

    columns: tuple[str, ...]
    rise: float


def importances(evidence: Evidence) -> list[Importance]:
    """Permutation importance, greatest first. Of very many columns, only the likeliest have one."""
    groups = related_columns(evidence)
    while len(groups) > _MOST_GROUPS:  # shuffled in bundles, to find those worth a closer look
        bundles = [groups[first::_BUNDLES] for first in range(_BUNDLES)]
        rises = _rises(evidence, [list(chain(*bundle)) for bundle in bundles])
        groups = [one for best in np.argsort(-rises)[: _BUNDLES // 5] for one in bundles[best]]
    names = evidence.data.table.names
    found = [
        Importance(tuple(names[place] for place in group), float(rise))
        for group, rise in zip(groups, _rises(evidence, groups), strict=True)
    ]
    return sorted(found, key=lambda one: -one.rise)


def _rises(evidence: Evidence, groups: list[list[int]]) -> np.ndarray:
    n_predictions = min(_SHUFFLED_ROWS, _SHUFFLED_CELLS // len(evidence.data.table.columns))
    evidence = evidence.thinned(max(100, n_predictions // len(groups)))
    table, weights = evidence.data.table, evidence.data.weights
    n_repeats = int(np.clip(n_predictions // (len(groups) * len(table)), 1, 5))
    trials = [group for group in groups for _ in range(n_repeats)]
    random, errors = np.random.default_rng(0), list[float]()

    def error_of(predicted: np.ndarray) -> float:
        by_row = error_by_row(evidence.model, evidence.target, evidence.truth, predicted)
        return float(np.average(by_row, weights=weights))

    for span in spans(len(trials), max(1, _CELLS_AT_ONCE // table.values.size)):
        values = np.repeat(table.values[np.newaxis], span.stop - span.start, axis=0)
        for copy, group in zip(values, trials[span], strict=True):
            copy[:, group] = copy[random.permutation(len(copy))][:, group]
        errors += map(error_of, evidence.predict(values))
    return np.reshape(errors, (len(groups), n_repeats)).mean(axis=1) - error_of(evidence.predicted)
