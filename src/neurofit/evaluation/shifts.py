"""Shifts: how much larger the error is for new groups, or for later rows, than a fit's own
validation shows. Quick refits measure that, and the intervals are widened to match."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.structure import Groups, Structure, Time
from neurofit.engine.nn.blank_targets import weighted_mean
from neurofit.errors import NeurofitError
from neurofit.fitting.fit import finished_fit
from neurofit.model.intervals.doubts import LaterTime, NewGroup, small_sample_factor
from neurofit.model.intervals.intervals import LEVEL, size_that_covers
from neurofit.model.model import Model
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.splits import fingerprints

from .holdout import choose_holdout, splitter_for_tests

_MOST_ROWS = 20_000
_FEWEST_ROWS = 20
_VALIDATION_SHARE = 0.25  # with a single fold, the usual error needs as many
_NOTABLE_RATIO, _STANDARD_ERRORS = 1.25, 3
_ROWS_TO_DISMISS, _NO_CHANGE = 150, 1.05  # then further refits are spared
_PERIODS = 4  # later rows share their fate, so however many they are, they count as about so many
_SHARE_OF_TIME_LIMIT = 0.03  # for each refit


@dataclass(frozen=True)
class Shift:
    structure: Structure
    sizes: np.ndarray  # of the doubt that makes the intervals hold, for each target
    horizon: float  # how far ahead the later rows were
    errors: np.ndarray  # each target's MAE under the shift
    matters: bool  # whether that is clearly more than without it


def measure_shifts(
    data: Dataset, structures: Sequence[Structure], settings: Settings
) -> list[Shift]:
    """Each is measured on top of those before it, so that no error is counted twice."""
    quick = quick_settings(settings)
    shifts: list[Shift] = []
    for structure in structures:
        is_validated = structure == Groups(is_stated=True) and settings.kind == "network"
        if not is_validated and len(data) >= _FEWEST_ROWS:
            with suppress(NeurofitError):  # a part of the rows may have nothing to learn from
                shifts += filter(
                    None, [_measure(_sample(data, structure), structure, quick, shifts)]
                )
    return shifts


def quick_settings(settings: Settings) -> Settings:
    limit = settings.time_limit and _SHARE_OF_TIME_LIMIT * settings.time_limit
    quick = replace(settings, callback=None, time_limit=limit)
    if not isinstance(quick, NetworkSettings):
        return quick
    quick = replace(quick, effort="fast", early_stopping=True)
    if quick.stated("n_members") or quick.stated("solver"):
        return quick
    return replace(quick, n_members=2, validation_fraction=_VALIDATION_SHARE)


def _sample(data: Dataset, structure: Structure) -> Dataset:
    """Of whole groups, since what a row's relatives give away is the question."""
    if len(data) <= _MOST_ROWS or (groups := structure.applied(data).groups) is None:
        return data.sample(_MOST_ROWS)
    return data.take(
        np.sort(np.argsort(fingerprints(groups[:, np.newaxis].astype(float)))[:_MOST_ROWS])
    )


def _measure(
    data: Dataset, structure: Structure, settings: Settings, before: Sequence[Shift]
) -> Shift | None:
    arranged = structure.applied(data)
    if (holdout := choose_holdout(arranged, splitter_for_tests(arranged, settings))) is None:
        return None
    results = list[np.ndarray]()
    usual = list[np.ndarray]()
    ahead = []
    for rows, test in holdout.splits[::-1]:  # the latest period first
        training = data.take(rows)
        fit = with_shifts(finished_fit(training, settings), training, before)
        if fit.intervals is None:
            return None
        results.insert(0, fit.predict_with_interval(data.table.take(test), LEVEL))
        usual.insert(0, np.tile(fit.intervals.typical_errors, (len(test), 1)))
        if (times := arranged.times) is not None:
            ahead.append(times[test] - np.fmax.reduce(times[rows]))
        result = np.concatenate(results)
        tested = data.take(holdout.test_rows[-len(result) :])
        residuals = tested.y - result[..., 0]
        offsets = result[..., 1:] - result[..., :1]
        errors, usual_errors = (
            weighted_mean(one, tested.weights) for one in (np.abs(residuals), np.concatenate(usual))
        )
        if (
            len(tested) >= _ROWS_TO_DISMISS
            and len(ahead) != 1
            and (errors < _NO_CHANGE * usual_errors).all()
        ):
            break
    clusters = holdout.clusters[-len(tested) :]
    noise = _standard_errors(np.nan_to_num(np.abs(residuals) - errors), clusters)
    is_clear = errors * (errors - usual_errors) > _STANDARD_ERRORS * noise * usual_errors
    is_notable = errors > _NOTABLE_RATIO * usual_errors + 1e-6 * fit.target.spread
    matters = bool((is_clear & is_notable).any())
    n_draws = (
        min(_PERIODS, sum(len(np.unique(one)) for one in ahead))
        if ahead
        else len(np.unique(clusters))
    )
    sizes = size_that_covers(residuals, offsets, tested.weights, LEVEL) * small_sample_factor(
        n_draws
    )
    horizon = float(np.quantile(np.concatenate(ahead), LEVEL)) if ahead and matters else 1e300
    return Shift(structure, sizes, horizon, errors, matters)


def _standard_errors(deviations: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    of_row = np.unique(clusters, return_inverse=True)[1]
    sums = np.array([np.bincount(of_row, own) for own in deviations.T])
    return np.linalg.norm(sums, axis=1) / len(deviations)


def with_shifts(model: Model, training: Dataset, shifts: Sequence[Shift]) -> Model:
    if (known := model.intervals) is None:
        return model
    table = training.table
    for shift in shifts:
        if isinstance(structure := shift.structure, Groups):
            places = np.array(list(map(table.names.index, structure.names)), int)
            keys = np.unique(fingerprints(table.values[:, places]))
            known = replace(known, new_group=NewGroup(places, keys, shift.sizes, shift.matters))
        else:
            names, steps = astuple(structure.columns) if structure.columns else ((), ())
            places = np.array(list(map(table.names.index, names)), int)
            ends = (
                [training, training.partitioned.extremes]
                if training.partitioned and len(names) == 1
                else [training]
            )
            last = max(
                float(np.fmax.reduce(one.table.values[:, places] @ np.array(steps))) for one in ends
            )
            later = LaterTime(
                places, np.array(steps, float), last, shift.horizon, shift.sizes, shift.matters
            )
            known = replace(known, later_time=later)
    return replace(model, intervals=known)


def cautious_structure(
    structures: Sequence[Structure], shifts: Sequence[Shift]
) -> Structure | None:
    """The one to test under. What was stated comes first, and then what changes the error. Time
    comes before groups, since later rows bring new groups as often as they really come."""
    latest_first = list(structures)[::-1]
    stated = [one for one in latest_first if one.is_stated]
    changing = [shift.structure for shift in shifts[::-1] if shift.matters]
    in_order = [one for one in latest_first if isinstance(one, Time) and one.is_sorted]
    return next(iter(stated + changing + in_order), None)
