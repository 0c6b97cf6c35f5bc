"""blocked: a hold or the gate stopped a call, or a hold would have."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from guardian.graph.slot import SlotValue
from guardian.graph.spans import runs
from guardian.model.advice import Advice, Variant
from guardian.model.commands import guardian_command
from guardian.model.facts import GRANT, HOLD, Cleared, Fact, Gone, Refused
from guardian.model.findings import Rule
from guardian.model.times import MINUTE, NEVER
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.spec import RuleSpec

DRY_RUN = "dry-run"
"""What the hold slot holds where there would be a tag. Its document lists who would be exempt."""

_ONE_ATTEMPT = 5 * MINUTE
_IAM_LAG = 5 * MINUTE
"""For how long IAM may go on enforcing a hold that was lifted."""


class _Refusal(NamedTuple):
    start: float
    end: float
    fact: Fact
    says: Refused


def episodes(context: RuleContext) -> Iterator[Episode]:
    if refusals := _refusals(context):
        yield from (_episode(context, attempt) for _, attempt in runs(refusals))
    if HOLD in context.timeline.slots:
        yield from (_rehearsal(context, attempt) for _, attempt in runs(_spared(context)))


def _refusals(context: RuleContext) -> list[_Refusal]:
    return [
        _Refusal(fact.at, fact.at + _ONE_ATTEMPT, fact, says)
        for fact, says in context.timeline.saying(Refused)
        if says.by == "gate" or _was_held(context, fact.at)
    ]


def _was_held(context: RuleContext, at: float) -> bool:
    """Any policy can deny a call. It was ours only if the resource carried a hold."""
    holds = context.timeline.slot(HOLD).history
    return any(held.start <= at < held.end + _IAM_LAG for held in holds if held.value != DRY_RUN)


def _spared(context: RuleContext) -> Iterator[_Refusal]:
    """The calls that went through only because holds are in dry-run."""
    pretended = [held for held in context.timeline.slot(HOLD).history if held.value == DRY_RUN]
    for fact in context.timeline.facts if pretended else ():
        is_deletion = isinstance(fact.says, Gone) and not fact.says.implied
        is_stripping = isinstance(fact.says, Cleared) and fact.says.slot.startswith(GRANT)
        if fact.source.origin == "call" and (is_deletion or is_stripping):
            # The end is included: a replacement ends the hold in the second of the delete.
            holds = (held for held in pretended if held.start <= fact.at <= held.end)
            if any(not _is_exempt(fact, held) for held in holds):
                yield _Refusal(fact.at, fact.at + _ONE_ATTEMPT, fact, Refused("hold", fact.source.name))


def _is_exempt(fact: Fact, held: SlotValue) -> bool:
    actor = fact.source.actor
    return actor is not None and any(fnmatchcase(actor.principal, p) for p in (held.document or "").split())


def _rehearsal(context: RuleContext, attempt: list[_Refusal]) -> Episode:
    start, _, fact, says = attempt[0]
    uses = tuple(context.graph.uses_at(context.key, start))
    users = list(dict.fromkeys(use.sufferer for use in uses))
    reason = f"which was in use by {_naming(context, users)}" if users else "whose hold had yet to lift"
    return Episode(
        rule=Rule.BLOCKED,
        variant=Variant.DRY_RUN,
        resource=context.arn,
        title=f"A hold would have stopped {says.action} on {context.label()}, {reason}",
        start=start,
        end=start,
        noted=start,
        is_instant=True,
        cause=fact,
        closed=attempt[-1].fact,
        evidence=tuple(refusal.fact for refusal in attempt),
        uses=uses,
    )


def _naming(context: RuleContext, users: list[str]) -> str:
    return context.label(users[0]) + (f" and {len(users) - 1} more" if len(users) > 1 else "")


def _episode(context: RuleContext, attempt: list[_Refusal]) -> Episode:
    start, _, fact, says = attempt[0]
    # A hold lifts late, so wait to hear whether its users had already left. The gate has done its waiting.
    judged = start if says.by == "gate" else context.settled_at(start)
    uses = tuple(context.graph.uses_at(context.key, judged))
    users = list(dict.fromkeys([*says.users, *(use.sufferer for use in uses)]))
    refusal = f"{'the gate' if says.by == 'gate' else 'a hold'} stopped {says.action} on {context.label()}"
    reason = f"which is in use by {_naming(context, users)}" if users else "which nothing uses any more"
    is_needed = bool(users) or says.by == "gate"
    return Episode(
        rule=Rule.BLOCKED,
        variant=Variant(says.by) if is_needed else Variant.RETRY,
        resource=context.arn,
        title=sentence(f"{refusal}, {reason}" if users or not is_needed else refusal),
        start=start,
        end=start,
        due=judged if is_needed else NEVER,
        noted=judged,
        is_instant=True,
        cause=fact,
        closed=attempt[-1].fact,
        evidence=tuple(refusal.fact for refusal in attempt),
        uses=uses,
        affected=says.users,
    )


def _advise(episode: Episode) -> Advice:
    if episode.variant is Variant.DRY_RUN:
        return Advice(
            impact="Holds are in dry-run, so the call went through.",
            in_code="before you enforce holds, have its users move well before it is removed",
            by_hand="release the hold first",
        )
    if episode.variant is Variant.RETRY:
        return Advice(
            impact="Nothing was harmed. The hold lifted a moment too late.", by_hand="make the call again"
        )
    way_round = guardian_command("release", episode.resource, reason="REASON")
    if episode.variant is Variant.GATE:
        way_round = guardian_command("run", "--allow", episode.resource, "--", "COMMAND")
    return Advice(
        impact="Nothing was harmed. The deploy stopped at this call.",
        in_code="move its users before it is removed (in Terraform, create_before_destroy)",
        by_hand="if it must go all the same, let the call through",
        commands=(way_round,),
    )


SPEC = RuleSpec(
    rule=Rule.BLOCKED,
    episodes=episodes,
    faults=lambda context: [*_refusals(context), *_spared(context)],
    alerts_once_over=True,
    advise=_advise,
)
