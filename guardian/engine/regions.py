"""Where users are sought, and what is closed to these credentials."""

import re
from collections.abc import Collection, Iterator

from guardian.model.arns import Arn
from guardian.model.errors import AwsError
from guardian.model.reading import Aws, surprises_as_unknown

LIST_REGIONS = "ec2:DescribeRegions"

# A region that an account has opted into answers a token from STS's global endpoint as if it were forged.
_DENIED = re.compile(
    r"AccessDenied.*|Unauthorized.*|AuthorizationError|Forbidden.*|403|OptInRequired|SubscriptionRequired.*"
    r"|AuthFailure|InvalidClientTokenId|UnrecognizedClient.*"
)
_UNREACHABLE = re.compile(r"(Endpoint|Proxy)ConnectionError|ConnectTimeoutError|UnknownRegion|NotImplemented")
_BY_ORGANIZATION = "explicit deny in a service control policy"


def is_closed(error: BaseException, *, is_named: bool) -> bool:
    """Is this failure the way the account is set up, and so no failed read? Control Tower denies most
    regions. In a region that the user has named, a mere denial is a permission that they forgot."""
    if not isinstance(error, AwsError):
        return False
    if is_named:
        return _BY_ORGANIZATION in error.message
    return bool(_DENIED.fullmatch(error.code) or _UNREACHABLE.fullmatch(error.code))


class Regions:
    """One account's. Unless `is_everywhere`, only those that are named count."""

    def __init__(self, aws: Aws, home: str, *, is_everywhere: bool) -> None:
        self._aws, self._home = aws, home
        self._enabled: frozenset[str] | None = None if is_everywhere else frozenset()
        self._is_list_closed = False
        self._closed_regions: set[str] = set()
        self._closed_services: set[tuple[str, str]] = set()

    def enabled(self) -> frozenset[str]:
        """Raises `Unreadable`, and the next caller then tries again."""
        if self._enabled is None:
            try:
                with surprises_as_unknown(LIST_REGIONS):
                    reply = self._aws.call("ec2", self._home, "DescribeRegions")
                    self._enabled = frozenset(each["RegionName"] for each in reply["Regions"])
            except AwsError as error:
                if not is_closed(error, is_named=False):
                    raise
                self._enabled, self._is_list_closed = frozenset(), True
        return self._enabled

    def close(self, region: str, error: AwsError, *, is_named: bool) -> None:
        if is_named:
            self._closed_services.add((error.action.partition(":")[0], region))
        else:
            self._closed_regions.add(region)

    def searched(self, named: Collection[str]) -> tuple[str, ...]:
        others = (self._enabled or frozenset()) - self._closed_regions
        return tuple(dict.fromkeys([*named, *sorted(others)]))

    def closed(self, target: str | None = None) -> Iterator[str]:
        """A sentence for each place in which a user of this target, or of any, may have been missed."""
        own = Arn.parse(target).region if target else ""
        if self._is_list_closed and not own:
            yield f"Users were not sought in regions that nothing names, since {LIST_REGIONS} is refused."
        if self._closed_regions and not own:
            regions = ", ".join(sorted(self._closed_regions))
            yield f"Users were not sought in full in {regions}, where reads are denied or do not get through."
        for service, region in sorted(self._closed_services):
            if own in ("", region):
                yield f"Users were not sought in {service} in {region}: a service control policy denies it."
