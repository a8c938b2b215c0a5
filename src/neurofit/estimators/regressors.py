"""The two estimators, and `load`."""

import os
from typing import Any

import numpy as np

from neurofit.model.equation import Equation
from neurofit.model.io.storage import load_model
from neurofit.model.model import Model
from neurofit.model.terms import terms_of
from neurofit.options import with_parameters
from neurofit.settings import NetworkSettings, NeuronSettings
from neurofit.tables.column import UNUSED
from neurofit.tables.encoding.encoder import IS_MISSING

from .base import Regressor


class NeuronRegressor(NeuronSettings, Regressor):
    """One neuron for each target. By default it is linear, and solved exactly.

    >>> neuron = NeuronRegressor().fit([[0], [1], [2]], [1, 3, 5])
    >>> neuron.coef_.round(9).tolist(), round(neuron.intercept_, 9)
    ([2.0], 1.0)
    """

    @property
    def coef_(self) -> np.ndarray:
        """One weight for each of `terms_`, in the user's units; a row for each target."""
        weights = terms_of(self._fitted()).coefficients[~self._is_blank_flag()]
        coefficients = np.insert(weights, self._unused_columns()[0], 0, axis=0).T
        return coefficients[0] if self.model_.target.is_vector else coefficients

    @property
    def intercept_(self) -> Any:
        intercepts = self._equation().intercepts
        return float(intercepts[0]) if self.model_.target.is_vector else intercepts

    @property
    def terms_(self) -> list[str]:
        """What each coefficient multiplies: a column, one of its labels, or a part of its date."""
        names = np.array(terms_of(self._fitted()).names, object)[~self._is_blank_flag()]
        return np.insert(names, *self._unused_columns()).tolist()

    @property
    def missing_coef_(self) -> dict[str, Any]:
        """For each column that had blanks: what a blank adds, after it is filled with the mean.

        These are apart from `coef_`, so that a table of numbers has one entry there for each
        column, as scikit-learn's feature selection expects.
        """
        encoder = self._fitted().encoder
        is_flag = self._is_blank_flag()
        names = [encoder.sources[source].name for source in self._features()["source"][is_flag]]
        weights = terms_of(self._fitted()).coefficients[is_flag]
        return dict(
            zip(
                names,
                weights[:, 0].tolist() if self.model_.target.is_vector else weights,
                strict=True,
            )
        )

    def _is_blank_flag(self) -> np.ndarray:
        return self._features()["operation"] == IS_MISSING

    def _features(self) -> np.ndarray:
        """For each term."""
        return self._fitted().encoder.plan.features[terms_of(self._fitted()).features]

    def _unused_columns(self) -> tuple[list[int], list[str]]:
        """Where the columns that were left out would stand, so that `coef_` lines up with X."""
        encoder = self._fitted().encoder
        sources = self._features()["source"][~self._is_blank_flag()]
        unused = {place: c.name for place, c in enumerate(encoder.columns) if c.kind == UNUSED}
        return [int((sources < place).sum()) for place in unused], list(unused.values())

    def _equation(self) -> Equation:
        equation = self._fitted().equation
        assert equation is not None
        return equation


class NetworkRegressor(NetworkSettings, Regressor):
    """A network of neurons. By default it is an ensemble of several, tuned on held-out rows.

    Stating a `solver` gives one plain network, trained as stated.
    """


NeuronRegressor.__doc__ = with_parameters(NeuronRegressor.__doc__, NeuronSettings)
NetworkRegressor.__doc__ = with_parameters(NetworkRegressor.__doc__, NetworkSettings)


def load(path: str | os.PathLike[str]) -> NeuronRegressor | NetworkRegressor:
    """Open a model file as a fitted estimator, whether an estimator or the command saved it."""
    return estimator_of(load_model(path))


def estimator_of(model: Model) -> NeuronRegressor | NetworkRegressor:
    kind = NetworkRegressor if isinstance(model.settings, NetworkSettings) else NeuronRegressor
    return kind(**model.settings.as_dict())._adopt(model)
