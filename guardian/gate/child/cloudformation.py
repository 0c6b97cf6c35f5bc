"""What a command line says of the stacks that it will deploy or destroy."""

import re
from argparse import ArgumentError, ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from guardian.check import files
from guardian.check.cloudformation import assembly
from guardian.check.cloudformation.assembly import Deploy
from guardian.services import paths

_CDK = re.compile(r"(.*/)?(aws-)?cdk(@.*)?")
_CHANGES_STACKS = re.compile(
    r"(^|\s)([^\s=]*/)?((aws-)?cdk(@\S*)? ([^;&|]* )?(deploy|destroy)|sam (deploy|delete)"
    r"|cloudformation (deploy|update-stack|delete-stack|execute-change-set))($|[\s;&])"
)


def changes_stacks(command: Sequence[str]) -> bool:
    """Also inside `npx` or `sh -c`."""
    return bool(_CHANGES_STACKS.search(" ".join(command))) and {"--help", "-h", "help"}.isdisjoint(command)


def selected(command: Sequence[str], is_destroy: bool) -> list[Deploy]:
    """The stacks that a `cdk` command names. Its cdk.out is fresh only once it has begun to call AWS."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for names in (("--app", "-a"), ("--output", "-o"), ("--context", "-c"), ("--profile",)):
        parser.add_argument(*names)
    parser.add_argument("--exclusively", "-e", action="store_true")
    start = next((at for at, word in enumerate(command) if _CDK.fullmatch(word)), len(command))
    try:
        given, words = parser.parse_known_args(command[start:])
    except ArgumentError:
        return []
    if (action := "destroy" if is_destroy else "deploy") not in words:
        return []
    settings = files.as_text(files.read_bytes(Path("cdk.json"))) if Path("cdk.json").is_file() else ""
    app, output = (vars(given)[name] or paths.text(settings, name) for name in ("app", "output"))
    folder = Path(app if app and Path(app[:255]).is_dir() else output or "cdk.out")
    patterns = ["*" if word == "--all" else word for word in words[words.index(action) + 1 :]]
    is_forced = not {"--force", "-f"}.isdisjoint(words)
    deploys = [each._replace(is_forced=is_forced) for each in assembly.chosen(folder, None)]
    return assembly.matching(deploys, patterns, is_destroy=is_destroy, is_exclusive=given.exclusively)
