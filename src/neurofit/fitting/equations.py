"""What the solvers of a neuron share: its equation as a network, and the findings on it."""

import numpy as np

from neurofit.engine.least_squares.solve import Solution
from neurofit.engine.nn.network import Network
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.engine.training.history import History
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.equation import Equation
from neurofit.model.member import Member
from neurofit.model.metrics import error_figures
from neurofit.model.target import Target
from neurofit.tables.encoding.encoder import Encoder
from neurofit.wording import quote, quoted

from .plan import FitPlan

MAX_TERMS = 20_000
# Why an equation has no standard errors:
HELD_AT_BOUND = "a coefficient is held at 0 by its bound"
PERFECT_FIT = "the fit is perfect, so nothing shows the noise"


def as_one_epoch(
    plan: FitPlan, member: Member, costs: list[float], y_centres: np.ndarray, callbacks: Callbacks
) -> History:
    """An exact solve counts as one epoch, for the history and for a callback."""
    history, mse = History(costs), None
    if (rows := plan.validation) is not None:
        outputs = member.network.forward(plan.encoder.encode(rows.table, float))
        before, mse = (
            error_figures(rows.y, predicted, rows.weights)["mse"]
            for predicted in (y_centres, plan.target.unscaled(outputs))
        )
        history.validation_mse = [before, mse]
    callbacks.asks_to_stop(Epoch(1, costs[-1], mse, [member.network], np.ones(1)))
    return history


def check_size(n_rows: int, n_terms: int) -> None:
    if min(n_rows, n_terms) * n_terms > MAX_TERMS**2:
        raise NeurofitError(
            f"The exact solver takes up to {MAX_TERMS:,} terms, or more if the rows are fewer, and "
            f"these columns and their labels make {n_terms:,}. Use fewer, or the solver 'lbfgs'."
        )


def as_network(
    equation: Equation, encoder: Encoder, target: Target, alpha: float, link: str = "linear"
) -> Network:
    """The inverse of `equation_of`."""
    features = encoder.plan.features
    network = Network([len(features), len(target.names)], output_activation=link, alpha=alpha)
    weights = equation.coefficients / features["factor"][:, np.newaxis]
    biases = equation.intercepts + features["centre"] @ equation.coefficients
    if link == "linear":
        network.weights[0] = (weights / target.unit).T
        network.biases[0] = target.scaled(biases)
    else:
        network.weights[0] = weights.T
        network.biases[0] = biases - np.log(target.unit)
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


def held_at_zero(encoder: Encoder, features: list[int]) -> list[Finding]:
    names = tuple(encoder.feature_names()[place] for place in features)
    message = (
        f"The rows speak against the direction that was stated for {quoted(names)}, so the "
        "equation has a coefficient of 0 there."
    )
    return [Finding("held_at_zero", message, names)] if names else []


def dependence(solution: Solution, encoder: Encoder, is_penalised: bool) -> list[Finding]:
    if not solution.dependent:
        return []
    names = encoder.feature_names()
    sources = encoder.plan.features["source"]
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
