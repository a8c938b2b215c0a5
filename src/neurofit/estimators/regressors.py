"""The two estimators, and `load`."""

import os
from typing import Any

import numpy as np

from neurofit.model.io.storage import load_model
from neurofit.model.model import Equation
from neurofit.settings import NetworkSettings, NeuronSettings
from neurofit.tables.encoding.encoder import IS_MISSING
from neurofit.tables.table import UNUSED

from .base import Regressor


class NeuronRegressor(NeuronSettings, Regressor):
    """One neuron for each target. By default it is linear, and solved exactly.

    The parameters are listed in docs/reference.md.

    >>> neuron = NeuronRegressor().fit([[0], [1], [2]], [1, 3, 5])
    >>> neuron.coef_.round(9).tolist(), round(neuron.intercept_, 9)
    ([2.0], 1.0)
    """

    @property
    def coef_(self) -> np.ndarray:
        """One weight for each of `terms_`, in the user's units; a row for each target."""
        coefficients = np.insert(self._equation().coefficients, self._id_places()[0], 0, axis=0).T
        return coefficients[0] if self.model_.target.is_vector else coefficients

    @property
    def intercept_(self) -> Any:
        intercepts = self._equation().intercepts
        return float(intercepts[0]) if self.model_.target.is_vector else intercepts

    @property
    def terms_(self) -> list[str]:
        """What each coefficient multiplies: a column, one of its labels, or its being missing."""
        names = np.array(self._fitted().encoder.feature_names(), object)
        return np.insert(names, *self._id_places()).tolist()

    def _id_places(self) -> tuple[list[int], list[str]]:
        """Where the columns left out as ids would stand, so that `coef_` lines up with X."""
        encoder = self._fitted().encoder
        features = encoder.plan.features
        sources = features["source"][features["operation"] != IS_MISSING]
        ids = {place: c.name for place, c in enumerate(encoder.columns) if c.kind == UNUSED}
        return [int((sources < place).sum()) for place in ids], list(ids.values())

    def _equation(self) -> Equation:
        equation = self._fitted().equation
        assert equation is not None
        return equation


class NetworkRegressor(NetworkSettings, Regressor):
    """A network of neurons. By default it is a blend of several, tuned on held-out rows.

    Stating a `solver` gives one plain network, trained as stated. The parameters are listed in
    docs/reference.md.
    """


def load(path: str | os.PathLike[str]) -> NeuronRegressor | NetworkRegressor:
    """Open a model file as a fitted estimator, whether an estimator or the command saved it."""
    model = load_model(path)
    kind = NetworkRegressor if isinstance(model.settings, NetworkSettings) else NeuronRegressor
    estimator = kind(**model.settings.as_dict())
    estimator.model_ = model
    return estimator
