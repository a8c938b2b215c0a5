"""The plan of a fit: the settings, with every "auto" resolved against the data.

Nothing that trains sees the settings. Two numbers that only training can measure are left open in
the plan, as None: a default learning rate, and the exact solver's penalty on a wide table.
"""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.stated_columns import directions_of, exposure_of, formula_of
from neurofit.engine.nn.names import DEFAULT_LOSS
from neurofit.engine.nn.objective import Loss, Objective
from neurofit.engine.training.member_view import LogTransform
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.model import Model
from neurofit.model.target import Target
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.column import CATEGORICAL
from neurofit.tables.encoding.chooser import Style
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.features import check_finite, fit_encoder
from neurofit.wording import listing, quoted

from .descent_plan import DescentPlan, mixes_kinds, plan_descent, rising
from .logarithm import logarithm_to_try, stated_logarithm
from .solvers import TUNED, choose_solver, ignored_setting_findings, unused_settings
from .sufficiency import more_columns_than_rows
from .target_scaling import checked_targets, fit_target

# Settings that shape the networks or the encoder, so that training cannot continue across them.
_STRUCTURE = (
    *("activation", "output_activation", "hidden_layer_sizes", "n_members", "embedding"),
    *("effort", "scale", "fit_intercept", "target_transform", "monotonic_cst", "exposure", "terms"),
)
_WIDE_ALPHA = 0.1  # for a neuron with more weights than rows


@dataclass(frozen=True)
class FitPlan:
    data: Dataset
    validation: Dataset | None
    previous: Model | None  # the model that is being trained further
    one_pass: bool  # partial_fit: one epoch, on rows that may be a small part of the data
    kind: str
    solver: str
    style: Style
    is_scale_stated: bool
    encoder: Encoder
    target: Target
    logs: LogTransform | None  # for the members that learn the target's logarithm
    directions: np.ndarray  # by feature: 1 if predictions may only rise with it, -1 if only fall
    objective: Objective
    output_activation: str
    alpha: float | None
    n_jobs: int | None
    findings: list[Finding]
    descent: DescentPlan | None  # None for the exact solver

    @property
    def has_intercept(self) -> bool:
        return self.style.centred

    @property
    def loss(self) -> Loss:
        return self.objective.loss(self.target.unit, self.target.spread)


def plan_fit(
    settings: Settings,
    data: Dataset,
    validation: Dataset | None = None,
    previous: Model | None = None,
    one_pass: bool = False,
    is_trial: bool = False,
) -> FitPlan:
    settings.check()
    solver = choose_solver(settings, one_pass)
    objective = settings.objective()
    if previous and one_pass and solver == "exact" and not previous.state.factors:
        solver = settings.given("solver", "mbgd")  # the earlier rows are in the weights alone
    style = _style(settings, solver, one_pass)
    activation = _output_activation(settings, objective)
    style = replace(
        style, formula=formula_of(settings, data.table), exposure=exposure_of(settings, data.table)
    )
    if (directions := directions_of(settings, data.table)).any():
        style = replace(style, monotone=tuple(np.flatnonzero(directions).tolist()))
        activation = rising(activation)
    if previous is None:
        target = fit_target(data, objective, settings.scale, style.centred, activation)
        profile = data.profile(settings.n_jobs)
        encoder, findings = fit_encoder(
            profile, data.table, data.y, data.weights, style, settings.n_jobs
        )
    else:
        _check_continuable(previous, settings, solver, style, activation, one_pass)
        encoder, target, findings = _widened(previous, data, settings.n_jobs)
    logs = _logarithm(settings, solver, data, target, activation, previous, one_pass)

    alpha = float(settings.alpha) if settings.stated("alpha") else 0.0
    may_penalise = (
        settings.kind == "neuron" and not settings.stated("alpha") and not settings.stated("solver")
    )
    descent = None
    if solver != "exact":
        descent = plan_descent(
            settings,
            solver,
            style,
            data,
            validation,
            previous,
            one_pass,
            is_trial,
            logs is not None,
        )
    is_least_squares = solver == "exact" and not objective.link
    if may_penalise and encoder.n_features >= data.n_rows and not (one_pass or is_least_squares):
        alpha = _WIDE_ALPHA
        findings.append(more_columns_than_rows(encoder.n_features, data.n_rows, alpha))
    # Ignored settings are reported once, and not again at each later call of `partial_fit`.
    unused = (
        {} if previous and one_pass else unused_settings(settings, one_pass, validation is not None)
    )
    if descent and settings.early_stopping is True and not one_pass and not descent.early_stopping:
        unused["early_stopping"] = "A table with too few different rows to hold any out"
    return FitPlan(
        data=data,
        validation=validation,
        previous=previous,
        one_pass=one_pass,
        kind=settings.kind,
        solver=solver,
        style=style,
        is_scale_stated=settings.scale != "auto",
        encoder=encoder,
        target=target,
        logs=logs,
        directions=encoder.feature_directions(directions),
        objective=objective,
        output_activation=activation,
        alpha=None if may_penalise and is_least_squares else alpha,
        n_jobs=settings.n_jobs,
        findings=findings + ignored_setting_findings(unused),
        descent=descent,
    )


def _style(settings: Settings, solver: str, one_pass: bool) -> Style:
    style = Style(settings.input_scale, centred=bool(settings.fit_intercept))
    if not isinstance(settings, NetworkSettings):
        is_exact = solver == "exact" and not one_pass and settings.loss_name == DEFAULT_LOSS
        return replace(
            style,
            has_baseline=True,
            may_be_sparse=is_exact and style.centred,
            may_shrink=is_exact and settings.alpha == "tuned",
        )
    # An embedding would act as a bias, and given weights are for the plain inputs.
    by_default = solver == TUNED and style.centred and isinstance(settings.init, str)
    return replace(
        style, embedded=by_default if settings.embedding == "auto" else bool(settings.embedding)
    )


def _logarithm(
    settings: Settings,
    solver: str,
    data: Dataset,
    target: Target,
    activation: str,
    previous: Model | None,
    one_pass: bool,
) -> LogTransform | None:
    logs = None
    if settings.target_transform == "log":
        logs = stated_logarithm(settings, data, target, settings.objective(), activation)
    if previous:
        return next(filter(None, (member.view.transform for member in previous.members)), None)
    may_try = settings.target_transform == "auto" and activation == "linear" and not one_pass
    if may_try and mixes_kinds(settings, solver):
        return logarithm_to_try(data, target)
    return logs


def _output_activation(settings: Settings, objective: Objective) -> str:
    stated = getattr(settings, "output_activation", settings.activation)
    if stated in ("auto", "linear"):
        return objective.link or "linear"
    if objective.link not in (None, stated):
        raise NeurofitError(
            f"The loss '{objective.name}' predicts through {objective.link!r}, so the output "
            f"cannot also be {stated!r}."
        )
    return stated


def _check_continuable(
    previous: Model, settings: Settings, solver: str, style: Style, activation: str, one_pass: bool
) -> None:
    before = previous.settings.as_dict()
    now = settings.as_dict()
    network = previous.networks[0]
    changed = [
        name for name in _STRUCTURE if not np.array_equal(before.get(name, 0), now.get(name, 0))
    ]
    if not changed and activation != network.output_activation:
        changed.append("loss")
    lacks_factor = solver == "exact" and one_pass and not previous.state.factors
    if lacks_factor or style.embedded != (network.embedding is not None):
        changed.append("solver")
    if changed:
        raise NeurofitError(
            f"Training cannot continue after a change of {listing(changed)}. "
            "Start afresh: call fit with warm_start=False."
        )


def _widened(
    previous: Model, data: Dataset, n_jobs: int | None
) -> tuple[Encoder, Target, list[Finding]]:
    """Scales and labels stay as they were first learned; the ranges seen so far grow."""
    encoder, target, table = previous.encoder, previous.target, data.table
    statistics = data.profile(n_jobs).statistics
    check_finite(statistics, table.names)
    low = np.minimum(encoder.ranges[0], statistics.low)
    high = np.maximum(encoder.ranges[1], statistics.high)
    labels = [place for place, column in enumerate(table.columns) if column.kind == CATEGORICAL]
    new = [table.names[place] for place in labels if statistics.low[place] < 0]
    message = (
        f"There are labels in {quoted(new)} that the first rows did not have. Labels are "
        "fixed by the first fit, so these all count as unknown."
    )
    return (
        replace(encoder, ranges=np.array([low, high])),
        replace(target, lowest=np.minimum(target.lowest, checked_targets(data).low)),
        [Finding("new_labels", message, tuple(new))] if new else [],
    )
