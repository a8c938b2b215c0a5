"""Which solver the settings call for, and which of them that solver has no use for."""

from neurofit.engine.nn.losses import OBJECTIVES
from neurofit.engine.nn.names import DEFAULT_LOSS
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.fronts import option_name
from neurofit.options import declared_options, is_default
from neurofit.settings import NetworkSettings, Settings
from neurofit.wording import listing

TUNED = "tuned adam"  # the default network's solver: Adam with a schedule, decay and averaging

_BATCHES = ("batch_size", "n_batches")
_LENGTH = ("max_iter", "early_stopping", "validation_fraction", "n_iter_no_change")
_OF_DESCENT = (*_LENGTH, "init", "time_limit")
_UNUSED_BY_SOLVER = {
    "sgd": _BATCHES,
    "bgd": _BATCHES,
    "lbfgs": (*_BATCHES, "learning_rate"),
    "exact": (*_BATCHES, "learning_rate", *_OF_DESCENT),
}


def choose_solver(settings: Settings, one_pass: bool = False) -> str:
    """`one_pass` is for `partial_fit`."""
    if isinstance(settings, NetworkSettings):
        if settings.solver == "exact":
            raise NeurofitError(
                "The solver 'exact' is for a linear neuron. For a network try 'lbfgs'."
            )
        return settings.given("solver", TUNED)
    is_least_squares = (
        settings.activation in ("auto", "linear") and settings.loss_name == DEFAULT_LOSS
    )
    link = settings.objective().link
    is_glm = link is not None and settings.activation in ("auto", "linear", link) and not one_pass
    if settings.solver == "exact" and not (is_least_squares or is_glm):
        raise NeurofitError(
            "The solver 'exact' needs the linear activation and the squared loss, or outside "
            "partial_fit the Poisson, gamma, Tweedie or log loss. Use 'lbfgs'."
        )
    if settings.stated("solver"):
        return settings.solver
    if settings.stated("batch_size") or settings.stated("n_batches"):
        return "mbgd"
    if settings.stated("learning_rate"):
        return "bgd"
    if is_least_squares and (one_pass or not settings.given("early_stopping", False)):
        return "exact"
    if is_glm and not any(settings.given(name, False) is not False for name in _OF_DESCENT):
        return "exact"
    return "mbgd" if one_pass else "lbfgs"


def unused_settings(
    settings: Settings, one_pass: bool = False, has_validation: bool = False
) -> dict[str, str]:
    """The stated settings that a fit would ignore, each with the cause, in words."""
    solver = choose_solver(settings, one_pass)
    reasons = dict.fromkeys(_UNUSED_BY_SOLVER.get(solver, ()), f"The solver '{solver}'")
    if solver == "sgd" and settings.batch_size == 1:
        del reasons["batch_size"]
    if solver != TUNED:
        reasons["effort"] = "A stated solver"
    if one_pass:
        reasons |= dict.fromkeys(_LENGTH, "partial_fit, which trains for one epoch,")
    elif has_validation:
        reasons.setdefault("validation_fraction", "A fit with validation rows of its own")
    elif not settings.given("early_stopping", solver == TUNED):
        reasons.setdefault("validation_fraction", "A fit with no early stopping")
    if not settings.given("early_stopping", False):  # every fit honours False
        reasons.pop("early_stopping", None)
    if isinstance(settings, NetworkSettings) and not settings.hidden_sizes:
        reasons["activation"] = "A network with no hidden layer"
    for objective in OBJECTIVES.values():
        for name in declared_options(objective).keys() - vars(settings.objective()).keys():
            reasons[name] = f"The loss '{settings.loss_name}'"
    if settings.seeks_terms and (solver != "exact" or one_pass):
        reasons["terms"] = "With 'auto', any fit but the exact neuron's"
    declared = declared_options(type(settings))
    return {
        name: reason
        for name, reason in reasons.items()
        if name in declared
        and (settings.stated(name) or name == "terms")
        and not is_default(declared[name], getattr(settings, name))
    }


def ignored_setting_findings(unused: dict[str, str]) -> list[Finding]:
    return [
        Finding(
            "ignored_setting",
            f"{reason} has no use for "
            f"{listing(option_name(name) for name in unused if unused[name] == reason)}.",
        )
        for reason in dict.fromkeys(unused.values())
    ]
