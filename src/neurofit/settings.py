"""The settings of a fit. Estimator parameters, command options and the model file follow these."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

from .engine.nn.names import DEFAULT_LOSS, LOSSES, TRAINABLE_ACTIVATIONS
from .errors import NeurofitError, require_choice
from .fronts import option_name
from .options import as_names, option, text_option

SOLVERS = ("auto", "sgd", "bgd", "mbgd", "adam", "lbfgs", "exact")
EFFORTS = ("fast", "default", "best")
_SHORT_LOSS_NAMES = {"squared": "squared_error", "absolute": "absolute_error"}

if TYPE_CHECKING:
    from .engine.nn.objective import Objective


def _one_of(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    """What a neuron and a network have in common. "auto" leaves a choice to the fit."""

    kind: ClassVar[str]

    activation: str = option(
        "auto", f"Of the hidden layers, or of the one neuron: {_one_of(TRAINABLE_ACTIVATIONS)}."
    )
    solver: str = option("auto", "sgd, bgd, mbgd, adam, lbfgs, or exact for a neuron.")
    loss: str = option(DEFAULT_LOSS, f"What training minimises: {_one_of(LOSSES)}.")
    quantile: float = option(0.5, "The quantile that the quantile loss predicts.")
    power: float = option(1.5, "Of the Tweedie loss, from 1 (Poisson) to 2 (gamma).")
    huber_delta: float | str = option(
        "auto", "Under the Huber loss, errors beyond this, in the target's units, count less."
    )
    exposure: str | int | None = text_option(
        None, "A column that the expected target is proportional to, such as the years insured."
    )
    terms: Sequence[str] | str = option(
        (),
        "Further terms of the equation, such as log(x), sqrt(x), x^2 or a*b. log(x) replaces x "
        "unless x is listed too. With auto, a neuron on a small table looks for them.",
        is_text=True,
    )
    learning_rate: float | str = option("auto", "The size of a step.")
    max_iter: int | str = option("auto", "Epochs to train for.")
    batch_size: int | str = option("auto", "Rows per step.")
    n_batches: int | None = option(None, "Steps per epoch, in place of a batch size.")
    alpha: float | str = option(
        "auto",
        "The L2 penalty on the weights. With tuned, the exact solver takes one if that predicts "
        "left-out rows better.",
    )
    fit_intercept: bool = option(True, "Learn biases.")
    scale: str | None = option("auto", "Scaling of inputs and target: standard, minmax or none.")
    target_transform: str | None = option(
        "auto",
        "log learns the target's logarithm, and none the target itself; auto lets the default "
        "network try both. Predictions stay in the target's units.",
    )
    monotonic_cst: Any = option(
        None,
        "The columns with which the prediction may only rise (1) or only fall (-1): a mapping such "
        "as {'km': -1}, or a list with 1, -1 or 0 for each column.",
        is_python_only=True,
    )
    shuffle: bool = option(True, "Reorder the rows in each epoch.")
    init: Any = option("auto", "The starting weights: auto or zeros. Python can give them too.")
    early_stopping: bool | str = option("auto", "Keep the epoch that is best on held-out rows.")
    validation_fraction: float | str = option("auto", "The share of rows held out for that.")
    n_iter_no_change: int | str = option(
        "auto",
        "Stop after this many epochs with no gain: on held-out rows under early stopping, and "
        "otherwise in the training cost.",
    )
    time: str | None = text_option(
        "auto",
        "The column that puts the rows in time order, so that errors are measured on the latest. "
        "auto looks for one; None is for rows in no order.",
    )
    series: Sequence[str] | str | None = text_option(
        "auto",
        "The columns that name a series, such as a shop, whose later rows are to be forecast from "
        "its past. auto looks for them; None never forecasts.",
    )
    time_limit: float | None = option(None, "Seconds after which training ends with what it has.")
    n_jobs: int | None = option(None, "Threads; all cores if not given.")
    warm_start: bool = option(False, "Let fit go on from the present weights.", is_python_only=True)
    callback: Callable[[Any], Any] | None = option(
        None,
        "Called after each epoch with an object that has epoch, cost, validation_mse, networks "
        "and shares. Returning True stops the training.",
        is_python_only=True,
    )
    random_state: Any = option(
        0,
        "Fixes the splits and the training: a whole number, a generator or None.",
        is_python_only=True,
    )
    verbose: bool | int = option(False, "Show the progress.", is_python_only=True)

    def stated(self, name: str) -> bool:
        value = getattr(self, name)
        left_open = ("auto", "tuned") if name == "alpha" else ("auto",)
        return value is not None and not (isinstance(value, str) and value in left_open)

    def given(self, name: str, otherwise: Any) -> Any:
        return getattr(self, name) if self.stated(name) else otherwise

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def input_scale(self) -> str | None:
        return "standard" if self.scale == "auto" else self.scale

    @property
    def loss_name(self) -> str:
        return (
            _SHORT_LOSS_NAMES.get(self.loss, self.loss) if isinstance(self.loss, str) else self.loss
        )

    @property
    def seeks_terms(self) -> bool:
        return as_names(self.terms) == ("auto",)

    @property
    def stated_terms(self) -> tuple[str, ...]:
        return () if self.seeks_terms else as_names(self.terms)

    def objective(self) -> Objective:
        """The loss, with those of the settings that it uses."""
        from .engine.nn.losses import OBJECTIVES  # brings Numba

        kind = OBJECTIVES[self.loss_name]
        return kind(**{one.name: self.given(one.name, one.default) for one in fields(kind)})

    def check(self) -> None:
        """Refuse a setting that is wrong in itself."""
        self._check_activation("activation")
        require_choice("solver", self.solver, SOLVERS)
        require_choice("loss", self.loss_name, LOSSES)
        require_choice("scale", self.scale, ("auto", "standard", "minmax", None))
        require_choice("target transform", self.target_transform, ("auto", "log", None))
        if isinstance(self.init, str):
            require_choice("init", self.init, ("auto", "zeros"))
        for name in ("max_iter", "batch_size", "n_batches", "n_iter_no_change"):
            self._require(name, "a whole number from 1", Integral, lambda n: 1 <= n < 2**31)
        for name in ("learning_rate", "huber_delta", "time_limit"):
            self._require(name, "a number above 0", Real, lambda x: 0 < x < math.inf)
        self._require("alpha", "a number from 0", Real, lambda x: 0 <= x < math.inf)
        self._require("validation_fraction", "between 0 and 1", Real, lambda x: 0 < x < 1)
        self._require("quantile", "between 0 and 1", Real, lambda x: 0 < x < 1, optional=False)
        self._require("power", "from 1 to 2", Real, lambda x: 1 <= x <= 2, optional=False)
        self._require("exposure", "a column's name", str | Integral, lambda _: True)
        self._require("terms", "text, like ['log(x)', 'x^2']", str | list | tuple, _is_text)
        self._require("n_jobs", "a whole number other than 0", Integral, lambda n: n != 0)
        for name in ("fit_intercept", "shuffle", "warm_start", "early_stopping"):
            optional = name == "early_stopping"
            self._require(name, "True or False", object, _is_truth, optional)
        self._require("verbose", "True or False", object, lambda x: not hasattr(x, "__len__"))
        self._require("callback", "a function", object, callable)
        self._require("time", "a column's name", str | Integral, lambda _: True)
        self._require("series", "names of columns", str | Integral | list | tuple, lambda _: True)
        self._require(
            "monotonic_cst", "1, -1 or 0 for each column, like {'km': -1}", object, _are_directions
        )
        if self.stated("batch_size") and self.stated("n_batches"):
            raise NeurofitError(
                f"Give {option_name('batch_size')} or {option_name('n_batches')}, not both."
            )
        if self.quantile != 0.5 and self.loss_name != "quantile":
            raise NeurofitError("A quantile needs the loss 'quantile'; otherwise it has no effect.")

        if self.power != 1.5 and self.loss_name != "tweedie":
            raise NeurofitError("A power needs the loss 'tweedie'; otherwise it has no effect.")

    def _check_activation(self, name: str) -> None:
        activation = getattr(self, name)
        if isinstance(activation, str) and activation == "step":
            raise NeurofitError(
                "The step activation has no derivative, so it cannot be trained. Use 'sigmoid', "
                "or set the weights of a Network by hand."
            )
        require_choice(name.replace("_", " "), activation, ("auto", *TRAINABLE_ACTIVATIONS))

    def _require(
        self, name: str, wanted: str, kind: Any, holds: Callable[[Any], Any], optional: bool = True
    ) -> None:
        value = getattr(self, name)
        if (self.stated(name) or not optional) and not (isinstance(value, kind) and holds(value)):
            raise NeurofitError(f"{option_name(name)} must be {wanted}, not {value!r}.")


@dataclass(kw_only=True, eq=False, repr=False)
class NeuronSettings(Settings):
    kind: ClassVar[str] = "neuron"

    activation: str = option("linear", f"Of the neuron: {_one_of(TRAINABLE_ACTIVATIONS)}.")


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkSettings(Settings):
    kind: ClassVar[str] = "network"

    hidden_layer_sizes: Sequence[int] | int | str = option("auto", "Hidden neurons, like 64,64.")
    output_activation: str = option("linear", "The activation of a network's last layer.")
    n_members: int | str = option("auto", "Networks in the ensemble.")
    embedding: str | None = option("auto", "Learned vectors for the inputs: piecewise or none.")
    effort: str = option("default", "Time against accuracy: fast, default or best.")

    @property
    def hidden_sizes(self) -> tuple[int, ...]:
        sizes: Any = self.hidden_layer_sizes
        return tuple(sizes) if hasattr(sizes, "__iter__") else (sizes,)

    def check(self) -> None:
        super().check()
        self._check_activation("output_activation")
        require_choice("embedding", self.embedding, ("auto", "piecewise", None))
        require_choice("effort", self.effort, EFFORTS)
        self._require(
            "n_members", "a whole number from 1 to 1000", Integral, lambda n: 1 <= n <= 1000
        )
        self._require(
            "hidden_layer_sizes",
            "whole numbers from 1, like (64, 64)",
            object,
            lambda _: all(isinstance(size, Integral) and size > 0 for size in self.hidden_sizes),
        )


def _is_truth(value: Any) -> bool:
    return not hasattr(value, "__len__") and value in (True, False)


def _is_text(given: Any) -> bool:
    return all(isinstance(one, str) for one in given)


def _are_directions(given: Any) -> bool:
    directions = given.values() if hasattr(given, "keys") and callable(given.values) else given
    return isinstance(directions, Iterable) and all(
        isinstance(one, Real) and one in (-1, 0, 1) for one in directions
    )


SETTINGS_BY_KIND: dict[str, type[Settings]] = {"neuron": NeuronSettings, "network": NetworkSettings}


def settings_of(estimator: Any) -> Settings:
    """A copy of an estimator's parameters as they stand."""
    return SETTINGS_BY_KIND[estimator.kind](**estimator.as_dict())
