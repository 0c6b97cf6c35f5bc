"""Finds the plans in a folder, such as Terragrunt's `--json-out-dir`."""

import re
from pathlib import Path

from guardian.check import files
from guardian.check.terraform.document import LARGEST
from guardian.model.errors import GuardianError

_OF_TERRAFORM = re.compile(r'"(format_version|resource_changes|@level)"')
_SHOWN = re.compile(r'[\s[]*\{\s*"format_version"')
"""How the output of `terraform show -json` begins, whatever its file is called."""


def plans_in(folder: Path) -> list[Path]:
    listed = files.folders(folder, misses_none=True)
    below = [each / name for each, names in listed for name in names if name[0] != "."]
    shown = set(filter(may_be_a_plan, below))
    # Terragrunt writes tfplan.json beside tfplan.tfplan, which only its own cache could show.
    saved = (it for it in below if shown.isdisjoint((it.with_suffix(".json"), Path(f"{it}.json"))))
    if found := [*filter(_is_saved, saved), *sorted(shown)]:
        return found
    if any(each.name == "terragrunt.hcl" for each in below):
        advice = "Run `terragrunt run --all --json-out-dir plans -- plan` there, and pass the folder plans."
    elif any(each.suffix in (".tf", ".tofu") for each in below):
        advice = "Run `terraform plan -out=tfplan` on its code, and pass tfplan."
    else:
        advice = "Name a plan, a folder of plans, or the cdk.out of `cdk synth`."
    raise GuardianError(f"{folder} holds no plan, and is no cdk.out. {advice}")


def may_be_a_plan(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return bool(_SHOWN.match(files.as_text(_head(path))))
    return files.may_be_of(_OF_TERRAFORM, path, LARGEST + 1)


def _is_saved(path: Path) -> bool:
    """A function's code is a zip archive too, but its first entry is not named tfplan."""
    head = _head(path)
    return path.name.endswith("tfplan") or (head[:2], head[30:36]) == (b"PK", b"tfplan")


def _head(path: Path) -> bytes:
    return files.read_bytes(path, 100) if path.is_file() else b""
