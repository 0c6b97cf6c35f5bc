"""Writes text and JSON. Text from events and plans must not be able to steer the terminal."""

import io
import os
import sys
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import TextIO

import msgspec

_STEERING = (*range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
"""Controls that JSON may leave bare, and the marks that reverse the direction of text."""
_CONTROL_CHARACTERS = dict.fromkeys([*range(0x0A), *range(0x0B, 0x20), *_STEERING], "\ufffd")
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _STEERING}


class Style(Enum):
    """Each value is the terminal's code for it."""

    BOLD = "1"
    DIM = "2"
    RED = "1;31"
    GREEN = "32"
    YELLOW = "33"
    CYAN = "36"


def printable(text: str) -> str:
    return text.translate(_CONTROL_CHARACTERS)


def one_line(text: str) -> str:
    return printable(text.replace("\n", " "))


def say(text: str = "", style: Style | None = None, *, end: str = "\n", out: TextIO | None = None) -> None:
    """Nothing is wrapped, so that commands and ARNs can be copied."""
    out, text = out or sys.stdout, printable(text)
    if style and _has_colour(out):  # Line by line, since a CI log or a pager may show one line alone.
        text = "\n".join(line and f"\x1b[{style.value}m{line}\x1b[0m" for line in text.split("\n"))
    print(text, end=end, file=out, flush=True)


def _has_colour(out: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(os.environ.get("FORCE_COLOR")) or out.isatty()


def say_fields(fields: Mapping[str, str | None], width: int, out: TextIO | None = None) -> None:
    """Each label that has a text, and the text's lines beside it."""
    for label, text in fields.items():
        for position, line in enumerate(text.split("\n") if text else ()):
            say(f"  {'' if position else label:<{width}}", Style.DIM, end="", out=out)
            say(f"  {line}", out=out)


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        print(f"guardian: {printable(problem)}", file=sys.stderr)


def json_text(value: object, indent: str = "") -> str:
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    return text.translate(_JSON_ESCAPES).replace("\n", f"\n{indent}")


def in_utf8(out: TextIO) -> TextIO:
    """JSON and Markdown are UTF-8, whatever the locale."""
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(encoding="utf-8", errors="replace")
    return out


def print_json(value: object) -> None:
    print(json_text(value), file=in_utf8(sys.stdout), flush=True)
