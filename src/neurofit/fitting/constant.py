"""The model that always gives one value."""

from dataclasses import replace

import numpy as np

from neurofit.engine.training.member_view import MemberView
from neurofit.model.model import Model, TrainingState

from .equations import equation_of
from .initialization import weighted_sum_for


def as_constant(neuron: Model, values: np.ndarray) -> Model:
    """For a neuron whose output is linear, or a link. It has no intervals yet."""
    (member,) = neuron.members
    network = member.network.copy()
    scaled = neuron.target.scaled(values)
    network.weights[0] = np.zeros_like(network.weights[0])
    network.biases[0] = weighted_sum_for(network.output_activation, scaled, 1e-12)
    equation = equation_of(network, neuron.encoder, neuron.target)
    return replace(
        neuron,
        members=(replace(member, network=network, view=MemberView()),),
        equation=equation.without_errors("no column helps, so none is used"),
        intervals=None,
        findings=[],
        state=TrainingState(neuron.state.optimizers),
    )
