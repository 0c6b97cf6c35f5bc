"""Takes values out of an event, a reply, a Terraform resource or a CloudFormation resource.

One path serves all four, since keys compare without case or underscores: `DeadLetterConfig.TargetArn` also
finds `deadLetterConfig.targetArn` and `dead_letter_config[0].target_arn`. `|` separates alternatives, for
the shapes that use other words. Lists on the way are entered, and so is JSON that is written as text.
A path that ends in `[]` gives the items of a list, `**` stands for any depth, and an empty path finds the
value itself. Any field may be missing, hidden or of another type, and is then not found.
"""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

from guardian.model.arns import LONGEST_ARN, is_arn

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
_NAME = re.compile(r"[\w+=,.@$-]{1,256}", re.ASCII)
_COUNT = re.compile(r"[0-9]{1,18}")
_LIST_WRAPPERS = ("items", "item", "member")
_ANY_DEPTH = "**"
_DEEPEST_LIST = 3


def every(value: object, path: str) -> list[Any]:
    """All that the path finds, in the order of its alternatives."""
    found: list[Any] = []
    keyed = value if isinstance(value, dict) else None
    for key, steps, is_list in _routes(path, None if keyed is None else tuple(keyed)):
        here = [value] if keyed is None or key is None else [] if keyed[key] is None else [keyed[key]]
        for step in steps:
            here = _under(here, step)
        found += [item for each in here for item in _items(_loaded(each))] if is_list else here
    return found


def first(value: object, path: str) -> Any:
    found = every(value, path)
    return found[0] if found else None


def texts(value: object, path: str) -> list[str]:
    found = every(value, path)
    return found and [each for each in found if isinstance(each, str) and each and each != HIDDEN]


def text(value: object, path: str = "") -> str | None:
    # Most of a replay's calls ask for one key, spelt as the event spells it.
    exact = value.get(path) if isinstance(value, dict) else None if path else value
    for each in (exact,) if isinstance(exact, str) else every(value, path):
        if isinstance(each, str) and each and each != HIDDEN:
            return each
    return None


def name(value: object, path: str = "") -> str | None:
    """Text that can be one segment of an ARN."""
    found = text(value, path)
    return found if found and _NAME.fullmatch(found) else None


def arn(value: object, path: str = "") -> str | None:
    found = text(value, path)
    return found if found and is_arn(found) and len(found) <= LONGEST_ARN else None


def number(value: object, path: str = "") -> int | None:
    """A count, which CloudTrail writes as a number or as text."""
    found = first(value, path)
    return int(found) if isinstance(found, int | str) and _COUNT.fullmatch(str(found)) else None


def table(value: object, path: str) -> dict[str, Any]:
    found = first(value, path)
    return found if isinstance(found, dict) else {}


def tables(value: object, path: str) -> list[dict[str, Any]]:
    return [item for item in every(value, f"{path}[]") if isinstance(item, dict)]


def tags(value: object, path: str) -> dict[str, str]:
    """Tags in either of AWS's forms: a map, or a list of keys and values."""
    found = first(value, path)
    is_map = isinstance(found, dict) and not any(
        isinstance(found.get(it), dict | list) for it in _LIST_WRAPPERS
    )
    pairs = found.items() if is_map else ((text(it, "key"), first(it, "value") or "") for it in _items(found))
    return {key: tag for key, tag in pairs if isinstance(key, str) and isinstance(tag, str)}


def mentions(value: object, path: str) -> bool:
    """Is it there, or sent empty? That is how an update takes a setting away: `DeadLetterConfig: {}`."""
    return bool(every(value, path)) or any(each in ({}, []) for each in every(value, _way_to(path)))


def is_hidden(value: object, path: str) -> bool:
    """Has CloudTrail hidden it, or a structure or list that holds it?"""
    return HIDDEN in every(value, _way_to(path))


def fingerprint(value: object) -> str:
    """Short on purpose: it tells two definitions apart, but is too weak to confirm a guess at a secret."""
    canonical = json.dumps(value, sort_keys=True, default=str)
    return hashlib.blake2b(canonical.encode(), digest_size=4).hexdigest()


@lru_cache(maxsize=4096)
def _way_to(path: str) -> str:
    """A path that finds what this one does, and all that it passes on the way."""
    ways = (each.removesuffix("[]").partition(f".{_ANY_DEPTH}")[0].split(".") for each in path.split("|"))
    passed = (".".join(steps[:count]) for steps in ways for count in range(1, len(steps) + 1))
    return "|".join(dict.fromkeys((*passed, *path.split("|"))))


@lru_cache(maxsize=4096)
def _routes(path: str, keys: tuple[object, ...] | None) -> list[tuple[object, list[str], bool]]:
    """For each alternative: the key to start at, the steps from there, and whether it ends in a list.

    A replay meets the same few sets of keys again and again, and most paths lead nowhere in them.
    """
    routes: list[tuple[object, list[str], bool]] = []
    for each in path.split("|"):
        steps = [_plain(step) for step in each.removesuffix("[]").split(".") if step]
        if keys is None or not steps or steps[0] == _ANY_DEPTH:
            routes.append((None, steps, each.endswith("[]")))
        else:
            starts = _leading_to(steps[0], keys)
            routes += [
                (key, steps[1:] if is_match else steps, each.endswith("[]")) for key, is_match in starts
            ]
    return routes


@lru_cache(maxsize=4096)
def _leading_to(step: str, keys: tuple[object, ...]) -> list[tuple[object, bool]]:
    """The keys that match, or wrap a list."""
    found = ((key, _plain(str(key)) == step) for key in keys)
    return [(key, is_match) for key, is_match in found if is_match or key in _LIST_WRAPPERS]


def _plain(key: str) -> str:
    return key.replace("_", "").lower()


def _under(values: list[Any], step: str, depth: int = 0) -> list[Any]:
    if step == _ANY_DEPTH:
        return _structures_in(values)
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


def _structures_in(values: list[Any]) -> list[Any]:
    """Each once, since a template's aliases can repeat one a billion times."""
    found, seen = [_loaded(each) for each in values], set()
    for each in found:
        if isinstance(each, dict | list) and id(each) not in seen:
            seen.add(id(each))
            found += each.values() if isinstance(each, dict) else each
    return list({id(each): each for each in found if isinstance(each, dict)}.values())


def _items(found: object) -> list[Any]:
    """A list, which may be wrapped as XML would have it, or be written as its only item."""
    if isinstance(found, dict):
        found = next((found[wrapper] for wrapper in _LIST_WRAPPERS if wrapper in found), found)
    return found if isinstance(found, list) else [found] if found else []


def _loaded(value: object) -> object:
    """Terraform holds an ECS task's `container_definitions` as text."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
