"""What all pictures share: colours, axes, and text that stays text."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from neurofit.errors import NeurofitError
from neurofit.inspection.evidence import Evidence
from neurofit.model.model import Model
from neurofit.wording import printable, shortened

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#707880"
PALETTE = (BLUE, ORANGE, "#1a8f6a", "#b04a9c", "#7a5c2e", "#c23b3b", "#5b54c9", GREY)
SIZE = (4.6, 3.3)

type Target = str | int | None


def axes(ax: Axes | None, size: tuple[float, float] = SIZE, **kind: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot  # selects a backend, which the report does not need

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot(**kind)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def offscreen(size: tuple[float, float] = SIZE) -> Figure:
    return Figure(figsize=size, layout="constrained")


def rendered(figure: Figure, file_format: str, dpi: int = 150) -> bytes:
    buffer = io.BytesIO()
    # An SVG keeps its text, so the reader's own fonts draw any script.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def plain(text: object, longest: int = 36) -> str:
    """A user's text as a label: shortened in the middle, and never read as mathematics."""
    return shortened(printable(str(text)), longest).replace("$", r"\$")


def label_axes(ax: Axes, x: str | None, y: str | None) -> None:
    """Name the axes that hold numbers, and write those numbers in full."""
    for axis, name in ((ax.xaxis, x), (ax.yaxis, y)):
        if name is not None:
            axis.set_label_text(name)
            if axis.get_converter() is None and axis.get_scale() == "linear":
                axis.set_major_locator(
                    MaxNLocator(4 if axis is ax.xaxis else 5, steps=[1, 2, 5, 10])
                )
                axis.set_major_formatter(FuncFormatter(_tick))


def name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 3) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _tick(value: float, _position: int) -> str:
    if abs(value) >= 1e8:
        return f"{value:.8g}"
    return f"{value + 0.0:,.10g}" if abs(value) >= 10_000 else f"{value + 0.0:.10g}"


def evidence_of(model: Any, X: Any, y: Any, target: Target) -> Evidence:
    if isinstance(model, Evidence):
        return model.about(target)
    if X is None or y is None or not hasattr(model, "evidence"):
        raise NeurofitError("This picture needs a fitted neurofit estimator, then X and y.")
    return model.evidence(X, y).about(target)


def model_of(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if not hasattr(model, "model_"):
        raise NeurofitError("This picture needs a fitted neurofit estimator.")
    return model.model_
