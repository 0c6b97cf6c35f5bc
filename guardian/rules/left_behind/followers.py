"""A resource that must keep up with the version of another: a node group or an add-on, and its cluster."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from guardian.graph.spans import SpanIndex
from guardian.graph.timeline import Timeline
from guardian.model.advice import Variant
from guardian.model.facts import LEADER, PAUSED, VERSION, Fact
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.model.times import DAY, NEVER
from guardian.model.traits import FollowsLeader, Lag, LagMeasure, LeadsParts
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.left_behind.releases import TIME_TO_FOLLOW


class _Moment(NamedTuple):
    fact: Fact
    lag: Lag
    own: str | None
    theirs: str | None


def leader_of(context: RuleContext) -> str | None:
    history = context.timeline.slot(LEADER).history
    leader = history[-1].value if history else None
    return context.graph.catalog.key(leader) if leader else None


def episodes(context: RuleContext) -> Iterator[Episode]:
    timeline = context.timeline
    follows, leads = timeline.kind.trait(FollowsLeader), timeline.kind.trait(LeadsParts)
    if follows and (leader := leader_of(context)):
        yield from _lags(context, context.arn, VERSION, leader, follows.lag)
    for name, measure in leads.lag_by_slot.items() if leads else ():
        history = timeline.slot(name).history
        if history and history[-1].part:
            yield from _lags(context, history[-1].part, name, context.key, measure)


def _lags(
    context: RuleContext, resource: str, slot: str, leader: str, measure: LagMeasure
) -> Iterator[Episode]:
    moments = _moments(context.timeline, slot, context.graph.timeline(leader), measure)
    stretches = [list(same) for _, same in groupby(moments, key=lambda moment: moment.lag)]
    for stretch, following in zip(stretches, [*stretches[1:], None], strict=False):
        first, last = stretch[0], stretch[-1]
        if first.lag is Lag.NONE or last.own is None:
            continue
        shown_at = _shown_at(context.graph.timeline(leader), first.fact.at)
        is_harmful = first.lag is Lag.HARMFUL
        theirs = f"is on {_spoken(last.theirs)}" if last.theirs else "has left it"
        yield Episode(
            rule=Rule.LEFT_BEHIND,
            variant=Variant.HARMFUL_LAG if is_harmful else Variant.TOLERABLE_LAG,
            resource=resource,
            title=sentence(
                f"{context.label(resource)} is still on {_spoken(last.own)}, while "
                f"{context.label(context.graph.arn(leader))} {theirs}"
            ),
            start=first.fact.at,
            end=following[0].fact.at if following else NEVER,
            due=context.grace_until(shown_at + TIME_TO_FOLLOW) if is_harmful else NEVER,
            noted=NEVER if is_harmful else context.grace_until(first.fact.at + DAY),
            cause=_asked_for(context.graph.timeline(leader), first.fact),
            closed=following[0].fact if following else None,
            evidence=(first.fact,),
            affected=(resource,),
            watches=(leader,),
            wanted=last.theirs,
            actual=last.own,
        )


def _shown_at(leader: Timeline, start: float) -> float:
    """A first read is taken to hold for the past too. But a table's stream may have closed just before it."""
    held = leader.slot(VERSION).at(start)
    return max(start, held.opened.at) if held else start


def _asked_for(leader: Timeline, shown: Fact) -> Fact:
    """The call that began the leader's update, where only a read showed its end."""
    return next((update.opened for update in leader.slot(VERSION).updates if update.closed is shown), shown)


def _spoken(version: str) -> str:
    """A stream's label is a time, which is stored with `_` for its colons."""
    return re.sub(r"(?<=\d)_(?=\d)", ":", last_segment(version))


def _moments(follower: Timeline, slot: str, leader: Timeline, measure: LagMeasure) -> Iterator[_Moment]:
    changes = {fact.at: fact for fact in (*_changes(follower, slot), *_changes(leader, VERSION))}
    live, absences = SpanIndex(follower.live_spans()), SpanIndex(leader.absences)
    updates = SpanIndex(follower.slot(slot).updates)
    for at, fact in sorted(changes.items()):
        # An update that is under way counts as following.
        heading_for = next((update.started.value for update in updates.covering(at)), None)
        own, theirs = heading_for or follower.value(slot, at), leader.value(VERSION, at)
        is_gone, is_live = bool(absences.covering(at)), bool(live.covering(at))
        if own is None or not is_live or (theirs is None and not is_gone):
            yield _Moment(fact, Lag.NONE, own, theirs)
        else:
            yield _Moment(fact, measure(own, None if is_gone else theirs), own, None if is_gone else theirs)


def _changes(timeline: Timeline, slot: str) -> Iterator[Fact]:
    yield from (gone.facts[0] for gone in timeline.absences)
    for name in (PAUSED, slot):
        yield from timeline.slot(name).facts
