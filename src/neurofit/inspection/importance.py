"""Which columns matter to a model's predictions."""

from dataclasses import dataclass

import numpy as np

from neurofit.engine.parallel.threads import spans

from .evidence import Evidence
from .related_columns import related_columns

_SHUFFLED_ROWS = 40_000  # predictions that one importance ranking may cost
_CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Importance:
    """How much the typical error (MAE) rises when these related columns are shuffled together."""

    columns: tuple[str, ...]
    rise: float


def importances(evidence: Evidence) -> list[Importance]:
    """Permutation importance, greatest first."""
    groups = related_columns(evidence)
    evidence = evidence.thinned(max(100, _SHUFFLED_ROWS // len(groups)))
    table, weights = evidence.data.table, evidence.data.weights
    n_repeats = int(np.clip(_SHUFFLED_ROWS // (len(groups) * len(table)), 1, 5))
    trials = [group for group in groups for _ in range(n_repeats)]
    random, errors = np.random.default_rng(0), []
    for span in spans(len(trials), max(1, _CELLS_AT_ONCE // table.values.size)):
        values = np.repeat(table.values[np.newaxis], span.stop - span.start, axis=0)
        for copy, group in zip(values, trials[span], strict=True):
            copy[:, group] = copy[random.permutation(len(copy))][:, group]
        errors += list(np.average(np.abs(evidence.predict(values) - evidence.truth), 1, weights))
    unshuffled = np.average(np.abs(evidence.predicted - evidence.truth), weights=weights)
    rises = np.reshape(errors, (len(groups), n_repeats)).mean(axis=1) - unshuffled
    found = [
        Importance(tuple(table.names[place] for place in group), float(rise))
        for group, rise in zip(groups, rises, strict=True)
    ]
    return sorted(found, key=lambda one: -one.rise)
