"""Live reads for what a change does not show: users outside it, old versions, and other policies."""

import time
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from guardian.check.change import NotChecked, Why
from guardian.check.effects import Effect, Step
from guardian.check.rollouts import landings
from guardian.check.steps import Steps
from guardian.check.verdicts import SETTLING, CheckVerdict, verdicts
from guardian.engine.evaluation import STEP
from guardian.graph.reach import Graph
from guardian.model.arns import Arn
from guardian.model.facts import VERSION, Fact
from guardian.model.kinds import Catalog, Kind
from guardian.model.traits import FollowsLeader, OutlastsFollowers
from guardian.services.registry import Services

if TYPE_CHECKING:
    from guardian.aws import BotoAws
    from guardian.engine.environments import Environments


def targets(steps: Steps) -> Iterator[Effect]:
    """The removals that something outside the change could suffer from for longer than a moment."""
    catalog = steps.catalog
    reachable = {kind for kind in set(map(catalog.kind, steps.removals)) if _is_reachable(catalog, kind)}
    for key, removals in steps.removals.items():
        is_back = steps.inventory.comes_back(key)
        is_exposed = catalog.kind(key) in reachable or is_back or any(map(_is_leader, removals))
        if is_exposed and not steps.is_only_a_swap(key):
            yield from removals
    yield from steps.narrowed


def judge(
    steps: Steps,
    services: Services,
    environments: "Environments",
    removals: list[Effect],
    regions: Collection[str],
    *,
    is_everywhere: bool,
) -> tuple[list[CheckVerdict], list[NotChecked]]:
    """The verdicts over one account as it is now, and what could not be read."""
    from guardian.engine.live import LiveAccount  # An offline check need not load the store.
    from guardian.engine.live_needs import load_needs

    aws = environments.aws
    # Before the reads, but only just: a resource that was made a second ago must not come after its state.
    prior, arns = steps.prior(time.time() - 10 * STEP), list(dict.fromkeys(each.arn for each in removals))
    # Nothing leads to these two from a user: what follows a leader, and the settings of what comes back.
    followers = _followers(steps.catalog, aws, [each.arn for each in removals if _is_leader(each)])
    returning = (arn for arn in arns if steps.inventory.comes_back(steps.catalog.key(arn)))

    def proposed(graph: Graph, now: float) -> list[Fact]:
        planned = steps.ordered(now)
        return [*prior, *planned, *landings(graph, arns, planned, now + Step.ROLL_OUT * STEP)]

    with LiveAccount(
        aws, services, SETTLING, aws.region, is_everywhere=is_everywhere, environments=environments
    ) as account:
        seen = account.read_all([*followers, *returning])
        edited = {each.arn for each in steps.narrowed}.intersection(arns)
        narrowed = load_needs(account, aws, edited, regions, steps.inventory.altered)
        forecast = account.forecast(proposed, {*arns, *narrowed}, regions, already_read=seen)
        failed = [
            gap(each, "failed-read", " ".join(forecast.unknown)) for each in removals if forecast.unknown
        ]
        closed = [gap(each, "closed", why) for each in removals for why in account.unsought(each.arn)]
        return list(verdicts(forecast.conclusions, steps)), [*failed, *closed]


def gap(removal: Effect, why: Why, reason: str) -> NotChecked:
    return NotChecked(address=removal.resource.address, resource=removal.arn, why=why, reason=reason)


def _is_reachable(catalog: Catalog, kind: Kind) -> bool:
    """A repository is reached only through its images."""
    parts = [other for other in catalog.kinds if other.container and other.service == kind.service]
    if not any(catalog.can_be_missed(other) for other in catalog.kinds if other.service == kind.service):
        return False  # Each deploy of an API deletes a deployment.
    return any(part is not kind for part in parts) or bool(catalog.reaching([kind]))


def _is_leader(removal: Effect) -> bool:
    """A mapping follows its table's stream without using the table. A cluster's node groups go before it."""
    kind = removal.transition.declared.kind
    has_version = any(slot == VERSION for _, slot in removal.transition.before.said)
    return has_version and not (kind.has(OutlastsFollowers) or kind.has(FollowsLeader))


def _followers(catalog: Catalog, aws: "BotoAws", leaders: list[str]) -> Iterator[str]:
    for region in {Arn.parse(arn).region for arn in leaders}:
        for kind in catalog.kinds:
            if kind.has(FollowsLeader) and kind.discover and not kind.container:
                yield from kind.discover(aws, region)
