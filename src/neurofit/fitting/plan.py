"""The plan of a fit: the settings, with every "auto" resolved against the data.

Nothing that trains sees the settings. Two numbers that only training can measure are left open in
the plan, as None: a default learning rate, and the exact solver's penalty on a wide table.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurofit.arguments import seed_of
from neurofit.data.dataset import Dataset
from neurofit.data.splitter import Splitter
from neurofit.data.stated_columns import directions_of, exposure_of, formula_of
from neurofit.engine.nn.names import DEFAULT_LOSS
from neurofit.engine.nn.objective import Loss, Objective
from neurofit.engine.training.loop import Schedule
from neurofit.engine.training.member_view import LogTransform
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.member import MemberConfig
from neurofit.model.model import Model
from neurofit.model.target import Target
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.column import CATEGORICAL
from neurofit.tables.encoding.chooser import Style
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.features import check_finite, fit_encoder
from neurofit.tables.table import used_names
from neurofit.wording import listing, quoted

from . import presets
from .logarithm import logarithm_to_try, stated_logarithm
from .solvers import TUNED, choose_solver, ignored_setting_findings, unused_settings
from .sufficiency import more_columns_than_rows
from .target_scaling import checked_targets, fit_target

# Settings that shape the networks or the encoder, so that training cannot continue across them.
_STRUCTURE = (
    *("activation", "output_activation", "hidden_layer_sizes", "n_members", "embedding"),
    *("effort", "scale", "fit_intercept", "target_transform", "monotonic_cst", "exposure", "terms"),
)
_RATE_DEPENDS_ON = ("solver", "learning_rate", "batch_size", "n_batches", "alpha")
_PATIENCE = 10
_WIDE_ALPHA = 0.1  # for a neuron with more weights than rows
_MOST_OF_A_SAMPLE = 0.2  # the largest share that a fold validates on, unless more is stated
_SMALL_BATCH, _LARGE_BATCH, _ROWS_FOR_LARGE_BATCH = 32, 128, 10_000
# Caps for runs that end once they have settled.
_MOST_LBFGS_EPOCHS = {"neuron": 5000, "network": 1000}
_MOST_STEPS, _EPOCH_CAPS = {"neuron": 500_000, "network": 20_000}, (200, 50_000)


@dataclass(frozen=True)
class DescentPlan:
    """How a gradient solver trains: a team for each config, with a member for each fold."""

    configs: tuple[MemberConfig, ...]
    n_folds: int
    held_out: list[np.ndarray]  # each fold's validation rows; empty if none are held out
    holds_out_periods: bool  # whether those are stretches of time
    seed: int
    dtype: Any
    init: Any  # "auto", "zeros" or weights
    learning_rate: float | None
    is_rate_stated: bool  # only a default rate is lowered after divergence
    batch_size: int | None  # if this and n_batches are None, each member's config decides
    n_batches: int | None
    shuffle: bool
    schedule: Schedule
    early_stopping: bool
    patience: float
    team_patience: float  # after which a team that has got worse stops, while the others go on
    slack: float
    most_trees: int  # of the rules that are grown beside the networks; 0 for none
    sheds: bool  # whether the model keeps only the members that have a share, and no moments
    smooths: bool  # whether validation may smooth the embeddings at the end
    checks_convergence: bool  # not needed where the presets chose everything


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
    solver, objective = choose_solver(settings, one_pass), settings.objective()
    if previous and one_pass and solver == "exact" and not previous.state.factors:
        solver = settings.given("solver", "mbgd")  # the earlier rows are in the weights alone
    style, activation = _style(settings, solver, one_pass), _output_activation(settings, objective)
    style = replace(
        style, formula=formula_of(settings, data.table), exposure=exposure_of(settings, data.table)
    )
    if (directions := directions_of(settings, data.table)).any():
        style = replace(style, monotone=tuple(np.flatnonzero(directions).tolist()))
        activation = _rising(activation)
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
        descent = _plan_descent(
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
    scale = "standard" if settings.scale == "auto" else settings.scale
    style = Style(scale, centred=bool(settings.fit_intercept))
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
    if may_try and _mixes_kinds(settings, solver):
        return logarithm_to_try(data, target)
    return logs


def _mixes_kinds(settings: Settings, solver: str) -> bool:
    """Whether the members are ours to choose, and validation can refuse those that do not suit."""
    return (
        isinstance(settings, NetworkSettings)
        and solver == TUNED
        and not any(map(settings.stated, ("hidden_layer_sizes", "n_members", "activation")))
        and settings.given("early_stopping", True)
        and (settings.loss_name == DEFAULT_LOSS or bool(settings.objective().link))
        and settings.output_activation == "linear"
        and isinstance(settings.init, str)
        and settings.fit_intercept
    )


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


def _rising(activation: str) -> str:
    return "rising_silu" if activation == "silu" else activation


def _plan_descent(
    settings: Settings,
    solver: str,
    style: Style,
    data: Dataset,
    validation: Dataset | None,
    previous: Model | None,
    one_pass: bool,
    is_trial: bool,
    has_logs: bool,
) -> DescentPlan:
    anneals = solver == TUNED and not one_pass
    wants_early_stopping = bool(settings.given("early_stopping", solver == TUNED)) and not one_pass
    configs, n_folds = _teams(settings, solver, wants_early_stopping, data.n_rows, previous)
    if has_logs and not previous:
        configs = presets.with_logarithm(configs, for_all=settings.target_transform == "log")
    n_columns = len(used_names(data.table.columns))
    if not previous and not one_pass and _mixes_kinds(settings, solver):
        configs, n_folds = presets.for_width(configs, n_folds, data.n_rows, n_columns)
    if is_trial and not (isinstance(settings, NetworkSettings) and settings.stated("n_members")):
        n_folds = presets.trial_folds(n_folds, data.n_rows)
    seed = previous.state.optimizers[0].seed if previous else seed_of(settings.random_state)

    has_periods = data.times is not None and np.fmax.reduce(data.times) > np.fmin.reduce(data.times)
    by_period = has_periods and data.groups is None and settings.stated("time")
    held_out = []
    if wants_early_stopping and validation is None:
        held_out = _held_out(settings, data, n_folds, seed, by_period)
    early_stopping = wants_early_stopping and bool(held_out or validation is not None)
    n_training = data.n_rows - (len(held_out[0]) if held_out and not data.partitioned else 0)
    batch_size, n_batches = _batches(settings, solver, n_training)
    steps_per_epoch = (
        -(-n_training // batch_size) if batch_size else min(n_batches or 1, n_training)
    )
    until_settled = not (settings.stated("max_iter") or anneals or early_stopping)
    epochs = 1 if one_pass else _epochs(settings, solver, data, steps_per_epoch)

    # float32 will not do for unscaled data, for L-BFGS, which compares costs in the tenth digit,
    # or for given weights, from which a known answer should follow.
    has_given_weights = not isinstance(settings.init, str)
    needs_float64 = (
        settings.kind == "neuron" or solver == "lbfgs" or has_given_weights or not style.scale
    )
    is_preset = anneals and not any(map(settings.stated, ("learning_rate", "max_iter", "init")))
    has_rules = is_preset and early_stopping and _mixes_kinds(settings, solver)
    has_rules = has_rules and len(data.targets) == 1 and not needs_float64
    if has_rules and not previous and n_columns >= presets.COLUMNS_WORTH_FOCUS:
        configs += (replace(presets.FOCUSED, target_transform=configs[0].target_transform),)
    if style.monotone:
        configs = tuple(replace(one, activation=_rising(one.activation)) for one in configs)
    default_patience = _PATIENCE if early_stopping and not anneals else np.inf
    return DescentPlan(
        configs=configs,
        n_folds=n_folds,
        held_out=held_out,
        holds_out_periods=by_period,
        seed=seed,
        dtype=previous.dtype if previous else np.float64 if needs_float64 else np.float32,
        init=settings.init,
        learning_rate=_learning_rate(settings, solver, previous),
        is_rate_stated=settings.stated("learning_rate"),
        batch_size=batch_size,
        n_batches=n_batches,
        shuffle=bool(settings.shuffle),
        schedule=Schedule(epochs, anneals, until_settled),
        early_stopping=early_stopping,
        patience=np.inf if one_pass else settings.given("n_iter_no_change", default_patience),
        team_patience=presets.team_patience(epochs) if is_preset and len(configs) > 1 else np.inf,
        slack=(presets.SLACK_WITH_LINK if settings.objective().link else presets.SLACK)
        if anneals and n_folds > 1 and held_out
        else 0.0,
        most_trees=presets.EFFORTS[getattr(settings, "effort", "fast")].most_trees
        if has_rules
        else 0,
        sheds=is_preset and early_stopping and _mixes_kinds(settings, solver),
        smooths=is_preset and early_stopping and style.embedded and not previous,
        checks_convergence=not is_preset,
    )


def _teams(
    settings: Settings, solver: str, early_stopping: bool, n_rows: int, previous: Model | None
) -> tuple[tuple[MemberConfig, ...], int]:
    """A config for each team, and the number of folds."""
    configs, n_folds = [presets.PLAIN_NEURON], 1
    if isinstance(settings, NetworkSettings):
        effort = presets.EFFORTS[settings.effort]
        configs = list(effort.members) if solver == TUNED else [presets.PLAIN_NETWORK]
        if settings.stated("hidden_layer_sizes") or not early_stopping:
            # Leave out the linear member: layers were asked for, or no validation can reject it.
            configs = [config for config in configs if config.hidden]
        if settings.stated("hidden_layer_sizes"):
            configs = [
                replace(config, hidden=tuple(map(int, settings.hidden_sizes))) for config in configs
            ]
        if settings.stated("activation"):
            configs = [replace(config, activation=settings.activation) for config in configs]
        n_folds = effort.folds(n_rows) if solver == TUNED and early_stopping else 1
    n_teams = len(configs)
    if previous:
        n_folds = previous.state.n_folds
        if (previous.solver == TUNED) == (solver == TUNED):
            return tuple(member.config for member in previous.members[::n_folds]), n_folds
        n_teams = len(previous.members) // n_folds
    elif isinstance(settings, NetworkSettings) and settings.stated("n_members"):
        # Teams are of one size, and every config is used before any is repeated.
        n_members = int(settings.n_members)
        n_teams = next(
            n for n in range(min(n_teams, n_members), n_members + 1) if n_members % n == 0
        )
        n_folds = n_members // n_teams
    return tuple(configs[team % len(configs)] for team in range(n_teams)), n_folds


def _held_out(
    settings: Settings, data: Dataset, n_folds: int, seed: int, by_period: bool
) -> list[np.ndarray]:
    share = settings.given("validation_fraction", presets.validation_share(data.n_rows))
    splitter = Splitter(data, [seed, 1], settings.n_jobs)
    if by_period:
        return splitter.period_folds(n_folds, share)
    if data.groups is None:
        # Of a table in parts, only sampled rows are held out, so take more of the sample. A group
        # is held out in every part, so it needs no larger share.
        share = min(share * (data.n_rows / len(data)), max(share, _MOST_OF_A_SAMPLE))
    # A block marks each row with one fold, so there the folds cannot overlap.
    return splitter.random_folds(n_folds, share, may_overlap=data.partitioned is None)


def _batches(settings: Settings, solver: str, n_rows: int) -> tuple[int | None, int | None]:
    """The batch size or the number of batches."""
    if solver in ("sgd", "bgd", "lbfgs"):
        return (1, None) if solver == "sgd" else (None, 1)
    if settings.stated("n_batches"):
        return None, settings.n_batches
    plain_size = _SMALL_BATCH if n_rows < _ROWS_FOR_LARGE_BATCH else _LARGE_BATCH
    return settings.given("batch_size", None if solver == TUNED else plain_size), None


def _epochs(settings: Settings, solver: str, data: Dataset, steps_per_epoch: int) -> int:
    if settings.stated("max_iter"):
        return int(settings.max_iter)
    if isinstance(settings, NetworkSettings) and solver == TUNED:
        n_columns = len(used_names(data.table.columns))
        return presets.EFFORTS[settings.effort].epochs(data.n_rows, n_columns)
    if solver == "lbfgs":
        return _MOST_LBFGS_EPOCHS[settings.kind]
    return int(np.clip(_MOST_STEPS[settings.kind] // steps_per_epoch, *_EPOCH_CAPS))


def _learning_rate(settings: Settings, solver: str, previous: Model | None) -> float | None:
    if settings.stated("learning_rate"):
        return float(settings.learning_rate)
    if solver in (TUNED, "lbfgs") or previous is None:
        return None
    # A default rate carries over, so that 50 epochs and 50 more equal 100.
    is_same = all(
        getattr(previous.settings, name) == getattr(settings, name) for name in _RATE_DEPENDS_ON
    )
    return previous.learning_rate if is_same else None


def _check_continuable(
    previous: Model, settings: Settings, solver: str, style: Style, activation: str, one_pass: bool
) -> None:
    before, now, network = previous.settings.as_dict(), settings.as_dict(), previous.networks[0]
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
    low, high = (
        np.minimum(encoder.ranges[0], statistics.low),
        np.maximum(encoder.ranges[1], statistics.high),
    )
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
