"""Command options made from the dataclasses that declare the settings."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import Annotated, Any

import typer

_ALSO_CALLED = {"max_iter": ["--epochs"], "hidden_layer_sizes": ["--hidden"], "target": ["-t"]}
_ALWAYS_TEXT = ("Hints", "Roles")


def with_options(*panels: tuple[str, type]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Offer each dataclass's options under its panel. They arrive in the command's `**options`."""

    def add(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in own if parameter.kind != parameter.VAR_KEYWORD]
        for panel, declared in panels:
            for field in fields(declared):
                if "help" in field.metadata and all(
                    field.name != other.name for other in parameters
                ):
                    parameters.append(_parameter(field, panel))
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add


def _parameter(field: Any, panel: str) -> inspect.Parameter:
    name, flag = field.name, "--" + field.name.replace("_", "-")
    kind: Any = list[str] if field.default == () else str
    if "bool" in str(field.type):
        kind, flag = bool, f"{flag}/--no-{flag[2:]}"
    described = typer.Option(
        flag,
        *_ALSO_CALLED.get(name, []),
        help=field.metadata["help"],
        rich_help_panel=panel,
        show_default=False,
        metavar=None if kind is bool else "…",
    )
    annotation = Annotated[kind | None, described]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def given(declared: type, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a dataclass's options that the user gave, as Python values."""
    texts = {f.name: options[f.name] for f in fields(declared) if options.get(f.name) is not None}
    if declared.__name__ in _ALWAYS_TEXT:
        return texts
    return {name: as_value(text) if isinstance(text, str) else text for name, text in texts.items()}


def as_value(text: str) -> Any:
    for read in (int, float, lambda text: tuple(map(int, text.strip("()[], ").split(",")))):
        with suppress(ValueError):
            return read(text)
    return None if text.lower() == "none" else text.lower()
