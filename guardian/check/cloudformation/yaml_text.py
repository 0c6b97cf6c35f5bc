"""YAML as CloudFormation reads it. PyYAML's loader would take the account 012345670123 for an octal."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml

from guardian.check.cloudformation.limits import Budget

PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PLAIN: dict[str, bool | None] = dict.fromkeys(("", "~", "null", "Null", "NULL")) | {
    spelling: value for word, value in _WORDS.items() for spelling in (word, word.title(), word.upper())
}
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")
_FRACTION = re.compile(r"(0|[1-9][0-9]{0,5})\.([0-9]|[0-9]{1,3}[1-9])")
"""One that prints as it was written: `swagger: 2.0`, but not the version `1.30`."""


class Misplaced(yaml.MarkedYAMLError):
    """Its `problem` is ours, and quotes nothing from the text."""

    def __init__(self, problem: str, event: Any) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark)


def load(text: str, budget: Budget) -> Any:
    """An alias shares its anchor's value, so the work follows the text and not what that expands to."""
    events: Iterator[Any] = (
        each
        for each in yaml.parse(text, PARSER)
        if isinstance(each, yaml.NodeEvent | yaml.CollectionEndEvent)
    )
    anchors: dict[str, Any] = {}

    def key(event: Any, depth: int) -> str:
        name = value(event, depth)
        if isinstance(name, dict | list):
            raise Misplaced("a key that is not text", event)
        return str(event.value if isinstance(event, yaml.ScalarEvent) else name)

    def value(event: Any, depth: int) -> Any:
        budget.spend(1)
        budget.check_depth(depth)
        found: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Misplaced("an alias with no whole anchor before it", event)
            return anchors[event.anchor]
        if isinstance(event, yaml.MappingStartEvent):
            found = {
                key(each, depth + 1): value(next(events), depth + 1) for each in takewhile(_is_inside, events)
            }
            found = _merged(found, budget)
        elif isinstance(event, yaml.SequenceStartEvent):
            found = [value(each, depth + 1) for each in takewhile(_is_inside, events)]
        else:
            found = _scalar(event)
        if event.tag == "!GetAtt" and isinstance(found, str):
            found = found.split(".", 1)  # SAM hashes this form into the logical id of a function's version.
        if (tag := event.tag or "").startswith("!") and (function := tag[1:]):
            found = {function if function in ("Ref", "Condition") else f"Fn::{function}": found}
        if event.anchor:
            anchors[event.anchor] = found
        return found

    first = next(events, None)
    document = first and value(first, 0)
    if second := next(events, None):
        raise Misplaced("a second document", second)
    return document


def _is_inside(event: Any) -> bool:
    return not isinstance(event, yaml.CollectionEndEvent)


def _scalar(event: Any) -> Any:
    if event.tag or event.style:
        return event.value
    if _FRACTION.fullmatch(event.value):
        return float(event.value)
    return int(event.value) if _WHOLE_NUMBER.fullmatch(event.value) else _PLAIN.get(event.value, event.value)


def _merged(table: dict[str, Any], budget: Budget) -> dict[str, Any]:
    """`<<: *defaults`, or a list of such, in which the first wins."""
    given = table.get("<<")
    bases: list[Any] = given if isinstance(given, list) else [given]
    budget.spend(len(bases) - 1)
    if "<<" not in table or not all(isinstance(each, dict) for each in bases):
        return table
    budget.spend(sum(map(len, bases)))
    return {name: item for each in (*reversed(bases), table) for name, item in each.items() if name != "<<"}
