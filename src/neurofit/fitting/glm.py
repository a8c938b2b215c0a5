"""Fitting a neuron with a link, which is a generalised linear model, by Newton's method."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.bounds import within_bounds
from neurofit.engine.least_squares.newton import Parabolas, Point, merged_parabolas
from neurofit.engine.least_squares.qr import Design, QRFactor, triangular
from neurofit.engine.least_squares.solve import Solution, solve
from neurofit.engine.least_squares.standard_errors import errors_of
from neurofit.engine.parallel.partitions import Partitions, added, held
from neurofit.engine.training.callbacks import Callbacks
from neurofit.findings import Finding
from neurofit.fronts import option_name
from neurofit.model.equation import NORMAL, Equation, joined
from neurofit.model.intervals.intervals import calibration_size
from neurofit.model.member import Member
from neurofit.model.model import TrainingState
from neurofit.tables.encoding.encoder import VALUE
from neurofit.tables.splits import sample_rows
from neurofit.wording import quoted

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
from .trained import Trained

_MOST_STEPS, _MOST_HALVINGS = 100, 40
_SETTLED, _ROUGHLY = 1e-6, 1e-2  # the last step's size, in the weighted sum for a typical input
_LONGEST_STEP = 8.0
_NO_GAIN, _STILL_MOVING = 1e-9, 0.02  # together they show coefficients that have no finite best
_ABSURD = 30.0  # and so does one this large, if the steps ran out
_PRIOR = 5.0  # the deviation within which such a coefficient is held
_WARM_UP_ROWS = 30_000


@dataclass(frozen=True)
class _Optimum:
    point: Point
    parabolas: Parabolas
    solution: Solution
    held: list[int]  # at their bounds
    runaways: list[int]  # the inputs whose coefficients were still growing
    has_settled: bool
    has_finite_intercept: bool = True


def fit_glm(plan: FitPlan, callbacks: Callbacks) -> Trained:
    data = plan.data
    encoder = plan.encoder
    alpha = plan.alpha or 0.0
    check_size(data.n_rows, encoder.n_features)
    rows = sample_rows(len(data), calibration_size(encoder.n_features))
    sample = data.take(rows)
    equations = []
    findings = []
    left_out = []
    costs = np.zeros(2)
    for k in range(len(data.targets)):
        solver = _Newton(plan, k, data.of_target(k) if len(data.targets) > 1 else data)
        best, shrunk = solver.best()
        equations.append(solver.equation(best, shrunk))
        findings += solver.findings(best, shrunk)
        (design,) = solver.designs(replace(sample, y=np.nan_to_num(sample.y[:, [k]]))).each()
        left_out.append(best.point.left_out_means(design, best.solution))
        costs += solver.costs(best, design)
        callbacks.report((k + 1) / len(data.targets))
    equation = joined(equations)
    network = as_network(equation, encoder, plan.target, alpha, plan.output_activation)
    member = Member(network, 1.0, PLAIN_NEURON)
    return Trained(
        members=(member,),
        state=TrainingState.of_solved(),
        history=as_one_epoch(plan, member, costs.tolist(), data.target_means(), callbacks).curves(),
        n_rows=data.n_rows,
        alpha=alpha,
        findings=findings,
        equation=equation,
        unseen=(rows, np.column_stack(left_out)),
    )


class _Newton:
    """For one target."""

    def __init__(self, plan: FitPlan, target: int, data: Dataset) -> None:
        self.plan, self.data, features = plan, data, plan.encoder.plan.features
        centres = features["fill"] * plan.has_intercept
        self.designs = partial(
            designs_of, plan.encoder, plan.has_intercept, plan.n_jobs, np.zeros(1), centres
        )
        self.whole = self.designs(data)
        if not data.partitioned:  # made once, and not for each step
            self.whole = held(next(self.whole.each()), plan.n_jobs)
        self.units = 1 / features["factor"]
        self.precision = np.finfo(data.table.values.dtype).eps
        spread = np.abs(
            plan.encoder.in_own_units(centres).encode(data.sample(200).table, float)
        ).mean(axis=0)
        self.sizes = np.where((features["operation"] == VALUE) & (spread > 0), spread, 1)
        # The penalty is for the scaled target's loss.
        self.loss_unit = plan.target.unit[target] ** (plan.objective.degree or 0)
        self.alpha = (plan.alpha or 0.0) * self.loss_unit
        mean = max(float(data.target_means()[0]), 1e-10)
        odds = mean / max(1 - mean, 1e-10) if plan.objective.is_probability else mean
        self.start = Point(
            plan.objective, np.zeros(len(features)), np.log(odds) * plan.has_intercept
        )

    def best(self) -> tuple[_Optimum, list[int]]:
        """The optimum, and the inputs whose coefficients had to be held back to be finite."""
        start, shrunk, free = self.start, list[int](), None
        if self.data.n_rows > 2 * _WARM_UP_ROWS:  # a sample gets close at a fraction of the cost
            rough = self._descend(
                self.designs(self.data.sample(_WARM_UP_ROWS)), start, [], _ROUGHLY
            )
            start = start if rough.runaways else rough.point
        while (best := self._descend(self.whole, start, shrunk, _SETTLED)).runaways:
            if set(best.runaways) <= set(shrunk):
                break
            shrunk, free = sorted({*shrunk, *best.runaways}), free or best
        is_finite = not free or abs(free.point.intercept - best.point.intercept) < _PRIOR
        return replace(best, has_finite_intercept=is_finite), shrunk

    def _descend(
        self, designs: Partitions[Design], point: Point, shrunk: list[int], tolerance: float
    ) -> _Optimum:
        here = designs.fold(point.parabolas, merged_parabolas)
        first_cost = None
        for _ in range(_MOST_STEPS):
            solution = solve(
                factor := self._with_prior(here.factor, shrunk),
                self.alpha,
                self.units,
                self.precision,
            )
            solution, at_zero = within_bounds(factor, solution, self.plan.directions)
            goal = replace(
                point, coefficients=solution.coefficients[:, 0], intercept=solution.intercepts[0]
            )
            step = goal.coefficients - point.coefficients
            moves = np.abs(step) * self.sizes
            cost = self._cost(point, here, shrunk)
            size = max(moves.max(), abs(goal.intercept - point.intercept + factor.centres @ step))
            if size <= tolerance:
                return _Optimum(goal, here, solution, at_zero, [], True)
            first_cost = first_cost or cost
            share = min(1, _LONGEST_STEP / size)
            for _ in range(_MOST_HALVINGS):
                trial = _between(point, goal, share)
                there = designs.fold(trial.parabolas, merged_parabolas)
                if (gain := cost - self._cost(trial, there, shrunk)) >= -1e-13 * cost:
                    break
                share /= 2
            point, here = trial, there
            if gain <= _NO_GAIN * first_cost and (size > _STILL_MOVING or gain <= 0):
                runaways = np.flatnonzero(moves > max(_STILL_MOVING, 0.05 * moves.max())).tolist()
                return _Optimum(point, here, solution, at_zero, runaways, True)
        runaways = np.flatnonzero(np.abs(point.coefficients) * self.sizes > _ABSURD).tolist()
        return _Optimum(point, here, solution, at_zero, runaways, False)

    def _cost(self, point: Point, parabolas: Parabolas, shrunk: list[int]) -> float:
        penalty = (
            self.alpha * parabolas.factor.weight * np.sum((point.coefficients * self.units) ** 2)
        )
        prior = np.sum((point.coefficients * self.sizes)[shrunk] ** 2) * self._stiffness(
            parabolas.factor
        )
        return float(parabolas.loss + (penalty + prior) / 2)

    def _stiffness(self, factor: QRFactor) -> float:
        return self.loss_unit * factor.weight / factor.n_rows / _PRIOR**2

    def _with_prior(self, factor: QRFactor, shrunk: list[int]) -> QRFactor:
        """With an invented row for each of these inputs, which pulls its coefficient towards 0."""
        if not shrunk:
            return factor
        rows = np.zeros((len(shrunk), factor.r.shape[1]))
        rows[range(len(shrunk)), np.add(shrunk, factor.has_intercept)] = self.sizes[
            shrunk
        ] * np.sqrt(self._stiffness(factor))
        return replace(factor, r=triangular(np.vstack([factor.r, rows])))

    def equation(self, best: _Optimum, shrunk: list[int]) -> Equation:
        point, (factor, _, pearson), root = best.point, best.parabolas, best.solution.root
        equation = Equation(point.coefficients[:, np.newaxis], np.array([point.intercept]))
        freedom = factor.n_rows - len(best.solution.kept)
        if self.alpha or not best.has_settled:
            return equation
        if best.held:
            return equation.without_errors(HELD_AT_BOUND)
        if (
            freedom <= 0
            or not pearson > 1e-20
            or (shrunk and point.objective.is_probability and best.parabolas.loss < 1)
        ):
            return equation.without_errors(PERFECT_FIT)
        designs, classical = self.whole, root
        if point.objective.has_dispersion:
            expected = designs.fold(partial(point.parabolas, is_expected=True), merged_parabolas)
            classical = solve(
                self._with_prior(expected.factor, shrunk), 0, self.units, self.precision
            ).root
            classical = classical * np.sqrt(expected.pearson / freedom)
        errors = errors_of(factor, [classical, sandwich(root, designs.fold(point.scatter, added))])
        errors[np.add(shrunk, factor.has_intercept).astype(int)] = 0  # which marks them as unknown
        if not best.has_finite_intercept:
            errors[0] = 0
        return replace(
            equation,
            errors=errors[:, :1],
            robust_errors=errors[:, 1:],
            degrees_of_freedom=(NORMAL,),
            roots=(classical,),
        )

    def findings(self, best: _Optimum, shrunk: list[int]) -> list[Finding]:
        encoder, (target,) = self.plan.encoder, self.data.target_names
        found = dependence(best.solution, encoder, self.alpha > 0) + held_at_zero(
            encoder, best.held
        )
        if not best.has_settled:
            message = (
                f"Newton's method did not settle. Add a small penalty ({option_name('alpha')})."
            )
            found.append(Finding("not_converged", message))
        if shrunk:
            sources = encoder.origins[encoder.plan.features["source"][shrunk]].tolist()
            names = [name for j in dict.fromkeys(sources) for name in self._separating(j)]
            outcome = "0 or always 1" if self.plan.objective.is_probability else "0"
            message = (
                f"Perfect separation: {quoted([target])} is always {outcome} in rows marked off "
                f"by {quoted(names)}, so no finite coefficients are best. A weak penalty holds "
                "them back, and they have no standard errors."
            )
            columns = dict.fromkeys(encoder.columns[j].name for j in sources)
            found.append(Finding("separation", message, tuple(columns)))
        return found

    def _separating(self, place: int) -> list[str]:
        """The column's labels that have one outcome, or else its name. The first label may be
        among them, though it is the others' coefficients that run away from it."""
        column, y = self.data.table.columns[place], self.data.y[:, 0]
        ends = [[0], [1]] if self.plan.objective.is_probability else [[0]]
        return [
            f"{column.name} = {level}"
            for code, level in enumerate(column.levels)
            if np.unique(y[self.data.table.values[:, place] == code]).tolist() in ends
        ] or [column.name]

    def costs(self, best: _Optimum, sample: Design) -> np.ndarray:
        """Before and after, as gradient solvers count them. The first is from the sample."""
        before = self.start.parabolas(sample)
        after = self._cost(best.point, best.parabolas, []) / best.parabolas.factor.weight
        return np.array([before.loss / before.factor.weight, after]) / self.loss_unit


def sandwich(root: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """A root of H⁻¹ · scatter · H⁻¹, where H⁻¹ = root · rootᵀ (Huber, 1967; White, 1980)."""
    variances, directions = np.linalg.eigh(root.T @ scatter @ root)
    return root @ directions * np.sqrt(np.maximum(variances, 0))


def _between(start: Point, goal: Point, share: float) -> Point:
    return replace(
        goal,
        coefficients=goal.coefficients - (1 - share) * (goal.coefficients - start.coefficients),
        intercept=goal.intercept - (1 - share) * (goal.intercept - start.intercept),
    )
