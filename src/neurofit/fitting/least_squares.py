"""Fitting the linear neuron by least squares."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.bounds import within_bounds
from neurofit.engine.least_squares.qr import Design, QRFactor, factorise, merged_factors
from neurofit.engine.least_squares.refinement import needs_refinement, refine
from neurofit.engine.least_squares.solve import Solution, choose_alpha, solve
from neurofit.engine.least_squares.standard_errors import (
    errors_of,
    hc3_errors,
    left_out_residuals,
    residual_squares,
)
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.training.callbacks import Callbacks
from neurofit.findings import Finding
from neurofit.model.equation import Equation, joined
from neurofit.model.intervals.intervals import calibration_size
from neurofit.model.member import Member
from neurofit.model.model import TrainingState
from neurofit.tables.encoding.encoder import VALUE
from neurofit.tables.splits import sample_rows
from neurofit.tables.table import used_names

from .designs import designs_of
from .equations import (
    HELD_AT_BOUND,
    PERFECT_FIT,
    as_network,
    as_one_epoch,
    check_size,
    dependence,
    held_at_zero,
)
from .plan import FitPlan
from .presets import PLAIN_NEURON
from .sufficiency import more_columns_than_rows
from .trained import Trained

_FEW_TERMS, _MOST_COPIES = 10, 20  # bounds on the search for rows that repeat in a wide table
_AMPLE_ROWS_PER_TERM, _CLEAR_GAIN = 100, 0.95
_ROUNDING = 1e-14  # residuals this small beside the target are only rounding error
_MOST_CELLS_FOR_HC3 = 5_000_000  # HC3 triples a fit's work, so larger fits do it on request


@dataclass(frozen=True)
class _Solved:
    """For targets that are known in the same rows."""

    factor: QRFactor
    equation: Equation
    alpha: float
    squares: np.ndarray  # each target's mean squared residual: at the start, and solved
    left_out: np.ndarray  # leave-one-out residuals of some rows
    findings: list[Finding]


def fit_exactly(plan: FitPlan, callbacks: Callbacks) -> Trained:
    """Solve for these rows and, in `partial_fit`, those of the previous model."""
    encoder, target, data = plan.encoder, plan.target, plan.data
    check_size(data.n_rows, encoder.n_features)
    earlier = list(plan.previous.state.factors) if plan.previous and plan.one_pass else []
    rows = sample_rows(len(data), calibration_size(encoder.n_features))
    sample, places = data.take(rows), range(len(data.targets))
    has_bounds = plan.directions.any() and len(places) > 1
    if data.has_blank_targets or len(earlier) > 1 or has_bounds:  # each has its own rows or terms
        earlier = [earlier[0].of_target(k) for k in places] if len(earlier) == 1 else earlier
        solved = [
            _solve(
                plan,
                data.of_target(k),
                replace(sample, y=sample.y[:, [k]]),
                earlier[k : k + 1],
                callbacks,
            )
            for k in places
        ]
    else:
        solved = [_solve(plan, data, sample, earlier, callbacks)]

    factors = tuple(one.factor for one in solved)
    equation = joined([one.equation for one in solved])
    alpha = max(one.alpha for one in solved)
    member = Member(as_network(equation, encoder, target, alpha), 1.0, PLAIN_NEURON)
    costs = (np.hstack([one.squares for one in solved]) / target.unit**2 / 2).sum(axis=1).tolist()
    costs[1] += alpha / 2 * float((member.network.weights[0] ** 2).sum())
    history = as_one_epoch(
        plan, member, costs, np.hstack([one.y_centres for one in factors]), callbacks
    )
    return Trained(
        members=(member,),
        state=TrainingState.of_solved(factors),
        history=history.curves(),
        n_rows=data.n_rows + (plan.previous.n_rows if plan.previous and earlier else 0),
        alpha=alpha,
        findings=[finding for one in solved for finding in one.findings],
        equation=equation,
        unseen=(rows, sample.y - np.hstack([one.left_out for one in solved])),
    )


def _solve(
    plan: FitPlan, data: Dataset, sample: Dataset, earlier: list[QRFactor], callbacks: Callbacks
) -> _Solved:
    encoder, features = plan.encoder, plan.encoder.plan.features
    centres = features["fill"] * plan.has_intercept
    y_centres = earlier[0].y_centres if earlier else data.target_means() * plan.has_intercept
    designs = partial(designs_of, encoder, plan.has_intercept, plan.n_jobs, y_centres)
    factors = list(earlier)
    if scanned := _scanned_factor(plan, data):
        factors.append(scanned.about(centres, y_centres))
    elif data.n_rows:  # a later chunk may lack one of the targets
        factors.append(
            designs(centres, data).fold(factorise, merged_factors, callbacks.on_progress)
        )
    factor = merged_factors(factors) if len(factors) > 1 else factors[0]
    units = 1 / features["factor"]
    findings = []
    alpha = plan.alpha or 0.0
    n_rows = factor.n_rows
    precision = np.finfo(data.table.values.dtype).eps
    # A row that is written twice counts as a row of twice the weight does: once.
    if (
        n_rows == len(data)
        and factor.n_terms > _FEW_TERMS
        and n_rows < _MOST_COPIES * factor.n_terms
    ):
        n_rows = len(np.unique(data.fingerprints()))
    if plan.alpha is None and factor.n_terms > n_rows > 1:
        alpha = choose_alpha(factor, units, n_rows)
        findings.append(more_columns_than_rows(len(units), n_rows, alpha))
    solution = solve(factor, alpha, units, precision)
    (design,) = designs(centres, sample).each()
    if plan.style.may_shrink and not alpha and factor.n_terms > _FEW_TERMS:
        alpha, solution = _tuned(design, factor, solution, units)
    findings += dependence(solution, encoder, is_penalised=alpha > 0)

    solution, held = within_bounds(factor, solution, plan.directions)
    findings += held_at_zero(encoder, held)
    if not (alpha or earlier or held) and needs_refinement(factor, solution):
        solution, squares = refine(designs(0 * centres, data), factor, solution)
    else:
        squares = residual_squares(factor, solution)
    equation = Equation(solution.coefficients, solution.intercepts)
    at_start = (factor.r[:, factor.n_terms :] ** 2).sum(axis=0)
    freedom = factor.n_rows - len(solution.kept)
    if held:
        equation = equation.without_errors(HELD_AT_BOUND)
    elif not alpha and (freedom <= 0 or (squares <= _ROUNDING**2 * at_start).all()):
        equation = equation.without_errors(PERFECT_FIT)
    elif not alpha:
        roots = tuple(solution.root * noise for noise in np.sqrt(squares / freedom))
        is_quick = not earlier and data.n_rows * factor.n_terms <= _MOST_CELLS_FOR_HC3
        equation = replace(
            equation,
            errors=errors_of(factor, roots),
            roots=roots,
            robust_errors=hc3_errors(designs(centres, data), factor, solution)
            if is_quick
            else None,
            degrees_of_freedom=(freedom,) * len(squares),
        )
    left_out = left_out_residuals(design, factor, solution)
    return _Solved(
        factor, equation, alpha, np.array([at_start, squares]) / factor.weight, left_out, findings
    )


def _tuned(
    design: Design, factor: QRFactor, plain: Solution, units: np.ndarray
) -> tuple[float, Solution]:
    """A penalty costs the standard errors, so it must predict left-out rows clearly better."""
    if factor.n_rows > _AMPLE_ROWS_PER_TERM * factor.n_terms:
        return 0.0, plain
    alphas = choose_alpha(factor, units, factor.n_rows) * np.array([1 / 3, 1, 3])
    solutions = [plain, *(solve(factor, alpha, units, None) for alpha in alphas)]
    residuals = np.array([left_out_residuals(design, factor, one) for one in solutions])
    # A row that only its own weight explains cannot be predicted without a penalty.
    residuals = np.where(np.isnan(residuals), design.y - design.y_centres, residuals)
    errors = np.array([weighted_mean(own**2, design.weights) for own in residuals])
    ratios = (errors[1:] / np.maximum(errors[0], 1e-300)).mean(axis=1)
    best = int(np.argmin(ratios))
    if ratios[best] < _CLEAR_GAIN:
        return float(alphas[best]), replace(solutions[1 + best], dependent=plain.dependent)
    return 0.0, plain


def _scanned_factor(plan: FitPlan, data: Dataset) -> QRFactor | None:
    """The factor that came with a table in parts, if its inputs are the encoder's features."""
    partitioned, encoder = data.partitioned, plan.encoder
    if not (partitioned and partitioned.factor and plan.has_intercept):
        return None
    features = encoder.plan.features
    if encoder.has_derived or (features["operation"] != VALUE).any():
        return None
    place_of = {name: place for place, name in enumerate(used_names(partitioned.profile.columns))}
    return partitioned.factor.of_inputs(
        [place_of[encoder.columns[source].name] for source in features["source"]]
    )
