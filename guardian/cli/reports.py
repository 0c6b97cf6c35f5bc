"""The files that `--report` writes, for `check` and for `run`. The suffix chooses the form."""

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from guardian.check.terraform.folders import may_be_a_plan
from guardian.cli import output
from guardian.model.errors import GuardianError

HELP = "as .md, .json or .sarif. May be repeated."
_Document = Callable[[], object]


def check_paths(paths: Iterable[Path], inputs: Collection[Path]) -> None:
    """Asked before the work starts, so that a deploy does not end without its report."""
    for path in paths:
        if path.suffix.lower() not in (".md", ".json", ".sarif"):
            raise GuardianError(f"--report takes a file whose name ends in .md, .json or .sarif, not {path}.")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise GuardianError(f"--report cannot write {path}. Name a file in a folder that can be written.")
        given, real = set(map(Path.resolve, inputs)), path.resolve()
        if real in given or (path.exists() and not given.isdisjoint(real.parents) and may_be_a_plan(path)):
            raise GuardianError(f"--report would overwrite {path}, which is to be checked. Name another.")


def write(paths: Iterable[Path], *, markdown: Callable[[], str], json: _Document, sarif: _Document) -> bool:
    """False if one was not written, which is also said."""
    is_written = True
    for path in paths:
        name = path.name.lower()
        document = sarif if name.endswith((".sarif", ".sarif.json")) else json
        text = markdown() if name.endswith(".md") else output.json_text(document()) + "\n"
        try:
            path.write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            output.warn([f"The report was not written to {path}: {error.strerror}."])
            is_written = False
    return is_written
