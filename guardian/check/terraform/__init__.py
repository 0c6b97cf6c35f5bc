"""Reads a plan of Terraform or OpenTofu."""

import os
from collections.abc import Mapping
from pathlib import Path

from guardian.check import files
from guardian.check.change import Change
from guardian.check.terraform import document, saved, versions
from guardian.check.terraform.resources import change_of


def load(
    path: Path,
    *,
    raw: bytes | None = None,
    program: str | None = None,
    directory: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Change:
    """A saved plan, its JSON, or `-` for standard input. `raw` is its content, if that was read already.

    A saved plan is shown by `program`, run in `directory`. Both are worked out if they are not given.
    """
    raw = files.read_bytes(path, document.LARGEST + 1) if raw is None else raw
    document.refuse_if_too_large(len(raw), files.name_of(path))
    directory = directory or saved.working_directory(path)
    contents = saved.Contents()
    if saved.is_saved_plan(raw):
        contents = saved.contents(raw)
        raw = saved.show(path, program or saved.program_for(contents, environ), directory, environ)
        document.refuse_if_too_large(len(raw), files.name_of(path))
    plan = document.parse(files.as_text(raw), files.name_of(path))
    version = versions.locked(contents.lock) or versions.required(plan) or versions.installed(directory)
    return change_of(plan, version, contents.created_first)
