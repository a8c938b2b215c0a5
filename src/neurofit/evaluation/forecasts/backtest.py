"""The result of testing a forecaster from several origins, beside plain rivals."""

from dataclasses import dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.threads import spans_of
from neurofit.evaluation.measurement import Measurement, TestRows, baseline_name
from neurofit.model.forecaster import LAST_VALUE, MODEL, NO_FORECAST, Forecaster
from neurofit.model.model import Model
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.series.past import Forecasts, SeriesPast
from neurofit.wording import count

_COMPLETE = 0.97


@dataclass(frozen=True)
class Backtest:
    data: Dataset
    past: SeriesPast
    horizon: int
    model: Model  # fitted before the first origin, and with the method that won
    origins: list[int]  # how many periods were known at each
    forecasts: list[Forecasts]  # from each
    by_method: dict[str, np.ndarray]

    @property
    def forecaster(self) -> Forecaster:
        assert self.model.forecaster is not None
        return self.model.forecaster

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([one.rows for one in self.forecasts])

    @property
    def ahead(self) -> np.ndarray:
        return np.concatenate([one.ahead for one in self.forecasts])

    @property
    def is_used(self) -> bool:
        return self.forecaster.method != NO_FORECAST

    @property
    def errors(self) -> dict[str, float]:
        y, weights = self.data.y[self.rows, 0], self.data.weights
        weights = None if weights is None else weights[self.rows]
        return {
            name: float(np.average(abs(own - y), weights=weights))
            for name, own in self.by_method.items()
        }

    @property
    def rivals(self) -> list[str]:
        """The baselines to show: the best of the seasonal ones, and the last value."""
        return [*sorted(self.past.seasons, key=self.errors.__getitem__)[:1], LAST_VALUE]

    def name_of(self, method: str) -> str:
        """A baseline, in words."""
        if method == LAST_VALUE:
            return "the last value"
        return f"the same {self.past.periods.name} a {method} before"

    def settings_for_the_table(self, settings: Settings) -> Settings:
        """With no gaps to fill, the model of the table serves only new series and old dates."""
        is_complete = (~np.isnan(self.past.values)).mean() >= _COMPLETE
        is_complete &= self.is_used and not self.forecaster.table_share
        if is_complete and isinstance(settings, NetworkSettings):
            return replace(settings, effort="fast") if settings.effort == "default" else settings
        return settings


def measurement_of(test: Backtest, model: Model) -> Measurement:
    """Each origin is a fold, with the model as it would have been then."""
    rows, data, tested = test.rows, test.data, test.forecaster
    fits = [
        replace(
            test.model,
            forecaster=replace(tested, past=test.past.until(n).summary()),
        )
        for n in test.origins
    ]
    spans = spans_of(len(one.rows) for one in test.forecasts)
    columns = test.past.columns_of(data.table)
    earlier = data.take(np.flatnonzero(columns < test.origins[0]))
    guess = model.objective.best_constant(earlier.y, earlier.weights)
    unit = test.past.periods.name
    how = (
        f"by forecasting up to {count(test.horizon, unit)} ahead from {count(len(fits), 'origin')} "
        f"in the last {count(test.past.values.shape[1] - test.origins[0], unit)}"
    )
    clusters = columns[rows] // max(1, test.horizon // 4)
    test_rows = TestRows(data.take(rows), spans, [guess] * len(fits), clusters, how)
    names = {
        one: model.settings.kind if one == MODEL else test.name_of(one)
        for one in test.by_method
        if one != NO_FORECAST
    }
    by_candidate = {name: test.by_method[one][:, np.newaxis] for one, name in names.items()}
    by_candidate[baseline_name(model.objective)] = np.tile(guess, (len(rows), 1))
    kind = names[tested.method]
    return Measurement(test_rows, kind, by_candidate[kind], by_candidate, {kind: fits})
