"""The options of a study, and checking them before any work is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

from neurofit.data.options import RoleOptions, StreamOptions
from neurofit.errors import NeurofitError, both_directions, require_choice, require_known
from neurofit.fronts import option_name
from neurofit.options import as_names, declared_options, is_default, option, section_of, text_option
from neurofit.reading.options import ReadOptions
from neurofit.settings import NetworkSettings

ALIASES = {"epochs": "max_iter", "hidden": "hidden_layer_sizes", "term": "terms"}


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    model: str = text_option("auto", "neuron, network, or auto for the better one.")
    increasing: Sequence[str] = text_option((), "A column with which predictions may only rise.")
    decreasing: Sequence[str] = text_option((), "A column with which predictions may only fall.")
    test_size: float | None = option(None, "Test on this share of the rows; 0 for no test.")
    test: Any = text_option(None, "A table to test on.")
    validation: Any = text_option(None, "A table to validate on.")
    seed: int = option(0, "Fixes the splits and the training.")
    checkpoint: Any = text_option(
        None, "A file to save the training in as it goes, and to resume from."
    )

    def __post_init__(self) -> None:
        require_choice("model", self.model, ("auto", "neuron", "network"))
        size, seed = self.test_size, self.seed
        if size is not None and not (isinstance(size, Real) and 0 <= size < 1):
            raise NeurofitError(
                f"{option_name('test_size')} is a share from 0 to below 1, like 0.2, not {size!r}."
            )
        if self.test is not None and size is not None:
            raise NeurofitError(
                f"Give {option_name('test')} or {option_name('test_size')}, not both."
            )
        if not (isinstance(seed, Integral) and seed >= 0):
            raise NeurofitError(
                f"{option_name('seed')} must be a whole number from 0, not {seed!r}."
            )


SECTIONS = (RoleOptions, StudyOptions, ReadOptions, StreamOptions, NetworkSettings)


@dataclass(frozen=True)
class StudyRequest:
    roles: RoleOptions
    study: StudyOptions
    reading: ReadOptions
    streaming: StreamOptions
    settings: NetworkSettings  # a neuron uses those that it shares with a network
    stated: dict[str, Any]  # the keywords that differ from their defaults, and any loss

    @property
    def may_choose_loss(self) -> bool:
        of_regression = {
            "loss",
            "activation",
            "output_activation",
            "target_transform",
            "exposure",
            "series",
        }
        is_network = self.study.model == "network" or "hidden_layer_sizes" in self.stated
        return (
            not (of_regression - {"activation"} if is_network else of_regression)
            & self.stated.keys()
        )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        declared = declared_options(*SECTIONS)
        stated = dict[str, Any]()
        for keyword, value in keywords.items():
            name = ALIASES.get(keyword, keyword)
            require_known("option", name, declared)
            if name != keyword and name in keywords:
                raise NeurofitError(f"{keyword} is short for {name}. Give only one of them.")
            if name == "loss" or not is_default(declared[name], value):
                stated[name] = value
        study, settings = section_of(StudyOptions, stated), section_of(NetworkSettings, stated)
        settings.check()
        if "seed" in keywords and "random_state" in keywords:
            raise NeurofitError("seed and random_state are one setting. Give only one of them.")
        if settings.warm_start:
            raise NeurofitError("A study starts afresh. For warm_start, go on with result.model.")
        if study.checkpoint and settings.time_limit:
            raise NeurofitError(
                f"Give {option_name('checkpoint')} or {option_name('time_limit')}, not both: a "
                "timed run cannot be repeated."
            )
        settings = replace(
            settings,
            random_state=stated.get("random_state", study.seed),
            monotonic_cst=_directions(study, settings.monotonic_cst),
        )
        reading, streaming = section_of(ReadOptions, stated), section_of(StreamOptions, stated)
        return cls(section_of(RoleOptions, stated), study, reading, streaming, settings, stated)


def _directions(study: StudyOptions, given: Any) -> dict[Any, int] | None:
    if not (given is None or hasattr(given, "keys")):
        raise NeurofitError("A study needs monotonic_cst by the columns' names, like {'km': -1}.")
    directions = {} if given is None else dict(given)
    for names, direction in ((study.increasing, 1), (study.decreasing, -1)):
        for name in as_names(names):
            if directions.setdefault(name, direction) != direction:
                raise both_directions(name)
    return directions or None
