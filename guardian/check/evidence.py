"""Evidence of use for what a change takes away: one batch for each account and region."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from guardian.check.change import ChangedResource, NoEvidence
from guardian.check.harms import AwsFactory
from guardian.check.result import CheckFinding
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.findings import Severity
from guardian.model.stores import Contents, Weighed, traffic
from guardian.services import evidence


def read(
    wanted: Mapping[str, ChangedResource], reader: AwsFactory | None
) -> tuple[dict[str, Contents], list[NoEvidence]]:
    """What was shown, by ARN, and what could not be read. Without a `reader`, nothing."""
    by_place: dict[tuple[str, str], list[str]] = {}
    for arn in filter(evidence.can_read, wanted):
        own, near = Arn.parse(arn), wanted[arn].near
        by_place.setdefault((own.account or near.account, own.region or near.region), []).append(arn)
    found: dict[str, Weighed] = {}
    for (account, region), arns in by_place.items():
        try:
            found |= evidence.read(reader(account, region), region, arns, time.time()) if reader else {}
        except Unreadable as error:
            found |= dict.fromkeys(arns, Weighed(Contents(), (error,)))
    unread = [
        NoEvidence(
            address=wanted[arn].address,
            resource=arn,
            why="failed-read",
            reason=f"Its size or traffic could not be read, so it is judged as offline: {error}",
        )
        for arn, each in found.items()
        for error in each.errors
    ]
    return {arn: each.contents for arn, each in found.items()}, unread


def raised(mention: CheckFinding, shown: Mapping[str, Contents]) -> CheckFinding:
    """The loss of a mentioned resource is critical if it was busy."""
    contents = shown.get(mention.resource, Contents())
    if not contents.is_busy or mention.severity is not Severity.WARNING:
        return mention
    impact = f"{mention.impact} It {traffic(contents, time.time())}."
    return replace(mention, severity=Severity.CRITICAL, impact=impact)
