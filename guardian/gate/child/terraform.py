"""What a Terraform or OpenTofu command line applies: a saved plan, or options that a plan can repeat."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from guardian.check.terraform.saved import run_tool
from guardian.model.errors import GuardianError
from guardian.model.times import HOUR

LONGEST_PLAN = HOUR

_PROGRAM = re.compile(r"(terraform|tofu|opentofu)([-_]?v?[\d.]+|-bin)?")
_PLANNING_VALUES = {"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "state"}
_OTHER_VALUES = {"backup", "deprecation", "json-into", "lock-timeout", "parallelism", "state-out"}
_PLANNING_SWITCHES = {"destroy", "refresh", "refresh-only"}
_NOT_FOR_A_PLAN = ("TF_CLI_ARGS", "TF_LOG")
"""The first is among the options already. The second would write to the apply's log."""


@dataclass(frozen=True, kw_only=True)
class Apply:
    program: str
    directory: Path
    """Where `-chdir` leads. The other paths on the command line start there."""
    saved_plan: Path | None
    options: tuple[str, ...]
    """Those of the command line that decide what is planned."""
    private_options: tuple[str, ...]
    """The same from TF_CLI_ARGS. They may hold secrets, and every user can read a command line."""

    def write_plan(self, path: Path, environ: Mapping[str, str]) -> None:
        """Plan the same change, with no lock and no prompt. Raises GuardianError."""
        for name, _, file in (option.partition("=") for option in (*self.private_options, *self.options)):
            # `-var-file=<(...)` can be read only once. A second read would plan with the defaults.
            if name.endswith("-file") and (file.startswith("/dev/") or not (self.directory / file).is_file()):
                raise GuardianError(f"its {name} cannot be read a second time")
        fixed = ("-lock=false", "-input=false", f"-out={path}")
        command = (self.program, f"-chdir={self.directory}", "plan", *self.options, *fixed)
        variables = {name: value for name, value in environ.items() if not name.startswith(_NOT_FOR_A_PLAN)}
        variables["TF_CLI_ARGS_plan"] = shlex.join(self.private_options)
        plan = f"`{Path(self.program).name} plan`"
        try:
            # Its output is not shown, since it may quote any value.
            status = run_tool(command, None, variables, LONGEST_PLAN).returncode
        except subprocess.TimeoutExpired:
            raise GuardianError(f"{plan} did not end in {LONGEST_PLAN:g} s") from None
        except OSError as error:
            raise GuardianError(f"{plan} cannot be run: {error.strerror}") from None
        if status:
            raise GuardianError(f"{plan} ended with status {status}")


def apply_in(command: Sequence[str], environ: Mapping[str, str]) -> Apply | None:
    """None unless the command is the tool's own `apply` or `destroy`."""
    if not (command and _PROGRAM.fullmatch(Path(command[0]).name)):
        return None
    words, directory = list(command[1:]), Path()
    while words and words[0].startswith("-"):
        if (option := words.pop(0)).startswith("-chdir="):
            directory = Path(option.removeprefix("-chdir="))
    if not words or words[0] not in ("apply", "destroy"):
        return None
    try:
        added = shlex.split(f"{environ.get(f'TF_CLI_ARGS_{words[0]}', '')} {environ.get('TF_CLI_ARGS', '')}")
    except ValueError:  # The tool will reject them too.
        return None
    private, typed = list(_arguments(iter(added))), list(_arguments(iter(words[1:])))
    operands = [text for name, text in (*private, *typed) if name is None]
    return Apply(
        program=str(Path(command[0]).absolute()) if "/" in command[0] else command[0],
        directory=directory,
        saved_plan=directory / operands[-1] if operands else None,
        options=("-destroy",) * (words[0] == "destroy") + _planning(typed),
        private_options=_planning(private),
    )


def _planning(arguments: Sequence[tuple[str | None, str]]) -> tuple[str, ...]:
    return tuple(text for name, text in arguments if name in _PLANNING_VALUES | _PLANNING_SWITCHES)


def _arguments(words: Iterator[str]) -> Iterator[tuple[str | None, str]]:
    """Each option by its name, spelled `-name=value`, and each operand with None, as Go reads flags."""
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            yield None, word
        elif not equals and name in _PLANNING_VALUES | _OTHER_VALUES:
            yield name, f"-{name}={next(words, '')}"
        else:
            yield name, f"-{name}{equals}{value}"
