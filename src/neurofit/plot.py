"""Pictures of a model. Each takes Matplotlib axes as `ax`, or makes some, and returns them.

Those that need data take a fitted estimator with X and y, and `target` to pick among several.
"""

import os
from typing import Any

from matplotlib.axes import Axes

from .data.screen import screen
from .data.sources.arrays import dataset_of
from .engine.nn.network import Network
from .inspection.cost_surface import surface_of_fit, surface_of_network
from .inspection.replay import replay
from .report.accuracy import calibration, coverage, lift, predicted_vs_actual, residuals
from .report.animation import Animation, film
from .report.canvas import evidence_of, model_of
from .report.diagram import network
from .report.drivers import effect, importance
from .report.fits import features, fit
from .report.learning import activations, comparison, cost_contours, learning_curve
from .report.waterfall import explanation
from .settings import settings_of

__all__ = [
    "activations",
    "animate",
    "calibration",
    "comparison",
    "cost_surface",
    "coverage",
    "effect",
    "explanation",
    "features",
    "fit",
    "importance",
    "learning_curve",
    "lift",
    "network",
    "predicted_vs_actual",
    "residuals",
]


def animate(model: Any, X: Any, y: Any, path: str | os.PathLike[str] | None = None) -> Animation:
    """Train with an estimator's settings, and film it. The estimator itself is left as it is."""
    settings = settings_of(model)
    data, _ = screen(dataset_of(X, y), settings)
    animation = film(replay(data, settings), data)
    if path is not None:
        animation.save(path)
    return animation


def cost_surface(model: Any, X: Any, y: Any, *, path: Any = None, ax: Axes | None = None) -> Axes:
    """The cost over a neuron's weight and bias (with more inputs, its first two weights).

    For a `NeuronRegressor` its descent is replayed, in scaled units. For a `Network`, `path` may
    give the pairs that it went through.
    """
    if isinstance(model, Network):
        surface = surface_of_network(model, X, y, path)
    else:
        surface = surface_of_fit(model_of(model).settings, evidence_of(model, X, y, None).data)
    return cost_contours(surface, ax=ax)
