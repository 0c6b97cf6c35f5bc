"""The form of an address.

Several plans are judged as the modules of one configuration, so that two of them can each have an
`aws_iam_role.app`. That module's name spells the plan's, and is taken off before anything is shown.
"""

import re
from itertools import accumulate

KEY = r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]'
"""Of an instance: `[0]` or `["eu"]`."""
_NAME = rf"[\w-]+(?:{KEY})?"
ADDRESS = rf"(?:module\.{_NAME}\.)*(?:module|aws(?:cc)?_\w+)\.{_NAME}"
"""That of a Terraform resource or module, as it stands in a sentence."""

_OF_PLAN = re.compile(r"module\.guardian-plan-((?:[0-9a-f]{2})+)\.")
_IN_PLAN = re.compile(rf"{_OF_PLAN.pattern}({ADDRESS})?")
_STEP = re.compile(rf"\.?[\w-]+\.[\w-]+|{KEY}|/?[^/]+")


def module_of(plan: str | None) -> str:
    """In hexadecimal, which no quoting for a shell or for JSON changes."""
    return f"module.guardian-plan-{plan.encode(errors='replace').hex()}." if plan else ""


def plan_of(address: str | None) -> str | None:
    found = _OF_PLAN.match(address or "")
    return bytes.fromhex(found[1]).decode() if found else None


def bare(text: str) -> str:
    """With each address as its own plan has it."""
    return _OF_PLAN.sub("", text)


def seen_from(plan: str | None, text: str) -> str:
    """An address of another plan is followed by that plan's name, unless it is on a line of code."""

    def spelled(found: re.Match[str]) -> str:
        other = plan_of(found[0])
        return bare(found[0]) + f" (in {other})" * (other != plan)

    if not _OF_PLAN.search(text):
        return text
    return "\n".join(bare(it) if it[:2] == "  " else _IN_PLAN.sub(spelled, it) for it in text.split("\n"))


def containers(address: str) -> set[str]:
    """The modules and the block, or the stacks and constructs, that it is in. With and without their keys."""
    return {it for each in (address, re.sub(KEY, "", address)) for it in accumulate(_STEP.findall(each))}
