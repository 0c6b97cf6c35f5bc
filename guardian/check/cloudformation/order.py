"""The order in which a template's parts can be worked out, so that a long chain needs no deep recursion."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from guardian.check.cloudformation.functions import VARIABLE


def referred_first(parts: Mapping[str, Any]) -> list[str]:
    """The names of some resources or conditions, each after those that its definition refers to."""
    needs = {
        name: [it for it in names_in(part) if it in parts and it != name] for name, part in parts.items()
    }
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:  # The circle may lead through a branch of Fn::If that is not taken.
        return list(parts)


def names_in(definition: Any) -> Iterator[str]:
    waiting = [definition]
    while waiting:
        match value := waiting.pop():
            case {"Ref": str(name)} | {"Condition": str(name)} | {"Fn::GetAtt": str(name) | [str(name), *_]}:
                yield name.partition(".")[0]
            case {"Fn::Sub": str(text) | [str(text), *_]}:
                yield from (name.strip().partition(".")[0] for name in VARIABLE.findall(text))
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
