"""The one door to AWS that services read through."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from guardian.model.errors import AwsError

_USUAL_TOKENS = (
    ("NextToken", "NextToken"),
    ("nextToken", "nextToken"),
    ("Marker", "NextMarker"),
    ("Marker", "Marker"),
    ("ContinuationToken", "NextContinuationToken"),
    ("ExclusiveStartTableName", "LastEvaluatedTableName"),
)
"""The request's, and then the reply's. They serve an `Aws` that has only `call`, and the lists that botocore
has no paginator for, such as ListEventBuses."""


class Aws(Protocol):
    @property
    def account(self) -> str: ...

    def call(self, service: str, region: str, operation: str, /, **params: Any) -> dict[str, Any]:
        """Make one call, named as in the API reference: `call("iam", "", "GetRole", RoleName="x")`.

        `region` is empty for a global service. Raises `AwsError` once retries are spent.
        """


def pages(aws: Aws, service: str, region: str, operation: str, /, **params: Any) -> Iterator[dict[str, Any]]:
    """Every page of a list, by the tokens that `aws.page_tokens` names, if it has that."""
    paginator = getattr(aws, "page_tokens", None)
    known = paginator(service, operation) if paginator else None
    while True:
        page = aws.call(service, region, operation, **params)
        yield page
        found = [pair for pair in ([known] if known else _USUAL_TOKENS) if page.get(pair[1])]
        if not found:
            return
        sent, received = found[0]
        params[sent] = page[received]


def items(aws: Aws, service: str, region: str, operation: str, field: str, /, **params: Any) -> Iterator[Any]:
    """What each page lists under `field`. A page without it is not understood, and raises KeyError."""
    for page in pages(aws, service, region, operation, **params):
        yield from page[field]


@contextmanager
def surprises_as_unknown(action: str) -> Iterator[None]:
    """Wrap code that takes AWS's replies apart, so that a reply of an unforeseen shape is a failed read.

    A GetFunction reply with no `Role` then makes one function unknown, and does not stop a verdict.
    """
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, StopIteration) as error:
        # Only a missing key is quoted. Other messages may repeat a value, such as an environment variable.
        detail = f", which has no {error}" if isinstance(error, KeyError) else ""
        message = f"Guardian did not understand the reply{detail}."
        raise AwsError(action, type(error).__name__, message) from error
