"""The part of a fit's plan that only gradient solvers need: members, folds, batches and epochs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurofit.arguments import seed_of
from neurofit.data.dataset import Dataset
from neurofit.data.splitter import Splitter
from neurofit.engine.nn.names import DEFAULT_LOSS
from neurofit.engine.training.loop import Schedule
from neurofit.model.member import MemberConfig
from neurofit.model.model import Model
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.encoding.chooser import Style
from neurofit.tables.table import used_names

from . import presets
from .solvers import TUNED

_RATE_DEPENDS_ON = ("solver", "learning_rate", "batch_size", "n_batches", "alpha")
_PATIENCE = 10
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
    prunes: bool  # whether the model keeps only the members that have a share, and no moments
    smooths: bool  # whether validation may smooth the embeddings at the end
    checks_convergence: bool  # not needed where the presets chose everything


def mixes_kinds(settings: Settings, solver: str) -> bool:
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


def rising(activation: str) -> str:
    return "rising_silu" if activation == "silu" else activation


def plan_descent(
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
    if not previous and not one_pass and mixes_kinds(settings, solver):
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
    is_blend = is_preset and early_stopping and mixes_kinds(settings, solver)
    has_rules = is_blend and len(data.targets) == 1 and not needs_float64
    if has_rules and not previous and n_columns >= presets.COLUMNS_WORTH_FOCUS:
        configs += (replace(presets.FOCUSED, target_transform=configs[0].target_transform),)
    if style.monotone:
        configs = tuple(replace(one, activation=rising(one.activation)) for one in configs)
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
        prunes=is_blend,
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
