"""Policy documents, and how two of them compare. `permissions` says what they allow."""

import json
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product
from typing import Any
from urllib.parse import unquote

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


@lru_cache(maxsize=1024)
def statements(document: str | None, effect: str) -> list[dict[str, Any]]:
    every = listed(json.loads(document or "{}").get("Statement"))
    return [each for each in every if isinstance(each, dict) and each.get("Effect") == effect]


def takes_away(old: Collection[str | None], new: Collection[str | None]) -> bool:
    """Might the new policies refuse a call that the old ones allowed? What they only add to, they do not."""
    gone, come = set(old).difference(new), set(new).difference(old)

    def terms(documents: Iterable[str | None], effect: str) -> set[str]:
        return {term for document in documents for term in _terms(document, effect)}

    return not (terms(gone, "Allow") <= terms(come, "Allow") and terms(come, "Deny") <= terms(gone, "Deny"))


def trusts_more(new: str | None, old: str | None) -> bool:
    """Might the new trust policy let in someone whom the old one did not? A changed condition might."""
    return not (_terms(new, "Allow") <= _terms(old, "Allow") and _terms(new, "Deny") >= _terms(old, "Deny"))


@lru_cache(maxsize=1024)
def _terms(document: str | None, effect: str) -> set[str]:
    """One for each principal, action and resource. IAM rewrites lists, and an account's id as an ARN."""
    terms = set()
    for each in statements(document, effect):
        rest = {key: each[key] for key in each.keys() - {"Sid", "Principal", "Action", "Resource"}}
        named = each["Principal"] if isinstance(each.get("Principal"), dict) else {"AWS": "*"}
        terms |= {
            json.dumps([sort, _ACCOUNT_ROOT.sub(r"\1", str(who)), *call, rest], sort_keys=True)
            for sort, principals in named.items()
            for who in listed(principals)
            for call in product(listed(each.get("Action", "*")), listed(each.get("Resource", "*")))
            if not ROLE_ID.fullmatch(str(who))
        }
    return terms


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
