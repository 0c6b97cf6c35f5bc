"""Paths into an event, a reply, a Terraform resource or a CloudFormation resource.

One path serves all four, since keys compare without case or underscores: `DeadLetterConfig.TargetArn` also
finds `deadLetterConfig.targetArn` and `dead_letter_config[0].target_arn`. `|` separates alternatives, for
the shapes that use other words. Lists on the way are entered, and so is JSON that is written as text.
A path that ends in `[]` gives the items of a list.
"""

import json
from functools import lru_cache
from typing import Any

from guardian.services import fields

_DEEPEST_LIST = 3


def every(value: object, path: str) -> list[Any]:
    """All that the path finds, in the order of its alternatives. An empty path finds the value itself."""
    found: list[Any] = []
    for steps, is_list in _possible(path, tuple(value) if isinstance(value, dict) else None):
        here = [value]
        for step in steps:
            here = _under(here, step)
        found += [item for each in here for item in fields.items(_loaded(each))] if is_list else here
    return found


def first(value: object, path: str) -> Any:
    found = every(value, path)
    return found[0] if found else None


def texts(value: object, path: str) -> list[str]:
    found = every(value, path)
    return found and [each for each in found if isinstance(each, str) and each not in ("", fields.HIDDEN)]


def text(value: object, path: str) -> str | None:
    found = texts(value, path)
    return found[0] if found else None


def mentions(value: object, path: str) -> bool:
    """Is it there, or sent empty? That is how an update takes a setting away: `DeadLetterConfig: {}`."""
    for steps, _ in _possible(path, tuple(value) if isinstance(value, dict) else None):
        here, is_emptied = [value], False
        for step in steps:
            here = _under(here, step)
            is_emptied |= any(each in ({}, []) for each in here)
        if here or is_emptied:
            return True
    return False


@lru_cache(maxsize=4096)
def _possible(path: str, keys: tuple[object, ...] | None) -> list[tuple[list[str], bool]]:
    """The steps of each alternative that can begin at these keys, and whether it ends in a list.

    A replay meets the same few sets of keys again and again, and most paths lead nowhere in them.
    """
    alternatives = (
        ([_plain(step) for step in each.removesuffix("[]").split(".") if step], each.endswith("[]"))
        for each in path.split("|")
    )
    return [
        (steps, is_list)
        for steps, is_list in alternatives
        if keys is None or not steps or _leading_to(steps[0], keys)
    ]


@lru_cache(maxsize=4096)
def _leading_to(step: str, keys: tuple[object, ...]) -> list[tuple[object, bool]]:
    """The keys that match, or wrap a list."""
    found = ((key, _plain(str(key)) == step) for key in keys)
    return [(key, is_match) for key, is_match in found if is_match or key in fields.LIST_WRAPPERS]


def _plain(key: str) -> str:
    return key.replace("_", "").lower()


def _under(values: list[Any], step: str, depth: int = 0) -> list[Any]:
    found = []
    for given in values:
        value = given if isinstance(given, dict) else _loaded(given)
        if isinstance(value, dict):
            for key, is_match in _leading_to(step, tuple(value)):
                if is_match and value[key] is not None:
                    found.append(value[key])
                elif not is_match and depth < _DEEPEST_LIST:
                    found += _under([value[key]], step, depth + 1)
        elif isinstance(value, list) and depth < _DEEPEST_LIST:
            found += _under(value, step, depth + 1)
    return found


def _loaded(value: object) -> object:
    """Terraform holds an ECS task's `container_definitions` as text."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
