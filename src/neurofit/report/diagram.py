"""A diagram of a network."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from neurofit.engine.nn.network import Network
from neurofit.wording import count

from .canvas import BLUE, GREY, ORANGE, axes, model_of, plain

_MOST_DRAWN = 7


def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """Neurons and weights: blue is positive, orange negative, and thick is large.

    It takes a `Network` or a fitted estimator; of an ensemble, it draws the member with the
    largest share.
    """
    inputs: list[str] = []
    outputs: list[str] = []
    if isinstance(model, Network):
        drawn = model
    else:
        fitted = model_of(model)
        member = max(fitted.members, key=lambda one: one.share)
        drawn = member.network
        names_read = np.array([fitted.encoder.feature_names()], object)
        inputs = member.view.inputs(names_read)[0].tolist()
        inputs = inputs[: drawn.embedding.n_direct] if drawn.embedding else inputs
        outputs = list(fitted.target.names)
    ax = axes(ax)
    heights = [
        (min(size, _MOST_DRAWN) - 1) / 2 - np.arange(min(size, _MOST_DRAWN)) for size in drawn.sizes
    ]
    for depth, (weights, (left, right)) in enumerate(
        zip(drawn.weights, pairwise(heights), strict=True)
    ):
        shown = weights[: len(right), : len(left)].ravel()
        segments = [[(depth, start), (depth + 1, end)] for end in right for start in left]
        widths = 0.15 + 1.6 * np.abs(shown) / (np.abs(shown).max() or 1)
        colours = [BLUE if weight >= 0 else ORANGE for weight in shown]
        ax.add_collection(LineCollection(segments, linewidths=widths, colors=colours, alpha=0.55))

    floor = min(layer[-1] for layer in heights) - 0.9
    last = len(heights) - 1
    for depth, (size, layer) in enumerate(zip(drawn.sizes, heights, strict=True)):
        ax.plot(
            [depth] * len(layer), layer, "o", markersize=10, color="white", markeredgecolor=GREY
        )
        if size > len(layer):
            ax.text(depth, layer[-1] - 0.55, "⋮", ha="center", va="center", color=GREY)
        caption = (
            f"{size:,}\n{drawn.layer_activations[depth - 1]}"
            if depth
            else count(size, "input").replace(" ", "\n")
        )
        ax.text(depth, floor, caption, ha="center", va="top", fontsize=8)
    for depth, names, side, offset in ((0, inputs, "right", -9), (last, outputs, "left", 9)):
        for name, height in zip(names, heights[depth], strict=False):
            ax.annotate(
                plain(name, 15),
                (depth, height),
                (offset, 0),
                textcoords="offset points",
                ha=side,
                va="center",
                fontsize=8,
            )
    ax.set(xlim=(-0.15, last + 0.15), ylim=(floor - 1, -floor))
    ax.set_axis_off()
    return ax
