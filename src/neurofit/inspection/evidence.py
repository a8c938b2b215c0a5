"""A model's predictions beside the truth: what pictures and explanations are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.evaluation.study import Study
from neurofit.model.model import Model
from neurofit.tables.column import DATE, NUMBER, UNUSED
from neurofit.tables.splits import sample_rows

MOST_ROWS, _MOST_UNTHINNED = 1500, 200_000
_ROWS_PER_FOLD = 16


@dataclass(frozen=True)
class Evidence:
    """A sample of rows, each with a fit that predicts it, and the target that is looked at."""

    model: Model
    data: Dataset
    fits: list[Model]
    fit_of_row: np.ndarray
    target: int = 0
    unthinned: Evidence | None = None  # more of the rows, for figures that rare events decide

    @classmethod
    def of_model(cls, model: Model, data: Dataset) -> Self:
        sample = data.sample(_MOST_UNTHINNED)
        return cls(model, sample, [model], np.zeros(len(sample), int)).thinned(MOST_ROWS)

    @classmethod
    def of_study(cls, study: Study) -> Self:
        """Held-out rows with the fits that did not see them, or else the training rows."""
        if (measurement := study.measurement) is None:
            return cls.of_model(study.model, study.data)
        test = measurement.test
        fits = list(measurement.fits[measurement.kind])
        return cls(study.model, test.data, fits, test.fold_of_row).thinned(MOST_ROWS)

    def about(self, target: str | int | None) -> Self:
        """That target, or else the present one, in the rows where it is not blank."""
        place = self.target if target is None else self.model.target.place_of(target)
        is_known = ~np.isnan(self.data.y[:, place])
        if place == self.target and is_known.all():
            return self
        rows = np.flatnonzero(is_known)
        return replace(
            self, data=self.data.take(rows), fit_of_row=self.fit_of_row[rows], target=place
        )

    def shared_among_folds(self) -> Self:
        """With each row left to one fold of the final model. The mean over many rows is much the
        same as the whole model's, for a fraction of the work."""
        folds = self.model.by_fold()
        if len(self.data) < _ROWS_PER_FOLD * len(folds):
            folds = [self.model]
        return replace(self, fits=folds, fit_of_row=np.arange(len(self.data)) % len(folds))

    def thinned(self, most: int) -> Self:
        rows = sample_rows(len(self.data), most)
        return replace(
            self,
            data=self.data.take(rows),
            fit_of_row=self.fit_of_row[rows],
            unthinned=self.unthinned or self,
        )

    @property
    def name(self) -> str:
        return self.data.target_names[self.target]

    @property
    def truth(self) -> np.ndarray:
        return self.data.y[:, self.target]

    @property
    def drawable_inputs(self) -> list[int]:
        """The places of the model's inputs, if they are one or two numbers or dates."""
        used = {j: c for j, c in enumerate(self.data.table.columns) if c.kind != UNUSED}
        is_drawable = len(used) <= 2 and all(c.kind in (NUMBER, DATE) for c in used.values())
        return list(used) if is_drawable and not self.model.does_forecast else []

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.predict(self.data.table.values)

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Predict altered copies of the rows; `values` is ... × rows × columns."""
        predicted = np.empty(values.shape[:-1])
        for number, fit in enumerate(self.fits):
            own = values[..., self.fit_of_row == number, :]
            table = replace(self.data.table, values=own.reshape(-1, own.shape[-1]))
            predicted[..., self.fit_of_row == number] = fit.predict(table)[:, self.target].reshape(
                own.shape[:-1]
            )
        return predicted

    def coverage(self, level: float) -> float:
        """The share of the rows' weight within their intervals, or NaN where those are not
        known."""
        if self.model.objective.is_probability:
            return np.nan
        bounds = np.empty((len(self.data), 2))
        for number, fit in enumerate(self.fits):
            rows = np.flatnonzero(self.fit_of_row == number)
            bounds[rows] = fit.predict_with_interval(self.data.table.take(rows), level)[
                :, self.target, 1:
            ]
        inside = (bounds[:, 0] <= self.truth) & (self.truth <= bounds[:, 1])
        return (
            float(np.average(inside, weights=self.data.weights))
            if np.isfinite(bounds).all()
            else np.nan
        )
