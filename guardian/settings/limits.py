"""How large guardian.toml may be. Each limit is far above real use."""

import re
from typing import Any

from guardian.model.errors import GuardianError

_MOST_CHARACTERS = 250_000
_DEEPEST = 16
_LONGEST_VALUE = 2_048
NESTING = f"{_DEEPEST} levels of nesting"
LENGTH = f"{_LONGEST_VALUE:,} characters for a key or a value"

# tomllib's work for a dotted key grows with the square of its parts, so this one is sought beforehand.
_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_PART}){{{_DEEPEST * 4}}}")


def exceeded(name: str, limit: str) -> GuardianError:
    return GuardianError(f"{name} is over the limit of {limit}.")


def check_text(text: str, name: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise exceeded(name, f"{_MOST_CHARACTERS:,} characters")
    if _DEEP_KEY.search(text):
        raise exceeded(name, NESTING)


def check_values(value: Any, name: str, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise exceeded(name, NESTING)
    if isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            check_values(each, name, depth + 1)
    elif isinstance(value, str) and len(value) > _LONGEST_VALUE:
        raise exceeded(name, LENGTH)
    elif isinstance(value, int) and value.bit_length() > 64:
        raise exceeded(name, "64 bits for a number")
