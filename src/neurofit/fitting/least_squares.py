"""Fitting the linear neuron by least squares."""

from dataclasses import replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.qr import Design, QRFactor, factorise, merged_factors
from neurofit.engine.least_squares.refinement import needs_refinement, refine
from neurofit.engine.least_squares.solve import Solution, choose_alpha, solve
from neurofit.engine.least_squares.standard_errors import (
    classical_errors,
    hc3_errors,
    left_out_residuals,
    residual_squares,
)
from neurofit.engine.nn.network import Network
from neurofit.engine.parallel.partitions import Partitions
from neurofit.engine.parallel.threads import serial_blas
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.engine.training.history import History
from neurofit.engine.training.trainer import OptimizerState
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.intervals import calibration_size
from neurofit.model.member import Member
from neurofit.model.metrics import error_figures
from neurofit.model.model import Equation, Model, TrainingState
from neurofit.model.target import Target
from neurofit.tables.encoding.encoder import VALUE, Encoder
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import used_names
from neurofit.wording import count, quote, quoted

from .plan import FitPlan
from .presets import PLAIN_NEURON
from .sufficiency import more_columns_than_rows
from .trained import Trained

MAX_TERMS = 20_000
_SAME_GRAM = 1e-9
_ROUNDING = 1e-14  # residuals this small beside the target are only rounding error
_MOST_CELLS_FOR_HC3 = 5_000_000  # HC3 triples a fit's work, so larger fits do it on request


def fit_exactly(plan: FitPlan, callbacks: Callbacks) -> Trained:
    """Solve for these rows and, in `partial_fit`, those of the previous model."""
    encoder, target, data = plan.encoder, plan.target, plan.data
    earlier = plan.previous.state.factor if plan.previous and plan.one_pass else None
    features = encoder.plan.features
    centres = features["fill"] * plan.has_intercept
    y_centres = earlier.y_centres if earlier else data.target_means() * plan.has_intercept

    _check_size(data.n_rows, len(features))
    designs = partial(_designs, encoder, plan.has_intercept, plan.n_jobs, y_centres)
    if factor := _scanned_factor(plan):
        factor = factor.about(centres, y_centres)
    else:
        factor = designs(centres, data).fold(factorise, merged_factors, callbacks.on_progress)
    factor = merged_factors([earlier, factor]) if earlier else factor
    units, findings, alpha = 1 / features["factor"], [], plan.alpha or 0.0
    n_rows = max(factor.n_rows, factor.weight)
    if plan.alpha is None and factor.n_terms > n_rows > 1:
        alpha = choose_alpha(factor, units, n_rows)
        findings.append(more_columns_than_rows(len(units), factor.n_rows, alpha))
    solution = solve(factor, alpha, units, np.finfo(data.table.values.dtype).eps)
    findings += _dependence(solution, encoder, is_penalised=alpha > 0)

    if not alpha and not earlier and needs_refinement(factor, solution):
        solution, squares = refine(designs(0 * centres, data), factor, solution)
    else:
        squares = residual_squares(factor, solution)
    equation = Equation(solution.coefficients, solution.intercepts)
    at_start = (factor.r[:, factor.n_terms :] ** 2).sum(axis=0)
    freedom = factor.n_rows - len(solution.kept)
    if not alpha and (freedom <= 0 or (squares <= _ROUNDING**2 * at_start).all()):
        equation = equation.without_errors("the fit is perfect, so nothing shows the noise")
    elif not alpha:
        is_quick = not earlier and data.n_rows * factor.n_terms <= _MOST_CELLS_FOR_HC3
        hc3 = hc3_errors(designs(centres, data), factor, solution) if is_quick else None
        errors = classical_errors(factor, solution, squares)
        equation = replace(equation, errors=errors, hc3_errors=hc3, degrees_of_freedom=freedom)

    member = Member(_as_network(equation, encoder, target, alpha), 1.0, PLAIN_NEURON)
    costs = [
        float((sums / target.unit**2).sum() / (2 * factor.weight)) for sums in (at_start, squares)
    ]
    costs[1] += alpha / 2 * float((member.network.weights[0] ** 2).sum())
    history = _as_one_epoch(plan, member, costs, y_centres, callbacks)

    rows = sample_rows(len(data), calibration_size(len(units)))
    sample = data.take(rows)
    (design,) = designs(centres, sample).each()
    unseen = rows, sample.y - left_out_residuals(design, factor, solution)
    state = TrainingState((OptimizerState(seed=0, epoch=1),), factor=factor)
    return Trained(
        (member,), state, history.curves(), factor.n_rows, alpha, findings, equation, unseen=unseen
    )


def _as_one_epoch(
    plan: FitPlan, member: Member, costs: list[float], y_centres: np.ndarray, callbacks: Callbacks
) -> History:
    """An exact solve counts as one epoch, for the history and for a callback."""
    history, mse = History(costs), None
    if (rows := plan.validation) is not None:
        outputs = member.network.forward(plan.encoder.encode(rows.table.values, float))
        before, mse = (
            error_figures(rows.y, predicted, rows.weights)["mse"]
            for predicted in (y_centres, plan.target.unscaled(outputs))
        )
        history.validation_mse = [before, mse]
    callbacks.asks_to_stop(Epoch(1, costs[-1], mse, [member.network], np.ones(1)))
    return history


def lacks_hc3(model: Model) -> bool:
    """Whether HC3 errors would be valid, and the fit left them out."""
    equation = model.equation
    return bool(equation and equation.errors is not None and equation.hc3_errors is None)


def require_training_rows(model: Model, data: Dataset) -> None:
    """Refuse rows whose QR factor differs from that of the model's training rows."""
    factor = model.state.factor
    assert factor is not None
    with serial_blas():
        theirs = _designs_like(model, factor, data).fold(factorise, merged_factors)
    gram, their_gram = factor.r.T @ factor.r, theirs.r.T @ theirs.r
    sizes = np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
    if theirs.n_rows != factor.n_rows or (np.abs(their_gram - gram) > _SAME_GRAM * sizes).any():
        raise NeurofitError(
            f"HC3 errors need the {count(factor.n_rows, 'row')} and the weights that the "
            "model was fitted to, and these are others."
        )


def with_hc3(model: Model, data: Dataset) -> Model:
    """For a model that `lacks_hc3`. `data` is all its training rows."""
    equation, factor = model.equation, model.state.factor
    assert equation is not None and factor is not None
    with serial_blas():
        solution = solve(
            factor, 0, np.ones(len(factor.centres)), np.finfo(data.table.values.dtype).eps
        )
        solution = replace(
            solution, coefficients=equation.coefficients, intercepts=equation.intercepts
        )
        hc3 = hc3_errors(_designs_like(model, factor, data), factor, solution)
    return replace(model, equation=replace(equation, hc3_errors=hc3))


def _designs_like(model: Model, factor: QRFactor, data: Dataset) -> Partitions[Design]:
    n_jobs = model.settings.n_jobs
    return _designs(
        model.encoder, factor.has_intercept, n_jobs, factor.y_centres, factor.centres, data
    )


def _check_size(n_rows: int, n_terms: int) -> None:
    if min(n_rows, n_terms) * n_terms > MAX_TERMS**2:
        raise NeurofitError(
            f"The exact solver takes up to {MAX_TERMS:,} terms, or more if the rows are fewer, and "
            f"these columns and their labels make {n_terms:,}. Use fewer, or the solver 'lbfgs'."
        )


def _scanned_factor(plan: FitPlan) -> QRFactor | None:
    """The factor that came with a table in parts, if its inputs are the encoder's features."""
    partitioned, encoder = plan.data.partitioned, plan.encoder
    if not (partitioned and partitioned.factor and plan.has_intercept):
        return None
    features = encoder.plan.features
    if (features["operation"] != VALUE).any():
        return None
    place_of = {name: place for place, name in enumerate(used_names(partitioned.profile.columns))}
    return partitioned.factor.of_inputs(
        [place_of[encoder.columns[source].name] for source in features["source"]]
    )


def _designs(
    encoder: Encoder,
    has_intercept: bool,
    n_jobs: int | None,
    y_centres: np.ndarray,
    centres: np.ndarray,
    data: Dataset,
) -> Partitions[Design]:
    parts, writer = data.parts(n_jobs), encoder.in_own_units(centres)
    return parts.mapped(partial(_design, writer, y_centres, has_intercept, parts.jobs_each))


def _design(
    writer: Encoder, y_centres: np.ndarray, has_intercept: bool, n_jobs: int | None, part: Dataset
) -> Design:
    def write_inputs(block: np.ndarray, start: int) -> None:
        writer.encode_into(block, part.table.values, start)

    centres = writer.plan.features["centre"]
    return Design(write_inputs, centres, part.y, y_centres, part.weights, has_intercept, n_jobs)


def _as_network(equation: Equation, encoder: Encoder, target: Target, alpha: float) -> Network:
    features = encoder.plan.features
    network = Network([len(features), len(target.names)], alpha=alpha)
    network.weights[0] = (equation.coefficients / features["factor"][:, np.newaxis] / target.unit).T
    network.biases[0] = target.scaled(
        equation.intercepts + features["centre"] @ equation.coefficients
    )
    return network


def equation_of(network: Network, encoder: Encoder, target: Target) -> Equation:
    """A trained neuron's weights on the unscaled inputs.

    The target's unit is included for the activations that allow it: linear, ReLU and exp.
    """
    features, activation = encoder.plan.features, network.output_activation
    coefficients = network.weights[0].T * features["factor"][:, np.newaxis]
    intercepts = network.biases[0] - features["centre"] @ coefficients
    if activation in ("linear", "relu"):
        return Equation(coefficients * target.unit, target.unscaled(intercepts))
    if activation == "exp":
        return Equation(coefficients, intercepts + np.log(target.unit))
    return Equation(coefficients, intercepts)


def _dependence(solution: Solution, encoder: Encoder, is_penalised: bool) -> list[Finding]:
    if not solution.dependent:
        return []
    names, sources = encoder.feature_names(), encoder.plan.features["source"]
    reasons = [
        f"{quote(names[j])} "
        + (f"follows from {quoted((names[i] for i in of), 4)}" if of else "is constant")
        for j, of in solution.dependent.items()
    ]
    outcome = "the penalty shares out their effect" if is_penalised else "their coefficients are 0"
    columns = dict.fromkeys(encoder.sources[sources[j]].name for j in solution.dependent)
    more = f"; and {len(reasons) - 3:,} more" if len(reasons) > 3 else ""
    message = f"Some inputs add nothing, so {outcome}: {'; '.join(reasons[:3])}{more}."
    return [Finding("dependent_columns", message, tuple(columns))]
