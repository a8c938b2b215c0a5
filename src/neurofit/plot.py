"""Pictures of a model. Each takes Matplotlib axes as `ax`, or makes some, and returns them.

Those that need data take a fitted estimator with X and y, and `target` to pick among several.
"""

from .report.accuracy import coverage, predicted_vs_actual, residuals
from .report.animation import animate
from .report.diagram import network
from .report.drivers import effect, importance
from .report.fits import features, fit
from .report.learning import activations, comparison, cost_surface, learning_curve

__all__ = [
    "activations",
    "animate",
    "comparison",
    "cost_surface",
    "coverage",
    "effect",
    "features",
    "fit",
    "importance",
    "learning_curve",
    "network",
    "predicted_vs_actual",
    "residuals",
]
