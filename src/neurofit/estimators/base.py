"""The scikit-learn contract around a `Model`."""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from neurofit.data.dataset import Dataset
from neurofit.data.sources.arrays import Schema
from neurofit.engine.nn.network import Network
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.fitting.fit import fit_model
from neurofit.fitting.least_squares import with_hc3
from neurofit.fitting.plan import choose_method
from neurofit.inspection.evidence import Evidence
from neurofit.inspection.importance import Effect, Importance, effect_of, importances
from neurofit.model.io.storage import save_model
from neurofit.model.model import Model
from neurofit.model.summary import Summary, describe_training, summarise_model
from neurofit.progress import progress_bar
from neurofit.reading.frames import is_lazy
from neurofit.settings import settings_of

from .inputs import dataset_of, rows_at_hand

_WARNINGS = {
    "dead_units": ConvergenceWarning,
    "not_converged": ConvergenceWarning,
    "no_better_than_mean": UserWarning,
    "ignored_setting": UserWarning,
    "new_labels": UserWarning,
}


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """What the two estimators share. Their parameters come from the settings' dataclasses."""

    warm_start: bool
    verbose: bool | int
    model_: Model

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Learn from an array or a pandas, Polars, Arrow or Dask frame, with text and gaps.

        `X_val` and `y_val` are rows to validate on, in place of rows held out from X. If training
        is interrupted, the estimator keeps the best model so far and the interruption is raised.
        """
        if (X_val is None) != (y_val is None):
            raise NeurofitError("Give X_val and y_val together.")
        previous = getattr(self, "model_", None) if self.warm_start else None
        return self._train(X, y, sample_weight, previous, X_val=X_val, y_val=y_val)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows for one more epoch. The first call fixes scales and labels."""
        return self._train(X, y, sample_weight, getattr(self, "model_", None), one_pass=True)

    def predict(self, X: Any) -> Any:
        """One for each row, or rows × targets. For a Dask frame or array, they are lazy too."""
        return _for_rows(_predictions, self._fitted(), X, "prediction")

    def predict_interval(self, X: Any, level: float = 0.9) -> Any:
        """Bounds that hold for a share `level` of rows: rows × 2, or rows × targets × 2."""
        model = self._fitted()
        if model.intervals is None:
            raise NeurofitError(
                "This model kept no rows aside, so it does not know its own errors. Call "
                "calibrate(X, y) with rows that it was not trained on, or fit with X_val and y_val."
            )
        return _for_rows(partial(_bounds, level), model, X, "lower", "upper")

    def calibrate(self, X: Any, y: Any) -> Self:
        """Size the intervals on rows that the model was not trained on."""
        self.model_ = self._fitted().calibrated(_as_known(self._fitted(), X, y))
        return self

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        """`mse`, `rmse`, `mae` and `r2`, in the target's units."""
        return self._fitted().evaluate(_as_known(self._fitted(), X, y, sample_weight))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return self.evaluate(X, y, sample_weight)["r2"]

    def summary(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Summary:
        """The model in words. After a very large fit or `partial_fit`, a neuron's HC3 errors need
        the training rows again."""
        if X is not None:
            self.model_ = with_hc3(self._fitted(), _as_known(self._fitted(), X, y, sample_weight))
        return summarise_model(self._fitted())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `neurofit.load` and the command open."""
        save_model(self._fitted(), path)

    def importance(self, X: Any, y: Any, target: str | int | None = None) -> list[Importance]:
        """Permutation importance by column, greatest first. Give rows that were not trained on."""
        return importances(self.evidence(X, y).about(target))

    def effect(self, X: Any, column: str | int, target: str | int | None = None) -> Effect:
        """How the mean prediction for the rows of X changes with one column."""
        model = self._fitted()
        table = model.table_of(rows_at_hand(X))
        data = Dataset(table, model.predict(table), model.target.columns)
        return effect_of(Evidence.of_model(model, data).about(target), column)

    def evidence(self, X: Any, y: Any) -> Evidence:
        """These rows beside their predictions, as the functions of `neurofit.plot` take them."""
        return Evidence.of_model(self._fitted(), _as_known(self._fitted(), X, y))

    def to_onnx(self, path: str | os.PathLike[str] | None = None) -> Any:
        """The whole model as an `onnx.ModelProto`, which is also written to `path` if given."""
        from neurofit.model.io.onnx import export  # an optional extra

        return export(self._fitted(), path)

    @property
    def history_(self) -> dict[str, list[float]]:
        """`cost`, and with validation rows `validation_mse`: before training, then each epoch."""
        return self._fitted().history

    @property
    def findings_(self) -> list[Finding]:
        return self._fitted().findings

    @property
    def networks_(self) -> list[Network]:
        return list(self._fitted().networks)

    @property
    def n_iter_(self) -> int:
        return len(self.history_["cost"]) - 1

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().encoder.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted().named:
            raise AttributeError("The training data had no column names.")
        return np.array([column.name for column in self.model_.encoder.columns], object)

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _train(
        self,
        X: Any,
        y: Any,
        weights: Any,
        previous: Model | None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        one_pass: bool = False,
    ) -> Self:
        settings = settings_of(self)
        with progress_bar("Training") if self.verbose else nullcontext() as on_progress:
            if previous:
                data = _as_known(previous, X, y, weights)
            else:
                data = dataset_of(
                    X, y, weights, with_factor=choose_method(settings, one_pass).solver == "exact"
                )
            validation = None
            if X_val is not None:
                by_name = previous.named if previous else data.table.named
                validation = dataset_of(
                    X_val, y_val, None, Schema(data.table.columns, by_name, data.target_names)
                )
                validation = validation.as_sample()
            callbacks = Callbacks(on_progress=on_progress)
            fit = fit_model(
                data,
                settings,
                validation,
                previous=previous,
                one_pass=one_pass,
                callbacks=callbacks,
            )
        self.model_ = replace(fit.model, settings=replace(settings, callback=None))
        if fit.interruption:
            raise fit.interruption
        if self.verbose:
            print(describe_training(self.model_), file=sys.stderr)
        for finding in self.findings_:
            if finding.kind in _WARNINGS:
                warnings.warn(finding.message, _WARNINGS[finding.kind], stacklevel=3)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _as_known(model: Model, X: Any, y: Any, weights: Any = None) -> Dataset:
    return dataset_of(X, y, weights, Schema(model.encoder.columns, model.named, model.target.names))


def _for_rows(
    function: Callable[[Model, Any], np.ndarray], model: Model, X: Any, *parts: str
) -> Any:
    """`parts` name what the function gives for each target."""
    if not is_lazy(X):
        return function(model, X)
    from .lazy import lazily  # an optional extra

    return lazily(function, model, X, parts)


def _predictions(model: Model, X: Any) -> np.ndarray:
    predicted = model.predict(model.table_of(X))
    return predicted[:, 0] if model.target.is_vector else predicted


def _bounds(level: float, model: Model, X: Any) -> np.ndarray:
    bounds = model.predict_with_interval(model.table_of(X), level)[..., 1:]
    return bounds[:, 0] if model.target.is_vector else bounds
