"""Evidence of use for what a change takes away: one batch for each account and region."""

import time
from collections.abc import Mapping

from guardian.check.change import ChangedResource, NoEvidence
from guardian.check.harms import AwsFactory
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.stores import Contents
from guardian.services import evidence
from guardian.services.evidence import Evidence


def read(
    wanted: Mapping[str, ChangedResource], reader: AwsFactory | None
) -> tuple[dict[str, Contents], list[NoEvidence]]:
    """What was shown, by ARN, and what could not be read. Without a `reader`, nothing."""
    by_place: dict[tuple[str, str], list[str]] = {}
    for arn in filter(evidence.can_read, wanted):
        own, near = Arn.parse(arn), wanted[arn].near
        by_place.setdefault((own.account or near.account, own.region or near.region), []).append(arn)
    found: dict[str, Evidence] = {}
    for (account, region), arns in by_place.items():
        try:
            found |= evidence.read(reader(account, region), region, arns, time.time()) if reader else {}
        except Unreadable as error:
            found |= dict.fromkeys(arns, Evidence(Contents(), (error,)))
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
