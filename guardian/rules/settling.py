"""When the settling period of a harm to something in use ends."""

from collections.abc import Iterator

from guardian.graph.spans import Span
from guardian.graph.timeline import Timeline
from guardian.model.facts import DRAINED, FOLLOWER, TEARDOWN, Fact, Gone, session_key
from guardian.model.times import HOUR, MINUTE
from guardian.model.traits import FollowsLeader, OutlastsFollowers, SlowDelete
from guardian.rules.episode import RuleContext

LONGEST_TEARDOWN = 6 * HOUR
"""A delete that is stuck must not keep harm quiet for ever."""
_CONFIRMING = 10 * MINUTE


def deadline(context: RuleContext, harm: Span, cause: Fact) -> tuple[float, tuple[str, ...]]:
    """The end of the period, and the keys whose facts could move it.

    A destroy strips roles at once, but reaches a cluster only when its node groups have gone, and a function
    when its mappings have.
    So the period does not end while a slow delete by the same AWS session runs.
    """
    due = context.settled_at(harm.start)
    if context.at_once or harm.end <= due:
        return due, ()
    session, followers = session_key(cause.source.actor), _followers(context)
    teardowns = [*_by_session(context, session), *_unattributed(context, followers, cause, due)]
    watches = [*filter(None, [session]), *followers]
    for began, key, fact in sorted(teardowns, key=lambda teardown: teardown[0]):
        if harm.start - LONGEST_TEARDOWN < began <= due:
            watches.append(key)
            due = max(due, _teardown_end(context.graph.timeline(key), fact.at, context.settling))
    return due, tuple(dict.fromkeys(watches))


def _by_session(context: RuleContext, session: str | None) -> Iterator[tuple[float, str, Fact]]:
    slots = context.graph.timeline(session).family(TEARDOWN) if session else {}
    return ((fact.at, key, fact) for key, slot in slots.items() for fact in slot.facts)


def _followers(context: RuleContext) -> list[str]:
    graph = context.graph
    leaders = [user for user in graph.users(context.key) if graph.catalog.kind(user).has(OutlastsFollowers)]
    known = (key for leader in leaders for key in graph.watchers(leader))
    listed = (graph.catalog.key(arn) for leader in leaders for arn in graph.timeline(leader).family(FOLLOWER))
    return sorted(key for key in {*known, *listed} if graph.catalog.kind(key).has(FollowsLeader))


def _unattributed(
    context: RuleContext, followers: list[str], cause: Fact, due: float
) -> Iterator[tuple[float, str, Fact]]:
    """With an event lost, nothing says whose delete it is. A user's or its follower's is near enough."""
    for key, first in _first_signs(context, followers):
        if first.is_read and first.at <= max(due, cause.received) + _CONFIRMING:
            yield min(first.at, due), key, first
        elif cause.is_read:
            yield first.at, key, first


def _first_signs(context: RuleContext, followers: list[str]) -> Iterator[tuple[str, Fact]]:
    graph = context.graph
    for key in followers:
        yield from ((key, absence.facts[0]) for absence in graph.timeline(key).absences)
    for key in sorted(graph.users(context.key)):
        yield from ((key, held.opened) for held in graph.timeline(key).slot(DRAINED).history)


def _teardown_end(deleted: Timeline, began: float, settling: float) -> float:
    end = began + (deleted.kind.trait(SlowDelete) or SlowDelete()).usual
    for fact in deleted.facts:
        if fact.at >= began and isinstance(fact.says, Gone):
            if not fact.says.lingers:
                # The tool needs a moment to notice, and to make its next call.
                return min(end, fact.at) + settling
            end = began + LONGEST_TEARDOWN if fact.is_read else end
    again = next(
        (incarnation.start for incarnation in deleted.incarnations if incarnation.start > began), end
    )
    return min(end, again + settling)
