"""Making a network's predictions add up to the training targets, as a rate table must."""

from dataclasses import replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.model.model import Model


def with_total_kept(model: Model, data: Dataset) -> tuple[Model, np.ndarray]:
    """For outputs through exp, whose biases it changes in place. Neither early stopping nor a gamma
    or Tweedie loss keeps the total by itself. Returns the model, and the factor on each target."""
    own = model.for_parts_of(data)
    actual, expected = np.split(data.means_of(partial(_actual_and_expected, own)), 2)
    is_known = (actual > 0) & (expected > 0)
    shifts = np.log(np.where(is_known, actual / np.where(is_known, expected, 1), 1))
    for network in model.networks:
        network.biases[-1][:] += shifts
    if (rules := model.rules) is None:
        return model, np.exp(shifts)
    members = tuple(replace(one, start=one.start + float(shifts[0])) for one in rules.members)
    return replace(model, rules=replace(rules, members=members)), np.exp(shifts)


def _actual_and_expected(model: Model, part: Dataset) -> np.ndarray:
    return np.hstack([part.y, np.where(np.isnan(part.y), np.nan, model.predict(part.table))])
