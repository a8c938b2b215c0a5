"""What a fit will do: the settings with every "auto" that needs no data decided."""

from dataclasses import dataclass, replace

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.settings import NetworkSettings, Settings
from neurofit.tables.encoding.features import Style
from neurofit.wording import listing

from .presets import EFFORTS, LINEAR, Effort, MemberConfig

TUNED = "tuned adam"  # the default network's solver: Adam with a schedule, decay and averaging
_PLAIN = MemberConfig((64, 64), "relu", rate=1e-3, decay=0.0, table_rate=0.5, table_spread=0.3)
_UNUSED = {
    "sgd": ("batch_size", "n_batches"),
    "bgd": ("batch_size", "n_batches"),
    "lbfgs": ("batch_size", "n_batches", "learning_rate"),
    "exact": ("batch_size", "n_batches", "learning_rate"),
}


@dataclass(frozen=True)
class Method:
    settings: Settings
    solver: str
    output_activation: str
    style: Style
    recipes: tuple[MemberConfig, ...]
    early_stopping: bool
    one_pass: bool  # partial_fit: one epoch, on rows that may be a small part of the data

    @property
    def is_neuron(self) -> bool:
        return not isinstance(self.settings, NetworkSettings)

    @property
    def effort(self) -> Effort:
        return EFFORTS[getattr(self.settings, "effort", "default")]

    @property
    def anneals(self) -> bool:
        return self.solver == TUNED and not self.one_pass

    @property
    def may_round(self) -> bool:
        """Whether float32 will do. It will not for unscaled data, for L-BFGS, which compares
        costs in the tenth digit, or for given weights, from which a known answer should follow."""
        is_exacting = self.solver == "lbfgs" or not isinstance(self.settings.init, str)
        return not (self.is_neuron or is_exacting or self.style.scale is None)

    def ignored_settings(self) -> list[Finding]:
        names = [name for name in _UNUSED.get(self.solver, ()) if self.settings.stated(name)]
        if not names or (self.solver == "sgd" and self.settings.batch_size == 1):
            return []
        message = (
            f"The solver '{self.solver}' has no use for {listing(names)}; 'mbgd' and 'adam' do."
        )
        return [Finding("ignored_setting", message)]


def choose_method(settings: Settings, one_pass: bool) -> Method:
    settings.check()
    scale = "standard" if settings.scale == "auto" else settings.scale
    style = Style(scale, centred=bool(settings.fit_intercept))
    if isinstance(settings, NetworkSettings):
        return _network_method(settings, style, one_pass)

    output = _output_activation(settings, settings.activation)
    is_least_squares = output == "linear" and settings.loss_name == "squared_error"
    early_stopping = bool(settings.given("early_stopping", False)) and not one_pass
    if settings.stated("solver"):
        solver = settings.solver
    elif settings.stated("batch_size") or settings.stated("n_batches"):
        solver = "mbgd"
    elif settings.stated("learning_rate"):
        solver = "bgd"
    elif is_least_squares and not early_stopping:
        solver = "exact"
    else:
        solver = "mbgd" if one_pass else "lbfgs"
    if solver == "exact" and not is_least_squares:
        raise NeurofitError(
            "The solver 'exact' needs the linear activation and the squared loss. Use 'lbfgs'."
        )
    recipe = replace(_PLAIN, hidden=(), rate=3e-3)
    style = replace(style, has_baseline=True)
    return Method(settings, solver, output, style, (recipe,), early_stopping, one_pass)


def _network_method(settings: NetworkSettings, style: Style, one_pass: bool) -> Method:
    if settings.solver == "exact":
        raise NeurofitError("The solver 'exact' is for a linear neuron. For a network try 'lbfgs'.")
    is_tuned = not settings.stated("solver")
    early_stopping = bool(settings.given("early_stopping", is_tuned)) and not one_pass
    embedded = settings.embedding == "piecewise" or (
        settings.embedding == "auto"
        and is_tuned
        and settings.fit_intercept
        and isinstance(settings.init, str)
    )
    recipes = EFFORTS[settings.effort].recipes if is_tuned else (_PLAIN,)
    if settings.stated("hidden_layer_sizes") or not early_stopping:
        recipes = tuple(recipe for recipe in recipes if recipe is not LINEAR)
    if settings.stated("hidden_layer_sizes"):
        recipes = tuple(replace(recipe, hidden=settings.hidden_sizes) for recipe in recipes)
    if settings.stated("activation"):
        recipes = tuple(replace(recipe, activation=settings.activation) for recipe in recipes)
    return Method(
        settings,
        TUNED if is_tuned else settings.solver,
        _output_activation(settings, settings.output_activation),
        replace(style, embedded=embedded),
        recipes,
        early_stopping,
        one_pass,
    )


def _output_activation(settings: Settings, stated: str) -> str:
    if settings.loss_name != "poisson":
        return "linear" if stated == "auto" else stated
    if stated not in ("auto", "linear", "exp"):
        raise NeurofitError(
            f"The Poisson loss predicts through 'exp', so the output cannot also be {stated!r}."
        )
    return "exp"
