"""version-mismatch: a request carried a version that cannot fit."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from guardian.graph.slot import Slot
from guardian.model.advice import Variant
from guardian.model.facts import LEADER, VERSION, Fact, VersionRequested
from guardian.model.findings import Rule
from guardian.model.times import NEVER
from guardian.model.traits import RefusesVersions
from guardian.rules.episode import Episode, RuleContext, merged, sentence
from guardian.rules.spec import RuleSpec


class _End(NamedTuple):
    """What mends the requests before it."""

    fact: Fact
    only_before: float = NEVER
    """A read mends nothing if what it shows was already there at the request."""


def episodes(context: RuleContext) -> Iterator[Episode]:
    if (refuses := context.timeline.kind.trait(RefusesVersions)) is None:
        return
    # A family can have thousands of slots, and none of them says what a version must fit.
    slots = {name: slot for name, slot in context.timeline.slots.items() if ":" not in name}
    requests = context.timeline.saying(VersionRequested)
    judged = [(fact, says, refuses.misfit(says, _known(context, slots, fact))) for fact, says in requests]
    fitting = [
        fact for fact, says, why in judged if _is_corrected(says) or (says.outcome == "accepted" and not why)
    ]
    misfits = [(fact, says, why) for fact, says, why in judged if why]
    ends = {about: _ends(context, about, fitting) for about in {says.about for _, says, _ in misfits}}
    yield from merged(_episode(context, fact, says, why, ends[says.about]) for fact, says, why in misfits)


def _is_corrected(request: VersionRequested) -> bool:
    return request.outcome == "accepted" and request.instead not in (None, request.version)


def _known(context: RuleContext, slots: Mapping[str, Slot], request: Fact) -> dict[str, str]:
    # What never changes, such as a type of image, may have been learned after the request. And a request
    # that names no version leaves it unknown, so the second before counts too.
    known = {
        name: held.value
        for name, slot in slots.items()
        for held in (slot.current, slot.at(request.at - 1), slot.at(request.at))
        if held and held.value is not None
    }
    if leader := known.pop(LEADER, None):
        theirs = context.graph.timeline(context.graph.catalog.key(leader)).value(VERSION, request.at)
        known |= {LEADER: theirs} if theirs is not None else {}
    return known


def _episode(
    context: RuleContext, fact: Fact, request: VersionRequested, why: str, ends: Sequence[_End]
) -> Episode:
    is_corrected = _is_corrected(request)
    closed = fact if is_corrected else _mending(fact, ends)
    title = f"a request for {context.label()} {why}"
    return Episode(
        rule=Rule.VERSION_MISMATCH,
        variant=Variant.CORRECTED if is_corrected else Variant.PLAIN,
        resource=context.arn,
        title=sentence(f"{title}, and AWS used {request.instead} instead" if is_corrected else title),
        start=fact.at,
        end=closed.at if closed else NEVER,
        due=context.settled_at(fact.at),
        is_near_miss=True,
        cause=fact,
        closed=closed,
        evidence=(fact,),
        affected=(context.arn,),
        wanted=request.instead if request.instead != request.version else None,
        actual=request.version,
    )


def _ends(context: RuleContext, about: str, fitting: list[Fact]) -> list[_End]:
    """Oldest first."""
    timeline = context.timeline
    # A read that finds nothing proves nothing about a create that was rejected.
    deletes = [
        gone.facts[0] for gone in timeline.absences if timeline.incarnations or not gone.facts[0].is_read
    ]
    out_of_sight = [
        _End(held.opened, held.start)
        for slot in timeline.family(about).values()
        for held in slot.history
        if held.opened.is_read
    ]
    return sorted([*map(_End, (*fitting, *deletes)), *out_of_sight], key=lambda end: end.fact.at)


def _mending(request: Fact, ends: Sequence[_End]) -> Fact | None:
    later = (ends[at] for at in range(bisect_left(ends, request.at, key=lambda end: end.fact.at), len(ends)))
    return next((end.fact for end in later if request.at < end.only_before), None)


SPEC = RuleSpec(rule=Rule.VERSION_MISMATCH, episodes=episodes, is_proved_by_existence=True, gate="refuses")
