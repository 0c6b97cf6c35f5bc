"""Chooses the lists that can show a target's users, so that a live search reads few resources in full."""

from collections.abc import Collection, Iterator

from guardian.model.arns import Arn, partition_of
from guardian.model.kinds import Catalog, Kind
from guardian.model.traits import ListedWithRoles, Probed
from guardian.services.iam import ROLE
from guardian.services.registry import Services

Survey = ListedWithRoles | Probed | None


def lists_for(
    services: Services, targets: Collection[str], regions: set[str], home: str, *, is_thorough: bool
) -> Iterator[tuple[Kind, str, Survey]]:
    """Each kind to list, with its region, and the survey that is enough, if one is."""
    catalog = services.catalog
    global_kinds = {kind for service in services if service.is_global for kind in service.kinds}
    places = {(catalog.kind(arn), Arn.parse(arn).region) for arn in targets}
    partitions = {Arn.parse(arn).partition for arn in targets}
    for region in ("", *sorted(each for each in regions if partition_of(each) in partitions)):
        sought = {kind for kind, own in places if not (region and own) or own == region}
        reaching = kinds_reaching(catalog, sought)
        for kind in catalog.kinds:
            if kind.discover is None or (kind in global_kinds) == bool(region):
                continue
            if kind in reaching:
                yield kind, region or home, _survey_for(catalog, kind, sought, is_thorough)
            elif ROLE in sought and kind.has(ListedWithRoles):
                # A role that trusts the target uses it, though its own users do not.
                yield kind, region or home, kind.trait(ListedWithRoles)


def _survey_for(catalog: Catalog, kind: Kind, targets: set[Kind], is_thorough: bool) -> Survey:
    """The one that tells which of its resources to read. None if they must all be read."""
    others = {each for each in targets - {ROLE} if kind in kinds_reaching(catalog, {each})}
    is_probed = kind.has(Probed) or not is_thorough
    if not all(is_probed and is_advisory(kind, each) for each in others):
        return None
    return (None if ROLE in targets else kind.trait(Probed)) or kind.trait(ListedWithRoles)


def is_advisory(user: Kind, target: Kind) -> bool:
    """Is the target's loss only a warning to it?"""
    losses = [each.loss for each in user.references if each.loss and each.is_to(target)]
    return bool(losses) and all(loss.is_advisory for loss in losses)


def kinds_reaching(catalog: Catalog, targets: set[Kind]) -> set[Kind]:
    """The kinds with a path to these, and the parts that would go with them."""
    services = {kind.service for kind in targets}
    found = {kind for kind in catalog.kinds if kind.container and kind.service in services}
    return found | catalog.reaching(targets | found)
