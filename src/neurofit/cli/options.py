"""Command options made from the dataclasses that declare the settings."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import Field, fields
from itertools import groupby
from typing import Any

import click

_ALSO_CALLED = {"max_iter": ["--epochs"], "hidden_layer_sizes": ["--hidden"], "target": ["-t"]}

Command = Callable[..., None]


class _Declared(click.Option):
    """An option that a dataclass declares."""

    def __init__(self, flags: list[str], section: str, **traits: Any) -> None:
        super().__init__(flags, **traits)
        self.section = section


class SectionedCommand(click.Command):
    """Shows declared options under their sections, and hands them over together as `options`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [one for one in self.get_params(ctx) if isinstance(one, click.Option)]
        options.sort(key=lambda one: isinstance(one, _Declared))
        for section, own in groupby(options, lambda one: getattr(one, "section", "Options")):
            with formatter.section(section):
                formatter.write_dl([row for one in own if (row := one.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> Any:
        if names := [str(one.name) for one in self.params if isinstance(one, _Declared)]:
            ctx.params["options"] = {name: ctx.params.pop(name) for name in names}
        return super().invoke(ctx)


def with_options(*sections: tuple[str, type]) -> Callable[[Command], Command]:
    """Offer each dataclass's options under its heading."""
    offered: dict[str, tuple[str, Field[Any]]] = {}
    for section, declared in sections:
        for field in fields(declared):
            if "help" in field.metadata:
                offered.setdefault(field.name, (section, field))

    def add(command: Command) -> Command:
        for section, field in reversed(offered.values()):
            command = _option(field, section)(command)
        return command

    return add


def _option(field: Field[Any], section: str) -> Callable[[Command], Command]:
    flag = "--" + field.name.replace("_", "-")
    traits: dict[str, Any] = {"metavar": "…", "multiple": field.default == ()}
    if "bool" in str(field.type):
        flag, traits = f"{flag}/--no-{flag[2:]}", {"default": None}
    return click.option(
        field.name,
        flag,
        *_ALSO_CALLED.get(field.name, []),
        cls=_Declared,
        section=section,
        help=field.metadata["help"],
        **traits,
    )


def given(declared: type, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a dataclass's options that the user gave, as Python values."""
    return {
        one.name: as_value(value)
        if isinstance(value, str) and not one.metadata.get("is_text")
        else value
        for one in fields(declared)
        if (value := options.get(one.name)) not in (None, ())
    }


def as_value(text: str) -> Any:
    for read in (int, float, lambda text: tuple(map(int, text.strip("()[], ").split(",")))):
        with suppress(ValueError):
            return read(text)
    return None if text.lower() == "none" else text.lower()
