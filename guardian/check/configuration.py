"""Which texts in a resource's configuration can be mentions, and how much each counts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any, NamedTuple

from guardian.check.departures import naming, noun_of, plain
from guardian.services import paths
from guardian.specification import resource_types

# Each is matched against a type and a path, such as `awslambdafunction.environment.variables.queue`.
_VARIABLE = re.compile(r"\.(runtime)?environment(variables?)?\.")
_NO_USE = re.compile(
    r"""\.(\w*tags?(all|specifications?)?|\w*description|comment|triggers|timeouts)(\.|$)
    # What it was only made from
    | \.(\w*snapshot(id|identifier|name|arns?)|restore\w*|layers|templateurl)(\.|$)
    | \.(body|definition)s3location
    | \w*instance\.(ami|imageid|launchtemplate)\b | \w*lambda\w+\.((code|content)\.)?s3
    | ^\w*(snapshot|snapshotcopy|awsami\w*)\.""",
    re.VERBOSE,
)
_WATCHING = re.compile(r"alarm\.(\w+\.)*dimensions|dashboard\.|permission\.sourcearn|\.eventpattern")
_LAST_WORD = re.compile(r"[A-Z]?[a-z\d]*$")
_PLAIN_NOUNS = ("bucket", "function", "queue", "role", "secret", "table", "topic")
"""Others, such as `cluster` and `group`, mean something else in each service."""


class Manner(Enum):
    USES = auto()
    VARIABLE = auto()
    PRINCIPAL = auto()
    """A resource policy lets it in."""
    WATCHES = auto()
    """An alarm's dimension, a dashboard, a permission's source or an event pattern."""

    @property
    def is_use(self) -> bool:
        return self in (Manner.USES, Manner.VARIABLE)


class Setting(NamedTuple):
    path: tuple[str, ...]
    """Past the attribute, its keys can be secrets."""
    text: str
    manner: Manner


def settings(type: str, attribute: str, value: Any) -> Iterator[Setting]:
    if naming(type, (attribute,)):
        return  # A log group is only named after its function.
    for path, text, is_principal in _leaves((attribute,), value):
        if manner := _manner(type, path, is_principal):
            yield Setting(path, text, manner)


@lru_cache(maxsize=4096)
def _manner(type: str, path: tuple[str, ...], is_principal: bool) -> Manner | None:
    where = ".".join(map(plain, (type, *path)))
    if _VARIABLE.search(where):
        return Manner.VARIABLE
    if _NO_USE.search(where):
        return None
    if is_principal:
        return Manner.PRINCIPAL
    return Manner.WATCHES if _WATCHING.search(where) else Manner.USES


def is_named_for(user: str, path: tuple[str, ...], target: str) -> bool:
    """As `table_name`, `roles` and `launch_template.name` are. `user` and `target` are types."""
    return _is_named_for(user, next(filter(None, map(noun_of, reversed(path))), ""), target)


@lru_cache(maxsize=4096)
def _is_named_for(user: str, noun: str, target: str) -> bool:
    service, other = (re.split("::|_", f"{each.lower()}_")[1] for each in (user, target))
    noun, type = noun.removesuffix("s").replace("awslogs", "log"), plain(target)
    if any(noun.endswith(each) and type.endswith(each) for each in _PLAIN_NOUNS):
        return True
    if noun and type.endswith(noun):
        return service == other or noun != _LAST_WORD.findall(target)[0].lower()
    return any(map(type.endswith, _published().get((service, noun), ())))


@cache
def _published() -> dict[tuple[str, str], set[str]]:
    """By service and property, the nouns of the types that AWS says it names: `KeyName` a `KeyPair`."""
    found: dict[tuple[str, str], set[str]] = {}
    for type, facts in resource_types().items():
        for path, targets in facts.references.items():
            key = type.split("::")[1].lower(), noun_of(path.rpartition(".")[2]).removesuffix("s")
            found.setdefault(key, set()).update(plain(each.partition("::")[2]) for each in targets)
    return found


def _leaves(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], str, bool]]:
    """It enters JSON that is written as text. Of a policy it gives only who is allowed."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, str):
        yield path, value, False
    elif isinstance(value, list):
        yield from (leaf for item in value for leaf in _leaves(path, item))
    elif isinstance(value, dict) and "Effect" in value and value.keys() & {"Action", "NotAction"}:
        allowed = paths.texts(value, "Principal.AWS[]") if value["Effect"] == "Allow" else ()
        yield from ((path, each, True) for each in allowed)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not (key.lower() == "name" and value.keys() & {"value", "Value", "valueFrom", "ValueFrom"}):
                yield from _leaves((*path, key), item)
