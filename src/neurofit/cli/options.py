"""Command options made from the dataclasses that declare the settings."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import Field, fields
from itertools import groupby
from typing import Any

import click

from neurofit.workflow.options import ALIASES

_ALSO_CALLED = {name: [f"--{alias}"] for alias, name in ALIASES.items()} | {"target": ["-t"]}

type Command = Callable[..., None]


class _Declared(click.Option):
    """An option that a dataclass declares."""

    def __init__(self, flags: list[str], section: str, is_text: bool, **traits: Any) -> None:
        super().__init__(flags, **traits)
        self.section, self.is_text = section, is_text

    def as_python(self, typed: Any) -> Any:
        if self.name == "time":
            return as_time(typed)
        if self.name == "series":
            return typed if len(typed) > 1 else as_time(typed[0])
        return as_value(typed) if isinstance(typed, str) and not self.is_text else typed


class SectionedCommand(click.Command):
    """Shows declared options under their sections, and passes the given ones as `options`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [one for one in self.get_params(ctx) if isinstance(one, click.Option)]
        options.sort(key=lambda one: isinstance(one, _Declared))
        for section, own in groupby(options, lambda one: getattr(one, "section", "Options")):
            with formatter.section(section):
                formatter.write_dl([row for one in own if (row := one.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> Any:
        if declared := [one for one in self.params if isinstance(one, _Declared)]:
            typed = {one: ctx.params.pop(str(one.name)) for one in declared}
            ctx.params["options"] = {
                one.name: one.as_python(value)
                for one, value in typed.items()
                if value not in (None, ())
            }
        return super().invoke(ctx)


def with_options(*sections: tuple[str, type]) -> Callable[[Command], Command]:
    """Offer each dataclass's options under its heading."""
    offered: dict[str, tuple[str, Field[Any]]] = {}
    for section, declared in sections:
        for field in fields(declared):
            if not field.metadata["is_python_only"]:
                offered.setdefault(field.name, (section, field))

    def add(command: Command) -> Command:
        for section, field in reversed(offered.values()):
            command = _option(field, section)(command)
        return command

    return add


def _option(field: Field[Any], section: str) -> Callable[[Command], Command]:
    flag = "--" + field.name.replace("_", "-")
    traits: dict[str, Any] = {
        "metavar": "…",
        "multiple": field.default == () or field.name == "series",
    }
    if "bool" in str(field.type):
        flag, traits = f"{flag}/--no-{flag[2:]}", {"default": None}
    return click.option(
        field.name,
        flag,
        *_ALSO_CALLED.get(field.name, []),
        cls=_Declared,
        section=section,
        is_text=field.metadata["is_text"],
        help=field.metadata["help"],
        **traits,
    )


def as_time(text: str) -> str | None:
    return None if text.lower() == "none" else text


def as_value(text: str) -> Any:
    for read in (int, float, lambda text: tuple(map(int, text.strip("()[], ").split(",")))):
        with suppress(ValueError):
            return read(text)
    return None if text.lower() == "none" else text.lower()
