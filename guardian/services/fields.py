"""Takes values out of events, where any field may be missing, hidden, or of another type."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

from guardian.model.arns import LONGEST_ARN, Arn, is_arn, partition_of
from guardian.model.calls import Call

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
_NAME = re.compile(r"[\w+=,.@$-]{1,256}", re.ASCII)
_COUNT = re.compile(r"[0-9]{1,18}")
LIST_WRAPPERS = ("items", "item", "member")
DEEPEST_FIELD = 12


def dig(value: object, *path: str) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def text(value: object, *path: str) -> str | None:
    found = dig(value, *path) if path else value
    return found if isinstance(found, str) and found and found != HIDDEN else None


def first_text(value: object, *alternatives: str) -> str | None:
    return next(filter(None, (text(value, field) for field in alternatives)), None)


def number(value: object, *path: str) -> int | None:
    """A count, which CloudTrail writes as a number or as text."""
    found = dig(value, *path)
    return int(found) if isinstance(found, int | str) and _COUNT.fullmatch(str(found)) else None


def name(value: object, *path: str) -> str | None:
    """Text that can be one segment of an ARN."""
    found = text(value, *path)
    return found if found and _NAME.fullmatch(found) else None


def arn(value: object, *path: str) -> str | None:
    found = text(value, *path)
    return found if found and is_arn(found) and len(found) <= LONGEST_ARN else None


def table(value: object, *path: str) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def tables(value: object, *path: str) -> list[dict[str, Any]]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def items(value: object, *path: str) -> list[Any]:
    """A list, which may be wrapped as XML would have it, or be written as its only item."""
    found = dig(value, *path)
    if isinstance(found, dict):
        found = next((found[wrapper] for wrapper in LIST_WRAPPERS if wrapper in found), found)
    return found if isinstance(found, list) else [found] if found else []


def folded(value: dict[str, Any]) -> dict[str, Any]:
    """With every key in lower case, for APIs whose events and replies differ in nothing else."""

    def fold(inner: object, depth: int) -> Any:
        if depth > DEEPEST_FIELD:
            return None
        if isinstance(inner, dict):
            return {key.lower(): fold(item, depth + 1) for key, item in inner.items()}
        return [fold(item, depth + 1) for item in inner] if isinstance(inner, list) else inner

    return table(fold(value, 0))


def tags(value: object, *path: str) -> dict[str, str]:
    """Tags in either of AWS's forms: a map, or a list of keys and values."""
    pairs = [
        (item.get("key", item.get("Key")), item.get("value", item.get("Value", "")))
        for item in tables(value, *path)
    ]
    found = pairs or table(value, *path).items()
    return {key: tag for key, tag in found if isinstance(key, str) and isinstance(tag, str)}


def origin(call: Call) -> Arn:
    """The call's own service, region and account, for making ARNs beside it."""
    return _origin(call.service, call.region, call.account, None)


def home(call: Call, spelling: str | None) -> Arn:
    """Where `spelling` lies if it is an ARN, or else the call's own origin.

    A call on another account's resource is logged in the caller's too, and only the ARN says whose it is.
    """
    return _origin(call.service, call.region, call.account, spelling)


@lru_cache(maxsize=4096)
def _origin(service: str, region: str, account: str, spelling: str | None) -> Arn:
    if spelling and arn(spelling) and (given := Arn.parse(spelling)).region and given.account:
        return Arn(given.partition, service, given.region, given.account, "")
    return Arn(partition_of(region), service, region, account, "")


def local_arn(call: Call, resource: str) -> str:
    """A resource of the call's own service, region and account."""
    return origin(call).sibling(resource)


def fingerprint(value: object) -> str:
    """Short on purpose: it tells two definitions apart, but is too weak to confirm a guess at a secret."""
    canonical = json.dumps(value, sort_keys=True, default=str)
    return hashlib.blake2b(canonical.encode(), digest_size=4).hexdigest()
