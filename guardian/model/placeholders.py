"""Stand-ins for names, ids and versions that a plan does not know until it is applied.

A placeholder goes inside an ordinary ARN. It is all digits, so that it fits wherever AWS takes a name, an
id or a version number, and the graph and the rules need no special case for it.
"""

import hashlib
import re
from collections.abc import Iterable

import msgspec

from guardian.model.findings import Finding

_MARKER = "90909090"
PLACEHOLDER = re.compile(_MARKER + r"\d{16}")


def placeholder(address: str) -> str:
    """The same for the same address, such as `aws_iam_role.orders`, so that references to it meet."""
    digest = int.from_bytes(hashlib.blake2b(address.encode(), digest_size=6).digest())
    return f"{_MARKER}{digest:016}"


THE_NEXT = "the next version"
NEXT_VERSION = placeholder(THE_NEXT)
"""One for all, since a `3` does not say whose version it is."""


def is_placeholder(arn: str) -> bool:
    return PLACEHOLDER.search(arn) is not None


def spelled_out(findings: Iterable[Finding], addresses: Iterable[str]) -> list[Finding]:
    """The findings as a person should read them: `role/(aws_iam_role.orders)`."""
    escaped = {placeholder(each): msgspec.json.encode(each).decode()[1:-1] for each in addresses}
    text = msgspec.json.encode(list(findings)).decode()
    text = PLACEHOLDER.sub(lambda found: f"({escaped.get(found[0], 'known after apply')})", text)
    return msgspec.json.decode(text, type=list[Finding])
