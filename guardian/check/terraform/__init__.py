"""Reads the plans of Terraform or OpenTofu, as one change."""

import os
from collections.abc import Mapping
from pathlib import Path

from guardian.check import files
from guardian.check.addresses import module_of
from guardian.check.change import Change
from guardian.check.terraform import document, saved, versions
from guardian.check.terraform.folders import plans_in
from guardian.check.terraform.lines import Lines, Repository
from guardian.check.terraform.resources import Origin, change_of


def load(
    *paths: Path,
    program: str | None = None,
    directory: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Change:
    """Each path is a saved plan, the JSON of one or more, a folder of those, or `-` for standard input.

    A saved plan is shown by `program`, run in `directory`. Both are worked out if they are not given.
    """
    found = [each for path in paths for each in (plans_in(path) if path.is_dir() else [path])]
    origins: dict[str, Origin] = {}
    repository = Repository()
    for path in found:
        plans = _read(path, program, directory or saved.working_directory(path), environ, repository)
        for number, origin in enumerate(plans, start=1):
            # A saved plan and its JSON are one plan, and must not be taken to claim the same names.
            if all(origin.plan != each.plan for each in origins.values()):
                origins[files.name_of(path) + f"#{number}" * (len(plans) > 1)] = origin
    is_alone = len(origins) == 1 and found == [*paths]
    changes = [change_of(origin, module_of(None if is_alone else name)) for name, origin in origins.items()]
    return Change(
        tool=changes[0].tool,
        resources=tuple(each for change in changes for each in change.resources),
        not_checked=tuple(each for change in changes for each in change.not_checked),
    )


def _read(
    path: Path, program: str | None, directory: Path, environ: Mapping[str, str], repository: Repository
) -> list[Origin]:
    raw, contents = files.read_bytes(path, document.LARGEST + 1), saved.Contents()
    document.refuse_if_too_large(len(raw), files.name_of(path))
    if saved.is_saved_plan(raw):
        contents = saved.contents(raw)
        raw = saved.show(path, program or saved.program_for(contents, environ), directory, environ)
        document.refuse_if_too_large(len(raw), files.name_of(path))
    return [
        Origin(
            plan,
            versions.locked(contents.lock) or versions.required(plan) or versions.installed(directory),
            contents.created_first,
            Lines(path, plan.configuration.root_module, repository),
        )
        for plan in document.parse(files.as_text(raw), files.name_of(path))
    ]
