"""HC3 standard errors for a fit that was too large to compute them on the way."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.qr import Design, QRFactor, factorise, merged_factors
from neurofit.engine.least_squares.solve import solve
from neurofit.engine.least_squares.standard_errors import (
    hc3_errors,
)
from neurofit.engine.parallel.partitions import Partitions
from neurofit.engine.parallel.threads import serial_blas
from neurofit.errors import NeurofitError
from neurofit.model.exposure import as_rates
from neurofit.model.model import Model
from neurofit.wording import count

from .designs import designs_of
from .logarithm import with_log_targets

_SAME_GRAM = 1e-9


def lacks_hc3(model: Model) -> bool:
    """Whether HC3 errors would be valid, and the fit left them out."""
    equation = model.equation
    is_lacking = equation and equation.errors is not None and equation.robust_errors is None
    return bool(is_lacking and equation and not equation.n_groups)


def require_training_rows(model: Model, data: Dataset) -> None:
    """Other rows would give another factor, unless least squares cannot tell them apart."""
    for factor, designs in _designs_by_factor(model, data):
        with serial_blas():
            theirs = designs.fold(factorise, merged_factors)
        gram, their_gram = factor.r.T @ factor.r, theirs.r.T @ theirs.r
        sizes = np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
        if (
            theirs.n_rows != factor.n_rows
            or not (np.abs(their_gram - gram) <= _SAME_GRAM * sizes).all()
        ):
            raise NeurofitError(
                f"HC3 errors need the {count(model.n_rows, 'row')} and the weights that the "
                "model was fitted to, and these are others."
            )


def with_hc3(model: Model, data: Dataset) -> Model:
    """For a model that `lacks_hc3`. `data` is all its training rows."""
    equation = model.equation
    assert equation is not None
    errors, precision = [], np.finfo(data.table.values.dtype).eps
    for k, (factor, designs) in enumerate(_designs_by_factor(model, data)):
        own = slice(k, k + len(factor.y_centres))
        with serial_blas():
            solution = solve(factor, 0, np.ones(len(factor.centres)), precision)
            solution = replace(
                solution,
                coefficients=equation.coefficients[:, own],
                intercepts=equation.intercepts[own],
            )
            if (own_errors := hc3_errors(designs, factor, solution)) is None:
                return model
        errors.append(own_errors)
    return replace(model, equation=replace(equation, robust_errors=np.hstack(errors)))


def as_solved(model: Model, data: Dataset) -> Dataset:
    """With the targets and weights that the model's equation is for."""
    return (
        with_log_targets(data)
        if model.members[0].view.transform
        else as_rates(data, model.settings)
    )


def _designs_by_factor(
    model: Model, data: Dataset
) -> Iterator[tuple[QRFactor, Partitions[Design]]]:
    factors = model.state.factors
    n_jobs = model.settings.n_jobs
    data = as_solved(model, data)
    for k, factor in enumerate(factors):
        own = data.of_target(k) if len(factors) > 1 else data
        yield (
            factor,
            designs_of(
                model.encoder, factor.has_intercept, n_jobs, factor.y_centres, factor.centres, own
            ),
        )
