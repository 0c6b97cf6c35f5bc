"""A subscription joins a topic and a subscriber. It needs each only while the other is there."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from guardian.graph.slot import Link
from guardian.graph.timeline import Timeline
from guardian.model.facts import Implied
from guardian.model.times import HOUR, NEVER
from guardian.model.traits import Joins

if TYPE_CHECKING:
    from guardian.graph.reach import Use


def ends_of(timeline: Timeline) -> list[Link]:
    links = timeline.links() if timeline.kind.has(Joins) else ()
    return [link for link in links if link.end == NEVER and not link.only]


def while_joined(use: "Use", head: Timeline, joins: Joins, of: Callable[[str], Timeline]) -> Iterator["Use"]:
    """It is the subscriber that suffers from the loss of the topic, until it subscribes to another."""
    sources, sinks = head.slot(joins.source).links, head.slot(joins.sink).links
    if not (sources and sinks):
        yield use
        return
    source, sink, since = of(sources[0].target), of(sinks[0].target), sources[0].opened.at
    is_of_source = use.target == source.key
    ends = [gone.facts[0] for gone in (sink if is_of_source else source).absences if gone.end > since]
    listings = (source.slot(joins.listed + link.arn) for link in sinks)
    ends += [slot.emptied[-1] for slot in listings if slot.emptied and not slot.current]
    if is_of_source:
        use = replace(use, sufferer=sinks[0].arn)
        moves = [fact for fact, says in sink.saying(Implied) if says.slot == joins.newest and fact.at > since]
        ends += [fact for gone in source.absences[-1:] for fact in moves if fact.at > gone.start - HOUR]
    closed = min(ends, key=lambda fact: fact.at, default=None)
    if closed is None or closed.at >= use.end:
        yield use
    elif closed.at > use.start:
        yield replace(use, end=closed.at, closed=closed)
