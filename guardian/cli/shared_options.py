"""Gives `--profile` and `--region` to every command that calls AWS, and `--table` to each that has `--db`.

Such a command may also take a group of options as one parameter, whose type is a dataclass of them.
"""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import wraps
from itertools import chain
from typing import Annotated, Any

import typer

from guardian.aws.regions import checked_region
from guardian.aws.sessions import Choice, choosing
from guardian.cli.options import SourceOption
from guardian.model.errors import GuardianError

OFFLINE = ("demo", "holds", "holds policy", "policy", "stackset")

kept_table: ContextVar[str | None] = ContextVar("kept_table", default=None)
"""What `--table` named."""


def _option(name: str, metavar: str, description: str) -> inspect.Parameter:
    option = typer.Option(f"--{name}", metavar=metavar, help=description, rich_help_panel="AWS")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option]
    )


_PROFILE = _option("profile", "NAME", "The AWS profile to use.")
_REGION = _option("region", "REGION", "By default `home_region`, or else the profile's.")
_TABLE = _option("table", "NAME", "Open this DynamoDB table, such as one that an uninstall kept.")


def with_aws_options(command: Callable[..., None]) -> Callable[..., None]:
    """A command that declares one of them keeps its own, as `scan` does to take several regions."""
    command = _with_groups_spelled_out(command)
    signature = inspect.signature(command)
    own = signature.parameters
    has_source = any(each.annotation == SourceOption for each in own.values())
    added = {each.name: each for each in (_PROFILE, _REGION, *[_TABLE] * has_source) if each.name not in own}

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in added}
        if given.get("table") and arguments.get("db"):
            raise GuardianError("Give either --db or --table: each names the record to use.")
        region = given.get("region")
        choice = Choice(given.get("profile"), None if region is None else checked_region(region))
        with ExitStack() as stack:
            stack.callback(kept_table.reset, kept_table.set(given.get("table")))
            stack.enter_context(choosing(choice))
            command(**arguments)
            if context := arguments.get("context"):  # In `silence --profile prod list`, the choice lasts.
                context.with_resource(stack.pop_all())

    run.__signature__ = signature.replace(parameters=[*own.values(), *added.values()])  # type: ignore[attr-defined]
    return run


def _with_groups_spelled_out(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    grouped = [it for it in own.values() if is_dataclass(it.annotation)]
    groups = {it.name: inspect.signature(it.annotation) for it in grouped}

    @wraps(command)
    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = own[name].annotation(**{it: arguments.pop(it) for it in group.parameters})
        command(**arguments)

    options = (groups[name].parameters.values() if name in groups else [it] for name, it in own.items())
    run.__signature__ = inspect.Signature(list(chain(*options)))  # type: ignore[attr-defined]
    return run
