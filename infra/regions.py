"""Which region listens for which services. Each event has exactly one listener."""

import os

from guardian.holds.events import listened
from guardian.model.arns import GLOBAL_REGION, partition_of
from guardian.model.errors import GuardianError
from guardian.services.service import Service
from guardian.settings import Settings

_VARIABLES = ("CDK_DEFAULT_REGION", "AWS_REGION", "AWS_DEFAULT_REGION")
_AS_THE_CDK_DOES = "us-east-1"


def home_region(settings: Settings) -> str:
    return settings.home_region or next(filter(None, map(os.environ.get, _VARIABLES)), _AS_THE_CDK_DOES)


def listeners(settings: Settings, home: str) -> dict[str, list[Service]]:
    """The services whose events each region takes: the home region, and each that forwards to it."""
    watched, global_region = settings.watched_regions(home), GLOBAL_REGION[partition_of(home)]
    _check(settings, home, {*watched, global_region} - {home})
    services = listened(settings)
    found = {
        region: [s for s in services if (region == global_region if s.is_global else region in watched)]
        for region in (*watched, global_region)
        if region not in settings.stack.no_forwarding
    }
    # CloudFront's events only lengthen a settling period, which is not worth a stack in a further region.
    has_iam = any(service.name == "iam" for service in services)
    return {r: heard for r, heard in found.items() if r == home or (heard and (r in watched or has_iam))}


def _check(settings: Settings, home: str, others: set[str]) -> None:
    for region in settings.regions or ():
        if partition_of(region) != partition_of(home):
            raise GuardianError(
                f"`regions` has {region}, which is not in the partition of the home region, {home}. "
                "It needs an install of its own."
            )
    for region in settings.stack.no_forwarding:
        if region not in others:
            raise GuardianError(
                f"`stack.no_forwarding` has {region}, which would not forward anyway. "
                f"With {home} as the home region, it takes: {', '.join(sorted(others)) or 'nothing'}."
            )
