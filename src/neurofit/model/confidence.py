"""A neuron's confidence band: where its mean prediction could be, had the sample been another."""

import numpy as np

from neurofit.engine.nn.objective import through_link
from neurofit.engine.parallel.threads import spans
from neurofit.errors import NeurofitError
from neurofit.tables.table import Table

from .model import Model, require_level

_BLOCK_ROWS = 8192


def why_no_band(model: Model) -> str:
    if model.equation is None:
        return "a network has no standard errors"
    if model.does_forecast:
        return "this model forecasts from the past, and not by its equation"
    if model.equation.errors is None:
        return f"this neuron has no standard errors ({model.equation.no_errors_because})"
    return "" if model.equation.roots else "this model was saved by neurofit 0.2. Fit it again"


def confidence_band(model: Model, table: Table, level: float) -> np.ndarray:
    """Rows × targets × 2. It is symmetric in the weighted sum, and then goes through any link."""
    from scipy.special import stdtrit  # slow to import

    require_level(level)
    if because := why_no_band(model):
        raise NeurofitError(f"There is no confidence band, since {because}.")
    equation, logs = model.equation, model.members[0].view.transform
    assert equation is not None
    first = int(model.settings.fit_intercept)
    means = model.encoder.plan.features["fill"] * first
    multiples = stdtrit(equation.degrees_of_freedom, (1 + level) / 2)
    encoder = model.encoder.in_own_units(means)
    sums = np.empty((len(table), len(multiples), 2))
    for span in spans(len(table), _BLOCK_ROWS):
        terms = np.ones((span.stop - span.start, first + len(means)))
        encoder.encode_into(X := np.empty((len(terms), len(means))), table, span.start)
        terms[:, first:] = X
        reach = multiples * np.column_stack(
            [np.linalg.norm(terms @ root, axis=1) for root in equation.roots]
        )
        middle = X @ equation.coefficients + (equation.intercepts + means @ equation.coefficients)
        sums[span] = np.stack([middle - reach, middle + reach], axis=-1)
    if logs:
        return logs.factor[:, np.newaxis] * np.exp(sums)
    return through_link(model.objective.link, sums) * model.exposures(table)[..., np.newaxis]
