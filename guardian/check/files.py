"""The bytes and the text of what a user hands to the check."""

import sys
from pathlib import Path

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
