"""What is said of each predicted row: its numbers, and notes on where the model is guessing."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from neurofit.tables.column import CATEGORICAL, UNUSED
from neurofit.tables.table import Table
from neurofit.wording import count, figure, quote

from .amounts import cell_text
from .model import Model

# By column: the reader's notes, and their rows.
type Misfits = Mapping[str, Mapping[str, np.ndarray]]

_MARGIN = 0.25  # of a column's range in training
_ROUNDING = 1e-6  # of a target's spread


class Answers(NamedTuple):
    columns: dict[str, np.ndarray]  # each target's `result_parts`; NaN for a bound that is unknown
    notes: list[str]  # the different ones that rows get, the first of them empty
    note_of_row: np.ndarray


def result_parts(model: Model) -> tuple[str, ...]:
    return ("prediction",) if model.objective.is_probability else ("prediction", "lower", "upper")


def answers(model: Model, table: Table, misfits: Misfits, level: float) -> Answers:
    parts = result_parts(model)
    values = model.predict_with_interval(table, level)[..., : len(parts)]
    values[np.isinf(values)] = np.nan
    names = model.target.result_names(parts)
    columns = dict(zip(names, values.reshape(len(table), len(names)).T, strict=True))
    return Answers(columns, *_row_notes(model, table, misfits, level, values[..., 0]))


def _row_notes(
    model: Model, table: Table, misfits: Misfits, level: float, predicted: np.ndarray
) -> tuple[list[str], np.ndarray]:
    notes, places = [""], np.zeros(len(table), int)
    is_forecast, of_forecasts = _on_forecasts(model, table)
    on_intervals = (
        (note, rows & ~is_forecast) for note, rows in _on_intervals(model, table, level)
    )
    for note, rows in chain(
        _on_cells(model, table, misfits, is_forecast),
        _on_terms(model, table),
        of_forecasts,
        on_intervals,
        _on_predictions(model, predicted),
    ):
        earlier, of_row = np.unique(places[rows], return_inverse=True)
        places[rows] = len(notes) + of_row
        notes += [f"{notes[place]}; {note}" if place else note for place in earlier]
    if len(model.encoder.columns) > 1 and (is_blank := _are_all_blank(model, table)).any():
        places[is_blank] = len(notes)
        notes.append("every cell is blank, so this is only a guess")
    return notes, places


def row_warnings(model: Model, table: Table) -> list[str]:
    """For a caller who sees no notes: rows that are all blank, or have an impossible number."""
    (low, high) = model.encoder.plausible
    found = [f"{note}." for note, _ in _on_terms(model, table)]
    if ((table.values >= low) & (table.values <= high)).all():
        return found
    is_wild = (table.values < low) | (table.values > high)
    for place in np.flatnonzero(is_wild.any(axis=0))[:3]:
        values = table.values[is_wild[:, place].argmax(), place], *model.encoder.ranges[:, place]
        shown, lowest, highest = (cell_text(table.columns[place], value) for value in values)
        name = quote(table.names[place])
        found.append(f"{name} is {shown}, but ran from {lowest} to {highest} in training.")
    if model.exposure and np.isnan(table.values[:, model.exposure.place]).any():
        name = quote(table.names[model.exposure.place])
        usual = figure(model.exposure.usual)
        found.append(f"Where the exposure {name} is blank, its mean of {usual} was used.")
    if len(table.columns) > 1 and (n_blank := int(_are_all_blank(model, table).sum())):
        found.append(f"Every cell is blank in {count(n_blank, 'row')}, so that is only a guess.")
    return found


def _are_all_blank(model: Model, table: Table) -> np.ndarray:
    return np.isnan(table.values[:, [one.kind != UNUSED for one in model.encoder.columns]]).all(
        axis=1
    )


def _on_cells(
    model: Model, table: Table, misfits: Misfits, is_forecast: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each note that some row needs, with a mask of those rows."""
    encoder = model.encoder
    times = model.forecaster.past.time_places if model.forecaster else ()
    words_at = {one.source: one for one in encoder.words}
    codes_at = {one.source: one for one in encoder.codes if one.is_plain}
    for place, (column, values) in enumerate(zip(encoder.columns, table.values.T, strict=True)):
        if column.kind == UNUSED:
            continue
        is_blank = np.isnan(values)
        if words := words_at.get(place):
            is_new = values < 0
            is_new[is_new] = words.are_all_new(table, values[is_new])
            is_blank &= encoder.unseen_labels(place, values) & (column.kind == CATEGORICAL)
            other = "no known word in {}", is_new
        elif column.kind == CATEGORICAL:
            # A blank label is a label like any other if training had some.
            is_unseen = encoder.unseen_labels(place, values)
            is_blank &= is_unseen
            other = "unseen category in {}", is_unseen & ~is_blank
        elif codes := codes_at.get(place):
            other = "unseen category in {}", codes.places(values) < 0
        else:
            low, high = encoder.ranges[:, place]
            margin = _MARGIN * (high - low) if high >= low else -np.inf
            is_far = (values < low - margin) | (values > high + margin)
            other = "{} far outside the training range", is_far & ~(is_forecast & (place in times))
        own = misfits.get(column.name, {}).items()
        for note, rows in (*own, ("missing {} filled in", is_blank), other):
            if rows.any():
                yield note.format(column.name), rows
    for part in (one for one in encoder.calendar if one.gaps and one.part.startswith("sin")):
        if (rows := part.is_unseen(table.values[:, part.source])).any():
            yield (
                f"{table.names[part.source]} is at a time of {part.part[4:]} never seen before",
                rows,
            )


def _on_terms(model: Model, table: Table) -> Iterator[tuple[str, np.ndarray]]:
    floors = {
        one.source: one.floor
        for product in model.encoder.products
        for one in product.factors
        if one.floor >= 0
    }
    for place, floor in floors.items():
        if (rows := table.values[:, place] < floor).any():
            what = "logarithm or power" if floor else "root"
            yield (
                f"{table.names[place]} is too low for its {what}, and was taken as {floor:.3g}",
                rows,
            )


def _on_predictions(model: Model, predicted: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    for name, lowest, own in zip(model.target.names, model.target.lowest, predicted.T, strict=True):
        if lowest >= 0 and (rows := own < -_ROUNDING * model.target.spread.min()).any():
            yield f"below 0, which {name} never was", rows


def _on_forecasts(model: Model, table: Table) -> tuple[np.ndarray, list[tuple[str, np.ndarray]]]:
    """Which rows are forecast from their series' past, and the notes on that."""
    ahead = np.zeros(len(table), int)
    if not (model.forecaster and model.forecaster.bands and model.does_forecast):
        return ahead > 0, []
    past, tested = model.forecaster.past, model.forecaster.bands.tested
    forecasts = past.forecasts(table)
    ahead[forecasts.rows] = forecasts.ahead
    series = past.series_of(table)
    notes = [
        (f"further ahead than the {count(tested, past.periods.name)} tested", ahead > tested),
        (
            "a series with no recent past to forecast from",
            (series < 0) | (past.last_origins[series] < 0),
        ),
    ]
    return ahead > 0, [(note, rows) for note, rows in notes if rows.any()]


def _on_intervals(model: Model, table: Table, level: float) -> Iterator[tuple[str, np.ndarray]]:
    if (known := model.intervals) is None or model.objective.is_probability:
        return
    if known.noise and not known.are_conformal(level):
        yield "Student's interval, which assumes normal errors", np.ones(len(table), bool)
    for doubt in known.row_doubts:
        if doubt.is_noted and len(doubt.places) and (rows := doubt.degrees(table.values) > 0).any():
            yield doubt.note, rows
