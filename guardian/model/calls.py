"""What AWS reported, with its wrapping taken off."""

from functools import lru_cache
from typing import Any

from msgspec import Struct

from guardian.model.arns import Arn, is_arn, partition_of


class Actor(Struct, frozen=True, kw_only=True):
    principal: str
    """The ARN of the role or user, or the name of the AWS service that acted."""
    session: str | None = None
    """The ARN that the caller signed as. One deploy has one."""
    source_identity: str | None = None
    tool: str | None = None

    @property
    def name(self) -> str:
        return self.principal.rpartition("/")[2]


class Call(Struct, frozen=True, kw_only=True):
    """One API call, or one state event. Nothing inside `request` and `response` has been type-checked."""

    id: str
    at: float
    service: str
    """As in `eventSource` or `source`, bare: `lambda`."""
    name: str
    """The operation without Lambda's date suffix, or a state event's `detail-type`."""
    account: str
    region: str
    actor: Actor | None = None
    request: dict[str, Any] = {}
    """`requestParameters`; a service event's `serviceEventDetails`; a state event's `detail`."""
    response: dict[str, Any] = {}
    resources: tuple[str, ...] = ()
    """The ARNs that the record or its envelope lists."""
    error: str | None = None
    message: str | None = None
    is_state_event: bool = False

    @property
    def partition(self) -> str:
        return partition_of(self.region)

    def home(self, spelling: str | None = None) -> Arn:
        """Its service, region and account, for making ARNs beside it. Those of `spelling`, if it has them.

        A call on another account's resource is logged in the caller's too, and only the ARN says whose it is.
        """
        return _home(self.service, self.region, self.account, spelling)


@lru_cache(maxsize=4096)
def _home(service: str, region: str, account: str, spelling: str | None) -> Arn:
    if spelling and is_arn(spelling) and (given := Arn.parse(spelling)).region and given.account:
        return Arn(given.partition, service, given.region, given.account, "")
    return Arn(partition_of(region), service, region, account, "")
