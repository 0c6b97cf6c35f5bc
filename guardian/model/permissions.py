"""Whether policies allow a call: yes, no, or unknown. AWS's rule is that a Deny wins, and silence is no."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from guardian.model.arns import Arn, is_arn
from guardian.model.placeholders import PLACEHOLDER
from guardian.model.policies import listed, statements

Document = str | None
"""A policy as `canonical` spells it. None if its text is not known."""

_VARIABLE = re.compile(rf"\$\{{[^}}]*\}}|{PLACEHOLDER.pattern}")
_WHOLE_RESOURCE = re.compile(r'"(arn:[^"*?$]+?)(?:/\*|/index/\*)?"')
_OPERATOR = re.compile(r"(?:Arn|String)(?P<negated>Not)?(?:Like|Equals)")


class Answer(IntEnum):
    """In this order, `min` is "and", and `max` is "or"."""

    NO = 0
    UNKNOWN = 1
    YES = 2

    @property
    def opposite(self) -> "Answer":
        return Answer(Answer.YES - self)


class Caller(NamedTuple):
    """Who asks a resource's own policy."""

    principal: str
    """A role's ARN, or a service: `events.amazonaws.com`."""
    source: str = ""
    """The ARN for which a service calls. With a slash at its end it is any below that, as an API's routes."""
    account: str = ""
    """That of the source. A bucket's ARN does not tell."""


def allows(policies: Iterable[Document], action: str, resource: str, caller: Caller | None = None) -> Answer:
    """Without a `caller`, the policies are those of an identity."""
    allowed = denied = Answer.NO
    for document in policies:
        allow, deny = _verdicts(document, action.lower(), resource, caller)
        allowed, denied = max(allowed, allow), max(denied, deny)
    return min(allowed, denied.opposite)


def allows_any(policies: Sequence[Document], resource: str, caller: Caller | None = None) -> Answer:
    """Is any action of its service allowed on the resource, or on a part of it such as a bucket's objects?"""
    calls = [(f"{Arn.parse(resource).service}:*", resource), *calls_on(policies, resource)]
    return max(allows(policies, *call, caller) for call in calls)


def calls_on(policies: Iterable[Document], resource: str) -> Iterator[tuple[str, str]]:
    """The actions and parts of the resource that Allow statements name. Each may hold wildcards."""
    service = Arn.parse(resource).service
    for statement in (each for document in policies for each in statements(document, "Allow")):
        named = (str(each).partition(":") for each in listed(statement.get("Action", "*")))
        actions = [f"{service}:{name or '*'}" for prefix, _, name in named if _fits(prefix.lower(), service)]
        patterns = map(str, listed(statement.get("Resource", "*")) if actions else ())
        yield from product(actions, [part for each in patterns for part in _parts(each, resource)])


def resources_in(policies: Iterable[Document]) -> set[str]:
    """The ARNs that they spell in full. A bucket's objects stand for it, and a table's indexes too."""
    return {arn for each in policies for arn in _WHOLE_RESOURCE.findall(each or "") if is_arn(arn)}


def _parts(pattern: str, resource: str) -> Iterator[str]:
    if _text(pattern, resource):
        yield resource
    for cut in re.finditer("[/:]", pattern):
        head = pattern[: cut.start()]
        if head.count(":") >= resource.count(":") and _text(head, resource):
            yield resource + pattern[cut.start() :]
    if pattern.endswith("*") and _text(pattern, resource) and resource.startswith("arn:aws:s3:"):
        yield f"{resource}/*"


def deciding(document: Document, effect: str, action: str, resource: str, caller: Caller | None) -> list[Any]:
    """The statements with this effect that are sure to apply to a call."""
    found = statements(document, effect)
    return [each for each in found if _applies(each, action.lower(), resource, caller) is Answer.YES]


@lru_cache(maxsize=8192)
def _verdicts(document: Document, action: str, resource: str, caller: Caller | None) -> tuple[Answer, Answer]:
    """Whether it allows, and whether it denies."""
    allow, deny = statements(document, "Allow"), statements(document, "Deny")
    # A template's statement can hang on a condition that only the deploy will settle.
    if document is None or len(allow) + len(deny) < len(listed(json.loads(document).get("Statement"))):
        return Answer.UNKNOWN, Answer.UNKNOWN
    allowed, denied = (
        max((_applies(each, action, resource, caller) for each in same), default=Answer.NO)
        for same in (allow, deny)
    )
    return allowed, denied


def _applies(statement: dict[str, Any], action: str, resource: str, caller: Caller | None) -> Answer:
    return min(
        _element(statement, "Action", action),
        _element(statement, "Resource", resource),
        _principal(statement, caller) if caller else Answer.YES,
        _conditions(statement.get("Condition") or {}, caller),
    )


def _element(statement: dict[str, Any], name: str, value: str) -> Answer:
    is_negated = name not in statement
    if (given := statement.get(f"Not{name}" if is_negated else name)) is None:
        return Answer.UNKNOWN
    patterns = (str(each).lower() if name == "Action" else str(each) for each in listed(given))
    found = max((_text(each, value) for each in patterns), default=Answer.NO)
    return found.opposite if is_negated else found


def _text(pattern: str, value: str) -> Answer:
    if _fits(pattern, value) and "${" not in pattern:
        return Answer.YES
    return Answer.UNKNOWN if _fits(_VARIABLE.sub("*", pattern), value) else Answer.NO


def _fits(pattern: str, value: str) -> bool:
    return fnmatchcase(value, pattern.replace("[", "[[]"))


def _principal(statement: dict[str, Any], caller: Caller) -> Answer:
    """To name a role's account only leaves the decision to the role's own policies."""
    if (given := statement.get("Principal")) is None:
        return Answer.UNKNOWN  # NotPrincipal
    groups = given.values() if isinstance(given, dict) else [given]
    names = (str(each).removesuffix(".cn") for group in groups for each in listed(group))
    return max((_text(each, caller.principal) for each in names), default=Answer.NO)


def _conditions(block: object, caller: Caller | None) -> Answer:
    if not isinstance(block, dict) or not all(isinstance(each, dict) for each in block.values()):
        return Answer.UNKNOWN
    tests = (_condition(op, key, keyed[key], caller) for op, keyed in block.items() for key in keyed)
    return min(tests, default=Answer.YES)


def _condition(operator: str, key: str, values: object, caller: Caller | None) -> Answer:
    """Little is known of a call: that it comes over TLS, and its source. A role's has no source."""
    if caller is None:
        return Answer.UNKNOWN
    patterns = [str(each) for each in (values if isinstance(values, list) else [values])]
    if (operator, key.lower()) == ("Bool", "aws:securetransport"):
        return Answer.YES if "true" in map(str.lower, patterns) else Answer.NO
    if key.lower() == "aws:sourceowner":
        return Answer.NO  # A topic's default policy has it, and lets neither a rule nor a bucket publish.
    value = {"aws:sourcearn": caller.source, "aws:sourceaccount": caller.account}.get(key.lower())
    if value is None or not (known := _OPERATOR.fullmatch(operator)):
        return Answer.UNKNOWN
    if value.endswith("/"):
        patterns = [each.partition("/")[0] + "/" for each in patterns]
    found = max((_text(each, value) for each in patterns), default=Answer.NO)
    return found.opposite if known["negated"] else found
