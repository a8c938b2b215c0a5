"""Regression on tables with neurons, from one perceptron to a deep network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DivergenceError, NeurofitError

if TYPE_CHECKING:
    from . import activations, plot
    from .engine.nn.network import Network
    from .estimators.compare import compare
    from .estimators.regressors import NetworkRegressor, NeuronRegressor, load
    from .reading.read_table import read_table
    from .workflow.study import study

__all__ = [
    "DivergenceError",
    "Network",
    "NetworkRegressor",
    "NeurofitError",
    "NeuronRegressor",
    "activations",
    "compare",
    "load",
    "plot",
    "read_table",
    "study",
]

# Imported on first use: Numba, Polars and scikit-learn take a second between them.
_HOMES = {
    "Network": ".engine.nn.network",
    "NetworkRegressor": ".estimators.regressors",
    "NeuronRegressor": ".estimators.regressors",
    "compare": ".estimators.compare",
    "load": ".estimators.regressors",
    "read_table": ".reading.read_table",
    "study": ".workflow.study",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'neurofit' has no attribute {name!r}")
    module = import_module(_HOMES.get(name, f".{name}"), __name__)
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
