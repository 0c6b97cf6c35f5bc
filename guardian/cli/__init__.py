"""The `guardian` command.

A command is the function of its name in its module under `commands`, which may also have `SUBCOMMANDS`.
Only the module that is asked for is imported, so that a replay does not pay for the gate's cryptography.
"""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from guardian import __version__
from guardian.cli import help
from guardian.cli.exits import run_to_exit
from guardian.cli.memory import tune_collector
from guardian.cli.shared_options import OFFLINE, with_aws_options

_PANELS = {
    "Look": ("demo", "replay", "scan", "uses"),
    "Prevent": ("check", "run", "policy", "holds", "release"),
    "Audit": ("findings", "show", "why", "timeline", "report", "export"),
    "Act": ("resolve", "restore", "silence"),
    "Operate": ("doctor", "drill", "sweep", "alert-test", "redrive", "stackset"),
}
_PANEL_OF = {name: panel for panel, names in _PANELS.items() for name in names}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"guardian {__version__}")
        raise typer.Exit


def _root(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings. By default the nearest guardian.toml.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Catch the deploys that delete what is in use, roll back in silence, or leave things behind."""
    if config:
        os.environ["GUARDIAN_CONFIG"] = str(config.absolute())


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="guardian",
        cls=help.Group,
        callback=_root,
        epilog=help.epilog(""),
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only else _PANEL_OF:
        module = importlib.import_module(f"{__name__}.commands.{name.replace('-', '_')}")
        if hasattr(module, "SUBCOMMANDS"):
            app.add_typer(_group(name, module), name=name, rich_help_panel=_PANEL_OF[name])
        else:
            _add(app, name, getattr(module, name.replace("-", "_")), _PANEL_OF[name])
    return app


def _group(name: str, module: ModuleType) -> typer.Typer:
    own = getattr(module, name)
    group = typer.Typer(
        cls=help.Group,
        callback=own if name in OFFLINE else with_aws_options(own),
        epilog=help.epilog(name),
        invoke_without_command=True,
        no_args_is_help=True,
    )
    for subcommand, function in module.SUBCOMMANDS.items():
        _add(group, f"{name} {subcommand}", function)
    return group


def _add(group: typer.Typer, path: str, function: Callable[..., None], panel: str | None = None) -> None:
    group.command(
        path.split()[-1],
        cls=help.Command,
        epilog=help.epilog(path),
        rich_help_panel=panel,
        # From the wrapped command's name on, every word is that command's own, with or without `--`.
        context_settings={"allow_interspersed_args": path != "run"},
    )(function if path in OFFLINE else with_aws_options(function))


def main(arguments: list[str] | None = None) -> None:
    tune_collector()
    run_to_exit(lambda: build(_asked_for(arguments))(arguments, prog_name="guardian"))


def _asked_for(arguments: list[str] | None) -> str | None:
    words = sys.argv[1:] if arguments is None else arguments
    first = next(iter(words[2:] if words[:1] == ["--config"] else words), None)
    return first if first in _PANEL_OF else None
