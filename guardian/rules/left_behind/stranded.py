"""Provisioned concurrency that a publish left on an old version, which no alias routes to."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from guardian.graph.slot import Link, Slot
from guardian.graph.spans import runs, without
from guardian.model.advice import Variant
from guardian.model.facts import RESERVE, ROUTE, Fact
from guardian.model.findings import Rule
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext
from guardian.rules.left_behind.releases import TIME_TO_FOLLOW, Published, Releases


class _Idle(NamedTuple):
    """A stretch in which a version had concurrency, and no alias."""

    reservation: Link
    slot: Slot
    start: float
    end: float
    closed: Fact | None


def episodes(context: RuleContext, releases: Releases) -> Iterator[Episode]:
    reserved = _links_by_target(context, RESERVE)
    for idle in _idle_stretches(context, releases) if reserved else ():
        found = list(_missed_publishes(context, releases, idle, reserved))
        yield from found or _put_on_an_old_version(context, releases, idle)


def _missed_publishes(
    context: RuleContext, releases: Releases, idle: _Idle, reserved: Mapping[str, Sequence[Link]]
) -> Iterator[Episode]:
    for release in releases.since(idle.start - TIME_TO_FOLLOW):
        due = context.grace_until(release.start + TIME_TO_FOLLOW)
        if due >= idle.end:
            break
        if releases.is_older(idle.reservation.target, release) and release.end > due:
            is_rollback = _is_rollback(idle.reservation, release, reserved.get(release.key, ()))
            yield _episode(context, releases, idle, release, due, is_rollback)
            if release.end >= idle.end:
                break


def _put_on_an_old_version(context: RuleContext, releases: Releases, idle: _Idle) -> Iterator[Episode]:
    """A stale version number does this, and so does a rollback whose callers name the version."""
    release = releases.newest(releases.in_order[0], until=idle.start)
    due = context.grace_until(idle.start + TIME_TO_FOLLOW)
    if release.start < idle.start < release.end and releases.is_older(idle.reservation.target, release):
        episode = _episode(context, releases, idle, release, due, is_rollback=True)
        title = f"Provisioned concurrency is on {context.label(episode.resource)}, which no alias routes to"
        yield replace(
            episode, title=f"{title}, though {release.name} is published", cause=idle.reservation.opened
        )


def _links_by_target(context: RuleContext, family: str) -> dict[str, list[Link]]:
    links: dict[str, list[Link]] = {}
    for slot in context.timeline.family(family).values():
        for link in slot.links:
            links.setdefault(link.target, []).append(link)
    return links


def amount(slot: Slot, by: float) -> str | None:
    begun = bisect_right(slot.history, by, key=lambda held: held.start)
    return slot.history[begun - 1].value if begun else None


def _idle_stretches(context: RuleContext, releases: Releases) -> Iterator[_Idle]:
    routed = _links_by_target(context, ROUTE)
    for slot in context.timeline.family(RESERVE).values():
        # Concurrency on an alias goes wherever the alias does.
        if not (slot.links and releases.is_version(slot.links[0].target)):
            continue
        routes = routed.get(slot.links[0].target, [])
        arrivals = {route.start: route.opened for route in reversed(routes)}
        for whole, links in runs(slot.links):
            for idle in without(whole, routes):
                closed = arrivals.get(idle.end) if idle.end < whole.end else links[-1].closed
                yield _Idle(links[0], slot, *idle, closed)


def _is_rollback(reservation: Link, release: Published, on_release: Sequence[Link]) -> bool:
    """Did the concurrency reach the new version, and come back?"""
    return reservation.start > release.start and any(link.start <= reservation.start for link in on_release)


def _episode(
    context: RuleContext, releases: Releases, idle: _Idle, release: Published, due: float, is_rollback: bool
) -> Episode:
    version, end = idle.reservation.arn, min(idle.end, release.end)
    return Episode(
        rule=Rule.LEFT_BEHIND,
        variant=Variant.STRANDED,
        resource=version,
        title=f"Provisioned concurrency stayed on {context.label(version)}, which no alias routes to, "
        f"after {release.name} was published",
        start=max(idle.start, release.start),
        end=end,
        due=NEVER if is_rollback else due,
        noted=due if is_rollback else NEVER,
        cause=release.opened,
        closed=idle.closed if end == idle.end else release.closed,
        evidence=(idle.reservation.opened, release.opened),
        affected=(context.arn,),
        wanted=releases.newest(release, until=end).name,
        actual=amount(idle.slot, due),
    )
