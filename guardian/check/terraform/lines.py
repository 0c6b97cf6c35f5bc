"""The file and line of a plan's blocks. A plan names neither, nor the folder that it was made in."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import groupby, islice
from pathlib import Path

from guardian.check import files
from guardian.check.change import Location
from guardian.check.terraform.document import Module
from guardian.model.errors import GuardianError

_MOST_FOLDERS = 20_000
"""Outside a repository, the search may start from a home folder."""
_UNIT = "terragrunt.hcl"


class Repository:
    """The code around the current folder. Nothing is read until a finding asks."""

    def __init__(self) -> None:
        self.blocks = cache(_blocks)

    @cached_property
    def folders(self) -> set[Path]:
        found = islice(files.folders(files.repository_of(Path.cwd())), _MOST_FOLDERS)
        return {it for it, names in found if any(name.endswith((".tf", ".tofu", _UNIT)) for name in names)}


class Lines:
    def __init__(self, plan: Path, code: Module, repository: Repository) -> None:
        self._plan, self._code, self._repository = plan.absolute(), code, repository
        # A block can have thousands of instances.
        self.of, self.foreign_call = cache(self._of), cache(self._foreign_call)

    def _of(self, block: str) -> Location:
        """Its own, or that of the last call on the way to it: it may have left, or be someone else's."""
        folder, found = self._root, Location()
        if folder is None:
            return self._unit
        for step, source in self._way_to(block):
            found = self._repository.blocks(folder).get(step, found)
            folder = (folder / source).resolve()
        return found

    def _foreign_call(self, block: str) -> str | None:
        """The outermost call of a module from a registry or from another repository. It reads no file."""
        steps, sources = zip(*self._way_to(block) or [("", "")], strict=True)
        return ".".join(steps) if sources[-1] else None

    def _way_to(self, block: str) -> list[tuple[str, str]]:
        """The calls with their sources, and then the block. It ends at a module that is not at hand."""
        module, way = self._code, []
        for step in re.findall(r"([^.]+\.[^.]+)\.?", block):
            call = module.module_calls.get(step.removeprefix("module."))
            way.append((step, call.source if call else ""))
            if not (call and call.module and call.source.startswith(("./", "../"))):
                break
            module = call.module
        return way

    @cached_property
    def _root(self) -> Path | None:
        """The closest folder that has just the plan's blocks, or else a close one that has some of them."""
        own = {each.address for each in self._code.resources if not each.address.startswith("data.")}
        own |= {f"module.{name}" for name in self._code.module_calls}
        blocks = self._repository.blocks
        same = self._closest(it for it in self._folders if own and blocks(it).keys() == own)
        close = (it for it in self._folders if self._is_close(it) and not own.isdisjoint(blocks(it)))
        return same or self._closest(close)

    @cached_property
    def _unit(self) -> Location:
        """Terragrunt's call of a module that is not in this repository."""
        unit = self._closest(it for it in self._folders if self._is_close(it) and (it / _UNIT).exists())
        return _blocks_in(unit / _UNIT, "terraform").get("terraform", Location()) if unit else Location()

    @cached_property
    def _folders(self) -> list[Path]:
        """The closest first. Terragrunt's cache has a copy of the code, which no pull request shows."""
        beside = {self._plan.parent} - {it for it in self._plan.parents if ".terragrunt-cache" in it.parts}
        return sorted(self._repository.folders | beside, key=self._closeness, reverse=True)

    def _closest(self, folders: Iterable[Path]) -> Path | None:
        """None for a tie, as between envs/dev and envs/prod: a wrong line is worse than none."""
        first, *others = next((list(same) for _, same in groupby(folders, self._closeness)), [None])
        return None if others else first

    def _is_close(self, folder: Path) -> bool:
        return folder in (*self._plan.parents, Path.cwd()) or _words(folder.name) <= _words(self._plan)

    def _closeness(self, folder: Path) -> tuple[bool, int, bool]:
        """plans/prod/app.json is closer to envs/prod/app than to envs/dev/app."""
        return folder == self._plan.parent, len(_words(folder) & _words(self._plan)), folder == Path.cwd()


def _words(path: Path | str) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(path)))


def _blocks(folder: Path) -> dict[str, Location]:
    """An override file only adds to a block, so another file's comes first."""
    paths = sorted((*folder.glob("*.tf"), *folder.glob("*.tofu")), key=lambda it: "override" not in it.name)
    return {name: at for path in paths for name, at in _blocks_in(path, "resource", "module").items()}


def _blocks_in(path: Path, *kinds: str) -> dict[str, Location]:
    import tree_sitter_hcl  # A check that finds nothing need not load them.
    from tree_sitter import Language, Parser

    found = {}
    with suppress(GuardianError):  # Code that cannot be read costs a finding only its line.
        tree = Parser(Language(tree_sitter_hcl.language())).parse(files.read_bytes(path))
        for block in (it for body in tree.root_node.children for it in body.children if it.type == "block"):
            heading = (it.text or b"" for it in block.children if it.type in ("identifier", "string_lit"))
            words = [files.as_text(each).strip('"') for each in heading]
            if words[0] in kinds:
                found[".".join(words).removeprefix("resource.")] = Location(path, block.start_point.row + 1)
    return found
