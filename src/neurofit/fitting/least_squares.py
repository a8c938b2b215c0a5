"""Fitting the linear neuron by least squares."""

from dataclasses import replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares import solve, standard_errors
from neurofit.engine.least_squares.qr import Design, QRFactor, factorise, merged_factors
from neurofit.engine.least_squares.refinement import needs_refinement, refine
from neurofit.engine.least_squares.solve import Solution
from neurofit.engine.nn.network import Network
from neurofit.engine.parallel.partitions import OnProgress, Partitions
from neurofit.engine.parallel.threads import serial_blas
from neurofit.engine.training.trainer import OptimizerState
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.intervals import calibration_size
from neurofit.model.model import Equation, Model
from neurofit.model.target import Target
from neurofit.settings import Settings
from neurofit.tables.encoding.encoder import VALUE, Encoder
from neurofit.tables.table import used_names
from neurofit.wording import count, figure, quote, quoted

from .problem import Problem

MAX_TERMS = 20_000
_ROUNDING = 1e-14  # residuals this small beside the target are no noise
_MOST_CELLS_FOR_HC3 = 5_000_000  # it triples the work of a fit, so beyond this it waits to be asked


def fit_exactly(problem: Problem, on_progress: OnProgress) -> Model:
    """Solve for these rows and, in `partial_fit`, those of the previous model."""
    settings, encoder, target, data = (
        problem.settings,
        problem.encoder,
        problem.target,
        problem.data,
    )
    previous = problem.previous if problem.method.one_pass else None
    earlier, features = previous.factor if previous else None, encoder.plan.features
    centres = features["fill"] * settings.fit_intercept
    y_centres = earlier.y_centres if earlier else data.target_means() * settings.fit_intercept

    _check_size(data.n_rows, len(features))
    designs = partial(_designs, encoder, settings, y_centres)
    if factor := _scanned_factor(problem):
        factor = factor.about(centres, y_centres)
    else:
        factor = designs(centres, data).fold(factorise, merged_factors, on_progress)
    factor = merged_factors([earlier, factor]) if earlier else factor
    units, findings = 1 / features["factor"], []
    alpha = float(settings.given("alpha", 0))
    n_rows = max(factor.n_rows, factor.weight)
    if (
        factor.n_terms > n_rows > 1
        and not settings.stated("alpha")
        and not settings.stated("solver")
    ):
        alpha = solve.choose_alpha(factor, units, n_rows)
        findings.append(more_columns_than_rows(len(units), factor.n_rows, alpha))
    solution = solve.solve(factor, alpha, units, np.finfo(data.table.values.dtype).eps)
    findings += _dependence(solution, encoder, is_penalised=alpha > 0)

    if not alpha and not earlier and needs_refinement(factor, solution):
        solution, squares = refine(designs(0 * centres, data), factor, solution)
    else:
        squares = standard_errors.residual_squares(factor, solution)
    equation = Equation(solution.coefficients, solution.intercepts)
    at_start = (factor.r[:, factor.n_terms :] ** 2).sum(axis=0)
    freedom = factor.n_rows - len(solution.kept)
    if not alpha and (freedom <= 0 or (squares <= _ROUNDING**2 * at_start).all()):
        equation = equation.without_errors("the fit is perfect, so nothing shows the noise")
    elif not alpha:
        is_quick = not earlier and data.n_rows * factor.n_terms <= _MOST_CELLS_FOR_HC3
        hc3 = (
            standard_errors.hc3_errors(designs(centres, data), factor, solution)
            if is_quick
            else None
        )
        errors = standard_errors.classical_errors(factor, solution, squares)
        equation = replace(equation, errors=errors, hc3_errors=hc3, degrees_of_freedom=freedom)

    network = _as_network(equation, encoder, target, alpha)
    costs = [
        float((sums / target.unit**2).sum() / (2 * factor.weight)) for sums in (at_start, squares)
    ]
    costs[1] += alpha / 2 * float((network.weights[0] ** 2).sum())
    model = Model(
        settings=settings,
        solver="exact",
        encoder=encoder,
        named=data.table.named,
        target=target,
        networks=[network],
        shares=np.ones(1),
        floor=None,
        history={"cost": costs},
        n_rows=factor.n_rows,
        alpha=alpha,
        findings=findings,
        equation=equation,
        memories=[OptimizerState(seed=0, epoch=1)],
        factor=factor,
    )
    sample = data.sample(calibration_size(len(units)))
    (design,) = designs(centres, sample).each()
    left_out = standard_errors.left_out_residuals(design, factor, solution)
    return model.calibrated(sample, sample.y - left_out, previous.intervals if previous else None)


def with_hc3(model: Model, data: Dataset) -> Model:
    """With HC3 errors, where they are valid and the fit left them out. `data` is all its rows."""
    equation, factor = model.equation, model.factor
    if not (equation and factor) or equation.errors is None or equation.hc3_errors is not None:
        return model
    weight = len(data) if data.weights is None else data.weights.sum()
    weight = data.partitioned.profile.weight if data.partitioned else weight
    if data.n_rows != factor.n_rows or not np.isclose(weight, factor.weight):
        raise NeurofitError(
            f"HC3 errors need the {count(factor.n_rows, 'row')} and the weights that the "
            "model was fitted to."
        )
    designs = _designs(model.encoder, model.settings, factor.y_centres, factor.centres, data)
    with serial_blas():
        solution = solve.solve(
            factor, 0, np.ones(len(factor.centres)), np.finfo(data.table.values.dtype).eps
        )
        solution = replace(
            solution, coefficients=equation.coefficients, intercepts=equation.intercepts
        )
        hc3 = standard_errors.hc3_errors(designs, factor, solution)
    return replace(model, equation=replace(equation, hc3_errors=hc3))


def _check_size(n_rows: int, n_terms: int) -> None:
    if min(n_rows, n_terms) * n_terms > MAX_TERMS**2:
        raise NeurofitError(
            f"The exact solver takes up to {MAX_TERMS:,} terms, or more if the rows are fewer, and "
            f"these columns and their labels make {n_terms:,}. Use fewer, or the solver 'lbfgs'."
        )


def _scanned_factor(problem: Problem) -> QRFactor | None:
    """The factor that came with a table in parts, if its inputs are the encoder's features."""
    partitioned, encoder = problem.data.partitioned, problem.encoder
    if not (partitioned and partitioned.factor and problem.settings.fit_intercept):
        return None
    features = encoder.plan.features
    if (features["operation"] != VALUE).any():
        return None
    place_of = {name: place for place, name in enumerate(used_names(partitioned.profile.columns))}
    return partitioned.factor.of_inputs(
        [place_of[encoder.columns[source].name] for source in features["source"]]
    )


def _designs(
    encoder: Encoder, settings: Settings, y_centres: np.ndarray, centres: np.ndarray, data: Dataset
) -> Partitions[Design]:
    parts, writer = data.parts(settings.n_jobs), encoder.in_own_units(centres)
    return parts.mapped(
        partial(_design, writer, y_centres, bool(settings.fit_intercept), parts.jobs_each)
    )


def _design(
    writer: Encoder, y_centres: np.ndarray, has_intercept: bool, n_jobs: int | None, part: Dataset
) -> Design:
    def write_inputs(block: np.ndarray, start: int) -> None:
        writer.encode_into(block, part.table.values, start)

    centres = writer.plan.features["centre"]
    return Design(write_inputs, centres, part.y, y_centres, part.weights, has_intercept, n_jobs)


def more_columns_than_rows(n_columns: int, n_rows: int, alpha: float) -> Finding:
    return Finding(
        "more_columns_than_rows",
        f"{count(n_columns, 'weight')} cannot be told apart with {count(n_rows, 'row')}, so they "
        f"are held back by a penalty (alpha = {figure(alpha, 2)}).",
    )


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

    The target's unit is folded in where the activation lets it through.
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
    more = f"; and {len(reasons) - 3:,} more" * (len(reasons) > 3)
    message = f"Some inputs add nothing, so {outcome}: {'; '.join(reasons[:3])}{more}."
    return [Finding("dependent_columns", message, tuple(columns))]
