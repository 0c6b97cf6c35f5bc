"""data-lost: a store was deleted, and what it held is gone or is not in the one that took its name."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from guardian.graph.timeline import Absence, Incarnation, Timeline
from guardian.model.advice import Advice
from guardian.model.facts import BACKUPS, Exists, Fact, Gone, Held
from guardian.model.findings import LIST_CAP, Rule, Severity
from guardian.model.stores import Contents, Successor, impact, verdict
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.model.traits import KeepsData
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.spec import RuleSpec

_COMES_BACK = HOUR
"""A store that takes the name within this is the successor."""
_NOTICING = 2 * MINUTE
"""How long a tool may take to notice that a slow delete has ended, and to begin the restore."""


class _Delete(NamedTuple):
    call: Fact
    absence: Absence
    contents: Contents
    evidence: list[Fact]
    later: list[Incarnation]

    @property
    def successor(self) -> Successor:
        """A database that is restored under another name and then renamed has no create under this one."""
        if not self.later or self.later[0].start > self.call.at + _COMES_BACK:
            return Successor.NONE
        return Successor.EMPTY if _create(self.later[0]) else Successor.RESTORED


def episodes(context: RuleContext) -> Iterator[Episode]:
    if trait := context.timeline.kind.trait(KeepsData):
        for delete in _deletes(context.timeline):
            if severity := verdict(delete.contents, delete.successor, delete.call.at):
                # The watch cannot tell a preview that is made again from a replacement.
                is_young = delete.contents.is_young(delete.call.at)
                yield _episode(context, trait, delete, Severity.INFO if is_young else severity)


def unweighed(context: RuleContext) -> float | None:
    """The time of the latest delete whose verdict a read of its evidence could change, once that is due."""
    for delete in reversed(list(_deletes(context.timeline)) if context.timeline.kind.has(KeepsData) else []):
        contents, at = delete.contents, delete.call.at
        is_open = not (contents.is_measured or contents.is_young(at))
        if is_open and context.settled_at(at) <= context.now and verdict(contents, delete.successor, at):
            return at
    return None


def _deletes(timeline: Timeline) -> Iterator[_Delete]:
    held = list(timeline.saying(Held))
    told = {fact.source.id for fact, _ in held if not fact.is_read}
    for absence in timeline.absences:
        if not (call := next((fact for fact in absence.facts if fact.source.id in told), None)):
            continue
        old = next((each for each in timeline.incarnations if each.end == absence.start), None)
        since = old.start if old else absence.start
        shown = [(fact, says) for fact, says in held if since <= (says.as_of or fact.at) <= call.at]
        # Only the latest read counts: a script may switch deletion protection off, and try again.
        reads, own = (
            [it for it in shown if it[0].is_read],
            [it for it in shown if it[0].source == call.source],
        )
        shown = [*reads[-1:], *own]
        births = [fact for fact in (old.facts if old else ()) if isinstance(fact.says, Exists)]
        switched = [fact for fact in (old.facts if old else ()) if fact.says.slot == BACKUPS][-1:]
        known = Contents(
            born=old.born if old else None,
            has_backups=any(getattr(it.says, "value", None) for it in switched),
        )
        contents = reduce(or_, (says.contents for _, says in shown), known)
        later = [each for each in timeline.incarnations if each.start >= absence.end and each is not old]
        evidence = [*births[:1], *births[-1:], *switched, *(fact for fact, _ in shown)]
        yield _Delete(call, absence, contents, evidence, later)


def _create(incarnation: Incarnation) -> Fact | None:
    return next((it for it in incarnation.facts if isinstance(it.says, Exists) and it.says.created), None)


def _episode(context: RuleContext, trait: KeepsData, delete: _Delete, severity: Severity) -> Episode:
    call, contents = delete.call, delete.contents
    is_replaced, is_harm = delete.successor is Successor.EMPTY, severity is not Severity.INFO
    restored = next((each for each in delete.later if not _create(each)), None) if is_harm else None
    due = context.settled_at(call.at) if is_replaced else _successor_due(context, delete)
    users = islice(context.graph.uses_at(context.key, call.at - 1), LIST_CAP)
    fate = "was replaced by an empty one" if is_replaced else "was deleted with its data"
    return Episode(
        rule=Rule.DATA_LOST,
        resource=context.arn,
        title=sentence(f"{context.label()} {fate}"),
        start=call.at,
        end=restored.start if restored else NEVER if is_harm else call.at,
        due=due if is_harm else NEVER,
        noted=NEVER if is_harm else due,
        is_instant=not is_harm,
        cause=call,
        closed=restored.opened if restored else None,
        evidence=(*delete.evidence, *filter(None, map(_create, delete.later[:1]))),
        affected=tuple(dict.fromkeys(use.sufferer for use in users)),
        advice=Advice(
            severity=severity,
            impact=impact(contents, trait.unit, call.at, is_past=context.now > call.at),
            by_hand="restore it under another name, and move its data or its users"
            if contents.copy
            else "look for an earlier backup. If the loss was meant, `guardian resolve {id}` closes this",
            commands=(trait.recover(context.arn, contents),),
        ),
    )


def _successor_due(context: RuleContext, delete: _Delete) -> float:
    """A database holds its name for minutes after its delete, so no restore can begin before that ends."""
    at, gone = delete.call.at, ((fact, fact.says) for fact in delete.absence.facts)
    ended = next((fact for fact, says in gone if isinstance(says, Gone) and not says.lingers), None)
    if ended is delete.call:
        return context.settled_at(at)
    return context.grace_until(
        min(at + _COMES_BACK, context.settled_at(ended.at + _NOTICING) if ended else NEVER)
    )


SPEC = RuleSpec(rule=Rule.DATA_LOST, episodes=episodes, is_proved_by_existence=True, is_final=True)
