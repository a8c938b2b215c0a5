"""Tab completion in the user's shell."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from ..errors import NeurofitError, require_choice
from ..files import written_atomically

# Where each shell looks for the script.
_HOMES = {
    "bash": "~/.local/share/bash-completion/completions/neurofit",
    "fish": "~/.config/fish/completions/neurofit.fish",
    "zsh": "~/.zfunc/_neurofit",
}


def with_completion(command: Callable[..., None]) -> Callable[..., None]:
    for flag, act, text in (
        ("--show-completion", _show, "Print the script that does that."),
        ("--install-completion", _install, "Set up tab completion for bash, zsh or fish."),
    ):
        command = click.option(
            flag,
            is_flag=False,
            flag_value=Path(os.environ.get("SHELL", "bash")).name,
            metavar="[SHELL]",
            callback=act,
            expose_value=False,
            help=text,
        )(command)
    return command


def _script(context: click.Context, shell: str) -> str:
    from click.shell_completion import get_completion_class

    require_choice("shell", shell, _HOMES)
    completion = get_completion_class(shell)
    assert completion is not None
    return completion(context.command, {}, "neurofit", "_NEUROFIT_COMPLETE").source()


def _show(context: click.Context, _option: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        print(_script(context, shell))
        context.exit()


def _install(context: click.Context, _option: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        script, path = _script(context, shell), Path(_HOMES[shell]).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NeurofitError(f"Cannot write {path}: {error.strerror}.") from error
        with written_atomically(path) as file:
            file.write(script.encode())
        needs = ", if ~/.zshrc has fpath+=~/.zfunc before compinit" * (shell == "zsh")
        print(f"Wrote {path}. Completion will work in new terminals{needs}.")
        context.exit()
