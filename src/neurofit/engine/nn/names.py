"""The activations and losses, in the order of their codes. Settings read this without Numba."""

import pkgutil
from pathlib import Path

TRAINABLE_ACTIVATIONS = ("linear", "relu", "sigmoid", "tanh", "silu", "exp")
ACTIVATIONS = (*TRAINABLE_ACTIVATIONS, "rising_silu", "step")

RECTIFIERS = ("relu", "silu", "rising_silu")
DEFAULT_LOSS = "squared_error"
_LOSS_FILES = {one.name for one in pkgutil.iter_modules([str(Path(__file__).with_name("losses"))])}
LOSSES = (DEFAULT_LOSS, *sorted(_LOSS_FILES - {DEFAULT_LOSS}))
