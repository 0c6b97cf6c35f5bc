"""Policy documents, and which actions they allow. Resources and conditions are not evaluated."""

import json
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

_EVERYTHING = frozenset({"*"})
ROLE_ID = re.compile(r"AROA[A-Z0-9]+")
"""IAM shows a deleted role's id in the place of its ARN, until the policy that names it is saved again."""
DELETED_ROLE = "a deleted role"
"""The value of a slot whose policy a read shows to hold such an id."""
_ACCOUNT_ROOT = re.compile(r"arn:[\w-]+:iam::(\d{12}):root")


def canonical(policy: object) -> str | None:
    """One spelling of a policy, whether it came as text, URL-encoded text or parsed."""
    try:
        if isinstance(policy, str):
            policy = json.loads(policy if policy.lstrip().startswith("{") else unquote(policy))
    except (ValueError, RecursionError):
        return None
    return json.dumps(policy, sort_keys=True, separators=(",", ":")) if isinstance(policy, dict) else None


def statements(document: str | None, effect: str) -> list[dict[str, Any]]:
    every = _listed(json.loads(document or "{}").get("Statement"))
    return [each for each in every if isinstance(each, dict) and each.get("Effect") == effect]


def trusts_more(new: str | None, old: str | None) -> bool:
    """Might the new trust policy let in someone whom the old one did not? A changed condition might."""
    return not (_terms(new, "Allow") <= _terms(old, "Allow") and _terms(new, "Deny") >= _terms(old, "Deny"))


def _terms(trust: str | None, effect: str) -> set[str]:
    """One for each principal and action, since IAM rewrites their lists, and an account's id as an ARN."""
    terms = set()
    for each in statements(trust, effect):
        rest = {key: value for key, value in each.items() if key not in ("Sid", "Principal", "Action")}
        named = each["Principal"] if isinstance(each.get("Principal"), dict) else {"AWS": "*"}
        terms |= {
            json.dumps([sort, _ACCOUNT_ROOT.sub(r"\1", str(who)), action, rest], sort_keys=True)
            for sort, principals in named.items()
            for who in _listed(principals)
            for action in _listed(each.get("Action", "*"))
            if not ROLE_ID.fullmatch(str(who))
        }
    return terms


@lru_cache(maxsize=1024)
def allowed_actions(document: str | None) -> frozenset[str]:
    """Patterns in lower case. A policy that was never seen, or that uses NotAction, may allow anything."""
    if document is None:
        return _EVERYTHING
    allowing = statements(document, "Allow")
    if any("NotAction" in each for each in allowing):
        return _EVERYTHING
    return frozenset(str(action).lower() for each in allowing for action in _listed(each.get("Action")))


def share_an_action(one: str | None, other: str | None) -> bool:
    ours, theirs = allowed_actions(one), allowed_actions(other)
    return not ours.isdisjoint(theirs) or any(_may_meet(a, b) for a in ours for b in theirs)


def _may_meet(one: str, other: str) -> bool:
    if "*" in one and "*" in other:  # As `s3:Get*` and `s3:*Object` do.
        short, long = sorted((one.partition("*")[0], other.partition("*")[0]), key=len)
        return long.startswith(short)
    return fnmatchcase(one, other) or fnmatchcase(other, one)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
