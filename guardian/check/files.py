"""The files and folders that a user hands to the check."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import webencodings

from guardian.model.errors import GuardianError

STANDARD_INPUT = "-"


def name_of(path: Path) -> str:
    return "Standard input" if str(path) == STANDARD_INPUT else str(path)


def read_bytes(path: Path, at_most: int = -1) -> bytes:
    try:
        if str(path) == STANDARD_INPUT:
            return sys.stdin.buffer.read(at_most)
        with path.open("rb") as file:
            return file.read(at_most)
    except OSError as error:
        raise GuardianError(f"{name_of(path)} cannot be read: {error.strerror}.") from None


def as_text(raw: bytes) -> str:
    """PowerShell's `>` writes UTF-16. A byte of another code page can be in a description, but in no ARN."""
    return str(webencodings.decode(raw, "utf-8", errors="replace")[0])


def may_be_of(tool: re.Pattern[str], path: Path, at_most: int = -1) -> bool:
    """Only whole JSON with none of the tool's keys is not its own. A failed run leaves a cut file."""
    text = as_text(read_bytes(path, at_most))
    with suppress(msgspec.DecodeError, RecursionError):
        return bool(tool.search(text)) or not msgspec.json.decode(text, type=msgspec.Raw)
    return True


def folders(top: Path, *, misses_none: bool = False) -> Iterator[tuple[Path, list[str]]]:
    """Each with the names of its files. Hidden ones hold copies, as .terraform and .terragrunt-cache do.

    With `misses_none`, links are followed, and a folder that cannot be listed is an error.
    """
    seen = set()
    for folder, inside, names in os.walk(
        top, onerror=_refuse if misses_none else None, followlinks=misses_none
    ):
        if (real := Path(folder).resolve()) in seen:  # A link can lead back.
            inside.clear()
            continue
        seen.add(real)
        inside[:] = sorted(each for each in inside if each[0] != "." and each != "node_modules")
        yield Path(folder), sorted(names)


def _refuse(error: OSError) -> None:
    raise GuardianError(f"{error.filename} cannot be listed: {error.strerror}.")


def repository_of(path: Path) -> Path:
    return next((each for each in (path, *path.parents) if (each / ".git").exists()), Path.cwd())


def shown(path: Path) -> str:
    """From the root of its repository, as a pull request names it."""
    root = repository_of(path := path.resolve())
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
