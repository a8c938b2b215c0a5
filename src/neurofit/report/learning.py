"""Pictures of learning: curves, activations and the cost surface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from neurofit import activations as functions
from neurofit.errors import require_choice
from neurofit.evaluation.comparison import Comparison
from neurofit.inspection.cost_surface import Surface

from .canvas import BLUE, GREY, ORANGE, PALETTE, axes, model_of, plain

_MOST_POINTS = 600


def learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Training cost and validation error after each epoch, as shares of where they began."""
    fitted, ax = model_of(model), axes(ax)
    last = len(fitted.history["cost"]) - 1
    epochs = np.unique(np.r_[np.linspace(0, last, _MOST_POINTS).astype(int), : min(last, 50)])
    curves = {"cost": ("training cost", BLUE), "validation_mse": ("validation MSE", ORANGE)}
    for name, values in fitted.history.items():
        start = next((value for value in values if value > 0), 1)
        shares = np.maximum(np.array(values)[epochs] / start, 1e-16)
        ax.plot(epochs, shares, label=curves[name][0], color=curves[name][1])
    ax.axvline(fitted.kept_epoch, color=GREY, linestyle=":", label=f"epoch {fitted.kept_epoch:,}")
    _by_epoch(ax, "share of its starting value")
    return ax


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Held-out MSE after each epoch, for each run of `neurofit.compare`."""
    ax = axes(ax, (6.4, 4))
    top = 4 * max(run.held_out_mse[0] for run in result.runs)
    for number, run in enumerate(result.runs):
        errors = np.nan_to_num(run.held_out_mse, nan=np.inf).clip(1e-300, 1e3 * top)
        label = plain(run.name) + (" (diverged)" if run.diverged else "")
        ax.plot(
            errors,
            color=PALETTE[number % len(PALETTE)],
            linestyle="--" if run.diverged else "-",
            label=label,
        )
    lowest = min(np.nanmin(run.held_out_mse) for run in result.runs)
    ax.set_yscale("log")
    if top > 0:  # a diverging run leaves through the top, and does not flatten the others
        ax.set_ylim(0.8 * max(lowest, 1e-30 * top), top)
    _by_epoch(ax, "held-out MSE")
    return ax


def _by_epoch(ax: Axes, measure: str) -> None:
    ax.set(xlabel="epoch", ylabel=measure, yscale="log")
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.legend(frameon=False, loc="upper right")


def activations(
    names: str | Sequence[str] = ("relu", "sigmoid", "tanh"), *, ax: Axes | None = None
) -> Axes:
    """Activation functions, with their derivatives dashed."""
    ax, z = axes(ax), np.linspace(-3, 3, 601)
    for number, name in enumerate([names] if isinstance(names, str) else names):
        require_choice("activation", name, functions.__all__)
        function = getattr(functions, name)
        colour = PALETTE[number % len(PALETTE)]
        ax.plot(z, function(z), color=colour, label=name)
        if name != "step":
            ax.plot(z, function.derivative(z), color=colour, linestyle="--", linewidth=1)
    ax.set(xlabel="weighted sum", ylabel="output (dashed: derivative)", ylim=(-1.2, 2))
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax


def cost_contours(surface: Surface, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    levels = np.unique(np.quantile(surface.costs, np.linspace(0, 1, 15) ** 2))
    filled = ax.contourf(
        surface.across, surface.up, surface.costs, levels, cmap="Blues_r", alpha=0.6
    )
    ax.contour(filled, colors="white", linewidths=0.5)
    ax.figure.colorbar(filled, ax=ax, label="cost", format="%.2g")
    ax.plot(*surface.path.T, "o-", color=ORANGE, markersize=3, linewidth=1.2)
    ax.annotate("start", surface.path[0], (5, 5), textcoords="offset points")
    ax.set(xlabel=surface.names[0], ylabel=surface.names[1])
    return ax
