"""replaced-in-use: it is back under its name, but its users are bound to the one that went."""

from collections.abc import Iterator
from itertools import zip_longest

from guardian.graph.reach import Use
from guardian.graph.slot import Link
from guardian.graph.spans import SpanIndex
from guardian.graph.timeline import Incarnation, Timeline
from guardian.model.advice import Advice
from guardian.model.findings import Rule
from guardian.model.policies import DELETED_ROLE
from guardian.model.times import NEVER
from guardian.model.traits import Copied, HoldsPolicies
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.in_use import Fault, exposures, harms
from guardian.rules.spec import RuleSpec


def episodes(context: RuleContext) -> Iterator[Episode]:
    if faults := list(_faults(context)):
        timeline, uses = context.timeline, SpanIndex(context.graph.uses(context.key, Rule.REPLACED_IN_USE))
        exposed = (
            each
            for incarnation, fault in faults
            for each in exposures(fault, uses)
            if _is_bound_to_another(timeline, incarnation, each.use)
        )
        yield from harms(context, Rule.REPLACED_IN_USE, exposed)
    if context.at_once and context.timeline.kind.has(HoldsPolicies):
        yield from _found_bound_to_an_id(context)


def _found_bound_to_an_id(context: RuleContext) -> Iterator[Episode]:
    """A scan sees only the deleted role's id, and not its name. So the finding is the trusting role's."""
    gone = context.timeline.absence
    for slot in context.timeline.slots.values():
        for held in (held for held in slot.history if held.value == DELETED_ROLE):
            if not any(_is_back(context, link) for link in slot.links if link.end >= held.end):
                yield Episode(
                    rule=Rule.REPLACED_IN_USE,
                    resource=context.arn,
                    title=sentence(f"{context.label()} trusts the id of a role that has been deleted"),
                    start=held.start,
                    end=min(held.end, gone.start if gone else NEVER),
                    due=held.start,
                    cause=held.opened,
                    closed=held.closed,
                    affected=(context.arn,),
                    advice=Advice(
                        impact="A role that was made again under that name cannot assume this one.",
                        by_hand="save the trust policy again, with that role's ARN or without the role",
                    ),
                )


def _is_back(context: RuleContext, link: Link) -> bool:
    """If an earlier scan saw the name, and a new role has it, the finding is that role's."""
    incarnation = context.graph.timeline(link.target).incarnation
    return incarnation is not None and (incarnation.born or 0) > link.bound


def _may_replace(timeline: Timeline, incarnation: Incarnation) -> bool:
    """Asked before any user is loaded, since most resources never were replaced."""
    if incarnation.born is None:
        return False
    has_past = incarnation is not timeline.incarnations[0] or any(
        gone.start <= incarnation.start for gone in timeline.absences
    )
    # A read can date a birth after its users bound, though nothing saw the one before.
    return has_past or (not timeline.kind.has(Copied) and incarnation.opened.is_read)


def _faults(context: RuleContext) -> Iterator[tuple[Incarnation, Fault]]:
    timeline = context.timeline
    if not timeline.kind.guarded:
        return
    absences = SpanIndex(timeline.absences)
    for incarnation, successor in zip_longest(timeline.incarnations, timeline.incarnations[1:]):
        if not _may_replace(timeline, incarnation):
            continue
        before = absences.touching(incarnation.start, incarnation.start)
        deletes = [fact for gone in before if gone.end == incarnation.start for fact in gone.facts]
        fault = Fault(
            what="was recreated with another definition" if timeline.kind.has(Copied) else "was recreated",
            start=incarnation.start,
            end=successor.start if successor else NEVER,
            cause=incarnation.opened,
            closed=successor.opened if successor else None,
            evidence=[*deletes, incarnation.opened],
        )
        yield incarnation, fault


def _is_bound_to_another(timeline: Timeline, incarnation: Incarnation, use: Use) -> bool:
    if incarnation.born is None or incarnation.born <= use.bound:
        return False
    if not timeline.kind.has(Copied):
        return bool(use.links[-1].binds)
    old = timeline.incarnation_at(use.bound)
    return bool(
        old
        and old.fingerprints
        and incarnation.fingerprints
        and old.fingerprints.isdisjoint(incarnation.fingerprints)
    )


SPEC = RuleSpec(
    rule=Rule.REPLACED_IN_USE,
    episodes=episodes,
    faults=lambda context: (fault for _, fault in _faults(context)),
    settles=True,
    is_in_use=True,
    is_proved_by_existence=True,
    gate="holds",
)
