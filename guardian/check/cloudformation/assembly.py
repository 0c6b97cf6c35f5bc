"""The stacks in a cdk.out folder."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from guardian.check import files
from guardian.model.errors import GuardianError
from guardian.model.spelling import nearest
from guardian.services import paths


class Deploy(NamedTuple):
    stack: str
    template: Path
    account: str = ""
    region: str = ""
    """Each is empty for a stack that goes wherever the credentials lead."""
    parameters: dict[str, str] = {}
    path: str = ""
    """What the CDK's command line calls it, such as `Prod/Shop`."""
    needs: tuple[str, ...] = ()
    """The paths of the stacks that it depends on."""
    is_forced: bool = False


class _Properties(Struct, frozen=True, rename="camel"):
    template_file: str = ""
    stack_name: str | None = None
    directory_name: str = ""
    parameters: dict[str, str] = {}


class _Artifact(Struct, frozen=True, rename="camel"):
    type: str
    display_name: str = ""
    environment: str = ""
    dependencies: tuple[str, ...] = ()
    properties: _Properties = _Properties()


class _Manifest(Struct, frozen=True):
    artifacts: dict[str, _Artifact] = {}
    missing: list[object] = []


def chosen(folder: Path, only: str | None) -> list[Deploy]:
    deploys = list(_deploys(folder, set()))
    if not (names := [each.stack for each in deploys]):
        raise GuardianError(f"{folder} holds no stack. Check what `cdk synth` printed.")
    if not (named := [each for each in deploys if only in (None, each.stack, each.path)]):
        raise GuardianError(f"{folder} has no stack {only}. Did you mean {nearest(only or '', names)}?")
    return named


def matching(
    deploys: Sequence[Deploy], patterns: Sequence[str], *, is_destroy: bool, is_exclusive: bool
) -> list[Deploy]:
    """As the CDK selects, and in its order. A deploy adds what they need, and a destroy what needs them."""
    named = {
        each.path
        for each in deploys
        for it in patterns
        if fnmatchcase(each.path, it) and ("**" in it or it.count("/") == each.path.count("/"))
    }
    for each in () if is_exclusive else deploys if is_destroy else reversed(deploys):
        if is_destroy and not named.isdisjoint(each.needs):
            named.add(each.path)
        elif not is_destroy and each.path in named:
            named.update(each.needs)
    return [each for each in (reversed(deploys) if is_destroy else deploys) if each.path in named]


def _deploys(folder: Path, seen: set[Path]) -> Iterator[Deploy]:
    """In the order in which they are deployed, those of each Stage included."""
    path = folder / "manifest.json"
    if folder.resolve() in seen:
        raise GuardianError(f"{path} is named by two stages. Run `cdk synth` again.")
    seen.add(folder.resolve())
    if not path.is_file():
        raise GuardianError(
            f"{folder} is a folder with no manifest.json. Name a file, or the cdk.out of `cdk synth`."
        )
    try:
        manifest = msgspec.json.decode(files.as_text(files.read_bytes(path)), type=_Manifest)
        order = list(
            TopologicalSorter({k: v.dependencies for k, v in manifest.artifacts.items()}).static_order()
        )
    except (msgspec.DecodeError, CycleError, RecursionError):
        raise GuardianError(f"{path} is damaged. Run `cdk synth` again.") from None
    if manifest.missing:
        raise GuardianError(f"{folder} holds dummy values for lookups. Run `cdk synth` with credentials.")
    shown = {name: each.display_name or name for name, each in manifest.artifacts.items()}
    for name in filter(manifest.artifacts.__contains__, order):
        artifact = manifest.artifacts[name]
        given = artifact.properties
        if (
            artifact.type == "cdk:cloud-assembly"
            and folder.resolve() in (folder / given.directory_name).resolve().parents
        ):
            yield from _deploys(folder / given.directory_name, seen)
        elif artifact.type == "aws:cloudformation:stack":
            account, _, region = artifact.environment.removeprefix("aws://").partition("/")
            account, region = ("" if each.startswith("unknown-") else each for each in (account, region))
            stack, template = given.stack_name or name, folder / given.template_file
            needs = tuple(shown.get(each, each) for each in artifact.dependencies)
            yield Deploy(stack, template, account, region, given.parameters, shown[name], needs)


def nested_template(folder: Path, url: str) -> Path | None:
    """Before packaging, the URL is a path. The CDK lists each file that it will upload."""
    if "://" not in url:
        return folder / url if len(url) < 255 and (folder / url).is_file() else None
    for listing in folder.glob("*.assets.json"):
        for asset in paths.table(files.as_text(files.read_bytes(listing)), "files").values():
            keys = (paths.text(each, "objectKey") for each in paths.table(asset, "destinations").values())
            if any(url.endswith(f"/{key}") for key in keys):
                return folder / (paths.text(asset, "source.path") or "")
    return None
