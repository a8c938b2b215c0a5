"""The activations and losses, in the order of their codes. Settings read this without Numba."""

TRAINABLE_ACTIVATIONS = ("linear", "relu", "sigmoid", "tanh", "silu", "exp")
ACTIVATIONS = (*TRAINABLE_ACTIVATIONS, "step")
LOSSES = ("squared_error", "absolute_error", "huber", "quantile", "poisson")
