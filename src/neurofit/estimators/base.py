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
from neurofit.data.domains import require_domains, require_targets
from neurofit.data.outcomes import as_outcomes
from neurofit.data.screen import screen, with_index_time, with_time
from neurofit.data.sources.arrays import dataset_of, rows_in_memory
from neurofit.engine.nn.network import Network
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import NeurofitError, require_choice
from neurofit.evaluation.assessment import assess
from neurofit.evaluation.dependence import allowing_for_structure
from neurofit.evaluation.forecasts.rolling import run_backtest, with_forecaster
from neurofit.findings import Finding, ranked, warn_of
from neurofit.fitting.calibration import calibrated
from neurofit.fitting.fit import fit_model
from neurofit.fitting.hc3 import lacks_hc3, require_training_rows, with_hc3
from neurofit.fitting.solvers import choose_solver, ignored_setting_findings
from neurofit.inspection.drift import commonest_misfits, find_drift
from neurofit.inspection.evidence import Evidence
from neurofit.inspection.importance import Importance, importances
from neurofit.inspection.partial_dependence import Effect, effect_of
from neurofit.model.confidence import confidence_band
from neurofit.model.intervals.intervals import LEVEL
from neurofit.model.io.storage import save_model
from neurofit.model.model import Model
from neurofit.model.notes import row_warnings
from neurofit.model.summary import Summary, describe_training, summarise_model
from neurofit.progress import progress_bar
from neurofit.reading.frames import is_frame, is_lazy, read_frame
from neurofit.settings import settings_of
from neurofit.tables.table import BY_NAME, Schema, Table

from .evaluation import Evaluation
from .explanation import Explanation, explanation_of
from .frames import prediction_frame

_NO_INTERVALS = (
    "This model kept no rows aside, so it does not know its own errors. Call calibrate(X, y) "
    "with rows that it was not trained on, or fit with X_val and y_val."
)


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """What the two estimators share. Their parameters come from the settings' dataclasses."""

    warm_start: bool
    verbose: bool | int
    n_jobs: int | None
    model_: Model

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn from an array or a pandas, Polars, Arrow or Dask frame, with text and gaps.

        `groups` has a value for each row. Rows that share one belong together, so validation and
        intervals are for new groups. `X_val` and `y_val` are rows to validate on, in place of rows
        held out from X. If training is interrupted, the estimator keeps the best model so far and
        the interruption is raised.
        """
        if (X_val is None) != (y_val is None):
            raise NeurofitError("Give X_val and y_val together.")
        previous = getattr(self, "model_", None) if self.warm_start else None
        return self._train(X, y, sample_weight, groups, previous, X_val=X_val, y_val=y_val)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows for one more epoch. The first call fixes scales and labels."""
        return self._train(X, y, sample_weight, None, getattr(self, "model_", None), one_pass=True)

    def predict(self, X: Any) -> Any:
        """One for each row, or rows × targets. For a Dask frame or array, they are lazy too.

        X may also be records: a dict, a list of dicts, or a pandas Series that is one row.
        """
        return _for_rows(_predictions, self._fitted(), X, "prediction")

    def predict_interval(self, X: Any, level: float = 0.9, kind: str = "prediction") -> Any:
        """Bounds that hold for a share `level` of rows: rows × 2, or rows × targets × 2.

        With the kind "mean", a neuron's confidence band: bounds on the mean of such rows.
        """
        require_choice("kind", kind, ("prediction", "mean"))
        model = self._fitted()
        if kind == "prediction" and model.objective.is_probability:
            raise NeurofitError(
                "A probability has no prediction interval. A neuron's has a confidence band: "
                "kind='mean'."
            )
        if kind == "prediction" and model.intervals is None:
            raise NeurofitError(_NO_INTERVALS)
        return _for_rows(partial(_bounds, level, kind), model, X, "lower", "upper")

    def predict_frame(self, X: Any, level: float = 0.9) -> Any:
        """What `neurofit predict` gives: `prediction`, `lower`, `upper` and `notes` for each row.

        It is a frame of X's kind, with X's index; for an array or dicts, a Polars frame.
        Bounds that are not known are NaN.
        """
        if self._fitted().intervals is None and not self._fitted().objective.is_probability:
            warnings.warn(_NO_INTERVALS, stacklevel=2)
        return prediction_frame(self._fitted(), X, level)

    def calibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Calibrate the intervals on rows that the model was not trained on."""
        data = _as_known(self._fitted(), X, y, sample_weight)
        self.model_ = calibrated(self._fitted(), data).with_bands_from(data)
        return self

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, against: Any = None
    ) -> Evaluation:
        """A mapping of `mse`, `rmse`, `mae` and `r2`, in the target's units.

        Its `targets` have the bias, the error stated at the fit, the segments where the error is
        worst, and how it compares with the fitted estimator `against`; `text` says that in words.
        Rows that share a value of `groups` count as one draw.
        """
        model, rival = self._fitted(), None
        if against is not None:
            if not isinstance(against, Regressor):
                raise NeurofitError("against must be a fitted neurofit estimator.")
            rival = against._fitted(), _as_known(against._fitted(), X, y, sample_weight)
        if groups is None and is_frame(X) and model.group_name in list(X.columns):
            groups = X[model.group_name]
        require_targets(data := _as_known(model, X, y, sample_weight, groups), model.objective)
        return Evaluation(assess(model, data, LEVEL, rival))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return self._fitted().evaluate(_as_known(self._fitted(), X, y, sample_weight))["r2"]

    def explain(self, X: Any, target: str | int | None = None) -> Explanation:
        """Each prediction as `base` plus `contributions`: a frame of X's rows and columns."""
        return explanation_of(self._fitted(), X, target)

    def drift(self, X: Any) -> list[Finding]:
        """The columns in which X differs from the training rows, the most telling first."""
        table, _, misfits = read_frame(rows_in_memory(X), self._fitted().schema, has_notes=True)
        return find_drift(self._fitted(), table, commonest_misfits([misfits]))

    def summary(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Summary:
        """The model in words. After a very large fit or `partial_fit`, a neuron's HC3 errors need
        the training rows again."""
        if X is not None and lacks_hc3(model := self._fitted()):
            data = _as_known(model, X, y, sample_weight)
            require_training_rows(model, data)
            self.model_ = with_hc3(model, data)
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
        table = model.table_of(rows_in_memory(X))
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
        return self._fitted().networks

    @property
    def n_iter_(self) -> int:
        return len(self.history_["cost"]) - 1

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().encoder.columns)

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        if self.model_.settings.n_jobs != self.n_jobs:  # as after set_params
            settings_of(self).check()
            self.model_ = self.model_.on_threads(self.n_jobs)
        return self.model_

    def _train(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any,
        previous: Model | None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        one_pass: bool = False,
    ) -> Self:
        settings = settings_of(self)
        settings.check()
        is_exact = choose_solver(settings, one_pass) == "exact"
        schema = previous.schema if previous else None
        outcomes = previous.target.columns if previous else ()
        if settings.objective().is_probability:
            y, outcomes = as_outcomes(y, outcomes)
            y_val = y_val if y_val is None else as_outcomes(y_val, outcomes)[0]
        data = dataset_of(X, y, weights, groups, schema, with_factor=is_exact and not previous)
        if any(column.levels for column in outcomes):
            data = replace(data, targets=(replace(outcomes[0], name=data.target_names[0]),))
        data = with_index_time(data, X, settings)
        if data.groups is not None and not np.ptp(data.groups) and data.n_rows == len(data):
            raise NeurofitError("All rows are in one group, so none can stand for a new group.")
        findings: list[Finding] = []
        if previous:
            require_domains(data := with_time(data, settings), settings)
        else:
            data, findings = screen(
                data,
                settings,
                is_first_of_many=one_pass,
                # Least squares gives them a coefficient of 0, which later rows can still change.
                keeps_redundant=self.warm_start or (is_exact and not settings.stated("alpha")),
            )
        validation = None
        if X_val is not None:
            schema = (
                previous.schema
                if previous
                else Schema(data.table.columns, data.table.matching, data.target_names)
            )
            validation = dataset_of(X_val, y_val, schema=schema).as_sample()
            require_domains(validation, settings)
        with progress_bar("Training") if self.verbose else nullcontext() as on_progress:
            callbacks = Callbacks(on_progress=on_progress)
            test = None if one_pass else run_backtest(data, settings, callbacks.between(0, 0.3))
            callbacks = callbacks.between(0.3, 1) if test else callbacks
            fit = fit_model(
                data,
                test.settings_for_the_table(settings) if test and not self.warm_start else settings,
                validation,
                previous=previous,
                one_pass=one_pass,
                callbacks=callbacks,
            )

        kept = replace(
            settings,
            terms=fit.model.settings.terms,
            target_transform=fit.model.settings.target_transform,
        )
        model = replace(fit.model, settings=replace(kept, callback=None))
        if not (model.state.held_out_from or model.equation or previous):
            stated = {"time": settings.stated("time"), "groups": groups is not None}
            reason = "A fit that holds out no rows"
            findings += ignored_setting_findings({name: reason for name in stated if stated[name]})
        if one_pass and previous and previous.does_forecast:
            message = (
                "After partial_fit, later rows are not forecast from their series' past. Use fit."
            )
            findings.append(Finding("ignored_setting", message))
        self._adopt(model := replace(model, findings=ranked([*findings, *model.findings])))
        if fit.interruption:
            raise fit.interruption
        if not one_pass:
            self._adopt(allowing_for_structure(model, data, is_validated=validation is not None))
        if test:
            self._adopt(with_forecaster(self.model_, test, Callbacks()))
        if self.verbose:
            print(describe_training(self.model_), file=sys.stderr)
        warn_of(self.findings_, ConvergenceWarning, stacklevel=3)
        return self

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        # A plain attribute, since tools such as SHAP assign to it.
        self.__dict__.pop("feature_names_in_", None)
        if model.matching == BY_NAME:
            self.feature_names_in_ = np.array([one.name for one in model.encoder.columns], object)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _as_known(model: Model, X: Any, y: Any, weights: Any = None, groups: Any = None) -> Dataset:
    data = dataset_of(X, as_outcomes(y, model.target.columns)[0], weights, groups, model.schema)
    return replace(data, targets=model.target.columns)


def _for_rows(
    function: Callable[[Model, Any], np.ndarray], model: Model, X: Any, *parts: str
) -> Any:
    """`parts` name what the function gives for each target."""
    if not is_lazy(X):
        return function(model, X)
    from .lazy_predictions import lazily  # an optional extra

    return lazily(function, model, X, parts)


def _table_to_predict(model: Model, X: Any) -> Table:
    if (table := model.table_of(X)).named or model.encoder.products:
        for warning in row_warnings(model, table):
            warnings.warn(warning, stacklevel=5)
    return table


def _predictions(model: Model, X: Any) -> np.ndarray:
    predicted = model.predict(_table_to_predict(model, X))
    return predicted[:, 0] if model.target.is_vector else predicted


def _bounds(level: float, kind: str, model: Model, X: Any) -> np.ndarray:
    table = _table_to_predict(model, X)
    bounds = (
        confidence_band(model, table, level)
        if kind == "mean"
        else model.predict_with_interval(table, level)[..., 1:]
    )
    return bounds[:, 0] if model.target.is_vector else bounds
