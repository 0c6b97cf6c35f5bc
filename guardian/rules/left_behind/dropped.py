"""Provisioned concurrency that was taken off around a publish, and never put back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardian.graph.slot import Link
from guardian.graph.spans import SpanIndex, covers
from guardian.model.advice import Variant
from guardian.model.facts import RELEASE, RESERVE, ROUTE, Cleared, Fact
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext
from guardian.rules.left_behind.releases import TIME_TO_FOLLOW, Published, Releases
from guardian.rules.left_behind.stranded import amount

_CLOCKS_APART = 30
"""How far the gate's time for a call may lie from CloudTrail's, in seconds."""


class _Removal(NamedTuple):
    fact: Fact
    qualifier: str
    """The version or alias that the call named."""
    version: str
    amount: str | None


def episodes(context: RuleContext, releases: Releases) -> Iterator[Episode]:
    reserved = SpanIndex(link for slot in context.timeline.family(RESERVE).values() for link in slot.links)
    first_on = {link.target: link.start for link in sorted(reserved.all, key=lambda link: -link.start)}
    for removal in _removals(context):
        if (release := _publish_around(releases, removal)) is None:
            continue
        due = max(context.grace_until(release.start + TIME_TO_FOLLOW), context.settled_at(removal.fact.at))
        has_followed = first_on.get(release.key, NEVER) <= due
        standing = (link for link in reserved.touching(due, due) if covers(link, due))
        is_elsewhere = any(link.start < removal.fact.at for link in standing)
        if has_followed or is_elsewhere:
            continue
        start, closed = max(removal.fact.at, release.start), _mending(context, removal, reserved.all)
        end = closed.at if closed else NEVER
        if end <= start:
            continue
        resource = release.key.removesuffix(last_segment(release.key)) + removal.version
        was_on_alias = removal.qualifier != removal.version
        yield Episode(
            rule=Rule.LEFT_BEHIND,
            variant=Variant.DROPPED,
            resource=resource,
            title=f"Provisioned concurrency was taken off {context.label(resource)} "
            f"around the publish of {release.name}, and left on no version",
            start=start,
            end=end,
            due=due,
            cause=removal.fact,
            closed=closed,
            evidence=(removal.fact, release.opened),
            affected=(context.arn,),
            wanted=removal.qualifier if was_on_alias else releases.newest(release, until=end).name,
            actual=removal.amount,
        )


def _removals(context: RuleContext) -> Iterator[_Removal]:
    """Only calls that asked for it. A read cannot say when it went."""
    for qualifier, slot in context.timeline.family(RESERVE).items():
        route = context.timeline.slot(ROUTE + qualifier)
        planned = [fact.at for fact in slot.facts if isinstance(fact.says, Cleared) and fact.says.planned]
        for fact in slot.emptied:
            if any(abs(fact.at - at) <= _CLOCKS_APART for at in planned):
                continue
            if isinstance(fact.says, Cleared) and not (fact.says.incidental or fact.is_read):
                routing = route.at(fact.at)
                version = routing.value if routing and routing.value else qualifier
                yield _Removal(fact, qualifier, version, amount(slot, fact.at))


def _publish_around(releases: Releases, removal: _Removal) -> Published | None:
    for release in releases.since(removal.fact.at - TIME_TO_FOLLOW):
        # Concurrency that sat on this very version was not lost to its publish.
        if release.name != removal.qualifier:
            return release if release.start <= removal.fact.at + TIME_TO_FOLLOW else None
    return None


def _mending(context: RuleContext, removal: _Removal, reserved: Sequence[Link]) -> Fact | None:
    """Concurrency is back on any version, or the function, version or alias that had it is gone."""
    at, timeline = removal.fact.at, context.timeline
    ends = [link.opened for link in reserved if link.start >= at and link.end > at]
    ends += [gone.facts[0] for gone in timeline.absences]
    for owner in (ROUTE + removal.qualifier, RELEASE + removal.version):
        ends += timeline.slot(owner).emptied
    return min((end for end in ends if end.at >= at), key=lambda end: end.at, default=None)
