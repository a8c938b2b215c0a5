"""Smoothing the learned curves of ordered columns, as far as the validation rows allow.

An embedding learns a step at each knot, and so also the noise of the rows near that knot. All
members learn the same noise, so their mean keeps it, as bumps in the column's effect.
"""

import numpy as np

from neurofit.engine.nn.embedding import smooth_table
from neurofit.engine.nn.examples import row_losses, summed_loss
from neurofit.engine.training.monitor import Monitor
from neurofit.engine.training.trainer import Trainer
from neurofit.tables.encoding.encoder import POSITION, Encoder

_WIDTHS = (1 / 6, 1 / 20)  # of a window, as shares of the knots; the wider is tried first
_FEWEST_KNOTS, _MOST_TRIALS = 10, 24
_SLACK = 0.005  # by which the validation loss may rise in all, since so little is mostly luck


def smooth_embeddings(monitor: Monitor, encoder: Encoder, directions: np.ndarray) -> None:
    """Changes the networks in place, and the monitor's validation outputs with them."""
    features, pool, _ = encoder.plan
    is_ordered = (features["operation"] == POSITION) & (features["length"] >= _FEWEST_KNOTS)
    trainers = [one for one, share in zip(monitor.trainers, monitor.shares, strict=True) if share]
    looked_up = np.concatenate(list(map(_looked_up, trainers)))
    places = np.intersect1d(looked_up, np.flatnonzero(is_ordered & (directions == 0)))
    if not len(places):
        return
    first, rows = monitor.trainers[0], monitor.validation_rows
    losses = row_losses(first.loss, first.split.data, rows, monitor.validation_outputs)
    lowest = losses.sum()
    slack = _SLACK * min(lowest, 2 * len(rows) * np.median(losses))  # wild targets buy none
    for trial in np.array_split(places, min(len(places), _MOST_TRIALS)):
        kept = [trainer.network.net.parameters.copy() for trainer in trainers]
        for width in _WIDTHS:
            for place in trial:
                knots = pool[features["start"][place] :][: features["length"][place]]
                _smooth(trainers, place, _local_lines(knots, width))
            outputs = monitor.present_outputs()
            if (loss := summed_loss(first.loss, first.split.data, rows, outputs)) <= lowest + slack:
                monitor.validation_outputs, lowest = outputs, min(loss, lowest)
                break
            for trainer, parameters in zip(trainers, kept, strict=True):
                trainer.network.net.parameters[:] = parameters


def _looked_up(trainer: Trainer) -> np.ndarray:
    """The feature that each of its lookups reads."""
    columns, read = trainer.network.net.lookups["column"], trainer.view.features
    return columns if read is None else read[columns]


def _smooth(trainers: list[Trainer], feature: int, smoother: np.ndarray) -> None:
    for trainer in trainers:
        for lookup in np.flatnonzero(_looked_up(trainer) == feature).tolist():
            smooth_table(trainer.network.net, lookup, smoother)


def _local_lines(knots: np.ndarray, width: float) -> np.ndarray:
    """The matrix that gives each knot the value of a line fitted to its neighbours (LOESS)."""
    ranks = np.arange(len(knots)) / len(knots)
    weights = np.exp(-0.5 * ((ranks - ranks[:, np.newaxis]) / width) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    x = (knots - knots[0]) / np.ptp(knots)
    offsets = x - (means := weights @ x)[:, np.newaxis]
    slopes = weights * offsets / ((weights * offsets**2).sum(axis=1, keepdims=True) + 1e-30)
    return weights + (x - means)[:, np.newaxis] * slopes
