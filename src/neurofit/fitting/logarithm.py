"""Learning a skewed target's logarithm, and still predicting its mean."""

from dataclasses import replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.engine.nn.objective import Objective
from neurofit.engine.training.member_view import LogTransform
from neurofit.errors import NeurofitError
from neurofit.fronts import spelled
from neurofit.model.member import Member
from neurofit.model.target import Target
from neurofit.settings import Settings
from neurofit.tables.encoding.chooser import scaling
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.statistics import summarise

_LEAST_SKEW = 0.75
_OFFSET = 0.05  # of the mean: it lets a target be zero, and tiny values count for little
_HEADROOM, _NO_CEILING = 1.0, 700.0  # logarithms
_LOSSES = ("squared_error", "absolute_error", "quantile")
_MOST_CELLS = 5_000_000


def stated_logarithm(
    settings: Settings, data: Dataset, target: Target, objective: Objective, activation: str
) -> LogTransform:
    setting = spelled("target_transform", "log")
    if objective.name not in _LOSSES or activation != "linear":
        raise NeurofitError(
            f"{setting} needs a linear output, and the squared, absolute or quantile loss."
        )
    centre, unit = scaling(
        summarise(np.log(data.y), data.weights), settings.input_scale, settings.fit_intercept
    )
    return LogTransform(
        shift=target.centre / target.unit,
        centre=centre - np.log(target.unit),
        unit=unit,
        floor=target.lowest / target.unit * 1e-3,
        ceiling=np.full(len(unit), _NO_CEILING),
        factor=np.ones(len(unit)),
        keeps_means=objective.baseline == "mean",
    )


def logarithm_to_try(data: Dataset, target: Target) -> LogTransform | None:
    """For a member that the ensemble may refuse. None unless the targets are skewed amounts."""
    mean = weighted_mean(data.y, data.weights)
    z = (data.y - mean) / np.where(target.spread > 0, target.spread, 1)
    if (target.lowest < 0).any() or (weighted_mean(z**3, data.weights) < _LEAST_SKEW).any():
        return None
    offset = _OFFSET * mean
    logs = summarise(np.log((data.y + offset) / target.unit), data.weights)
    return LogTransform(
        shift=(target.centre + offset) / target.unit,
        centre=logs.mean,
        unit=logs.deviation,
        floor=offset / target.unit,
        ceiling=logs.high + _HEADROOM,
        factor=np.ones(len(mean)),
        keeps_means=True,
    )


def in_logs(target: Target, logs: LogTransform) -> Target:
    """The scale of a stated logarithm, which a neuron's equation is for."""
    return replace(target, centre=logs.centre + np.log(target.unit), unit=logs.unit)


def with_log_targets(data: Dataset) -> Dataset:
    logs = data.changed(_logged)
    if (partitioned := logs.partitioned) is None:
        return logs
    targets = replace(summarise(logs.y, logs.weights), n_missing=partitioned.targets.n_missing)
    return replace(logs, partitioned=replace(partitioned, targets=targets, factor=None))


def _logged(data: Dataset) -> Dataset:
    return replace(data, y=np.log(data.y))


def with_means_kept(
    members: tuple[Member, ...], data: Dataset, encoder: Encoder, target: Target
) -> tuple[Member, ...]:
    """With the factors that give each member the total of the training targets."""
    if not any(member.view.transform for member in members):
        return members
    data = data.sample(max(1000, _MOST_CELLS // encoder.n_features))
    X = encoder.encode(data.table, members[0].network.net.parameters.dtype)

    def kept(member: Member) -> Member:
        if (logs := member.view.transform) is None:
            return member
        predicted = member.outputs(X, np.arange(len(X)))
        factor = logs.factor * logs.shortfall(predicted, target.scaled(data.y), data.weights)
        return replace(member, view=replace(member.view, transform=replace(logs, factor=factor)))

    return tuple(map(kept, members))
