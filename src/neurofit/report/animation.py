"""A fit in motion, beside its cost curve."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from neurofit.data.dataset import Dataset
from neurofit.files import written_atomically
from neurofit.inspection.evidence import Evidence
from neurofit.model.model import Model

from .accuracy import predicted_vs_actual
from .canvas import offscreen, rendered
from .fits import fit
from .learning import learning_curve

_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 160, 2000


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF, which a notebook shows inline."""

    gif: bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        with written_atomically(path) as file:
            file.write(self.gif)

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self.gif).decode()
        return f'<img alt="The fit as it learns" src="data:image/gif;base64,{encoded}">'


def film(stills: Sequence[Model], data: Dataset) -> Animation:
    """A frame for each of the models that a fit went through."""
    figure, frames, limits = offscreen((8.4, 3.4)), [], None
    left, right = figure.subplots(1, 2)
    for still in reversed(stills):  # the last frame sets the axes for all
        evidence = Evidence.of_model(still, data)
        left.clear()
        right.clear()
        if len(evidence.drawable_inputs) == 1:
            fit(evidence, level=None, ax=left)
        else:
            predicted_vs_actual(evidence, ax=left)
        learning_curve(still, ax=right)
        limits = limits or left.axis()
        left.axis(limits)
        frames.append(Image.open(io.BytesIO(rendered(figure, "png", dpi=90))).convert("RGB"))
        figure.set_layout_engine("none")
    first, *rest = reversed(frames)
    durations = [_FRAME_MILLISECONDS] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return Animation(gif.getvalue())
