"""Tab completion in the user's shell."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from neurofit.errors import NeurofitError, require_choice
from neurofit.files import as_path, written_atomically

_OWN_SHELL = "$SHELL"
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
            flag_value=_OWN_SHELL,
            metavar="[SHELL]",
            callback=act,
            expose_value=False,
            help=text,
        )(command)
    return command


def _named(shell: str) -> str:
    shell = Path(os.environ.get("SHELL", "bash")).name if shell == _OWN_SHELL else shell
    require_choice("shell", shell, _HOMES)
    return shell


def _script(context: click.Context, shell: str) -> str:
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    return completion(context.command, {}, "neurofit", "_NEUROFIT_COMPLETE").source()


def _show(context: click.Context, _option: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        print(_script(context, _named(shell)))
        context.exit()


def _install(context: click.Context, _option: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        shell = _named(shell)
        script, path = _script(context, shell), as_path(_HOMES[shell])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NeurofitError(f"Cannot write {path}: {error.strerror}.") from error
        with written_atomically(path) as file:
            file.write(script.encode())
        needs = ", if ~/.zshrc has fpath+=~/.zfunc before compinit" if shell == "zsh" else ""
        print(f"Wrote {path}. Completion will work in new terminals{needs}.")
        context.exit()
