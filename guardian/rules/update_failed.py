"""update-failed: an accepted update failed, ended on something else, or does not end."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator

from guardian.graph.slot import Slot, Update
from guardian.model.advice import Variant
from guardian.model.facts import Fact, Seen
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.model.times import HOUR, NEVER, spoken
from guardian.model.traits import SlowUpdates
from guardian.rules.episode import Episode, RuleContext, merged, sentence
from guardian.rules.spec import RuleSpec

LONGEST_UPDATE = 6 * HOUR


def episodes(context: RuleContext) -> Iterator[Episode]:
    if updated := [(name, slot) for name, slot in context.timeline.slots.items() if slot.updates]:
        yield from merged(episode for name, slot in updated for episode in _of(context, name, slot))


def _of(context: RuleContext, name: str, slot: Slot) -> Iterator[Episode]:
    usual = (context.timeline.kind.trait(SlowUpdates) or SlowUpdates()).usual
    landed = deque(update for update in slot.updates if update.outcome in ("landed", "assumed"))
    for update in slot.updates:
        if landed and landed[0] is update:
            landed.popleft()
        if update.end - update.start > usual:
            yield _slow(context, name, update, usual)
        if update.outcome == "failed" and update.closed:
            mending = _mending(slot, update, landed[0] if landed else None)
            yield _failed(context, name, update, update.closed, mending)


def _mending(slot: Slot, failure: Update, next_landed: Update | None) -> tuple[float, Fact | None]:
    """When a later update landed, or the thing went."""
    first = bisect_left(slot.emptied, failure.end, key=lambda fact: fact.at)
    ends = [(fact.at, fact) for fact in slot.emptied[first : first + 1]]
    if next_landed:
        ends.append((next_landed.end, next_landed.closed or next_landed.opened))
    return min(ends, key=lambda end: end[0]) if ends else (NEVER, None)


def _failed(
    context: RuleContext, slot: str, update: Update, shown: Fact, mending: tuple[float, Fact | None]
) -> Episode:
    seen = shown.says
    assert isinstance(seen, Seen), "only what is seen can fail an update"
    resource = update.started.part or seen.part or context.arn
    wanted, actual = update.started.value, seen.value or update.before
    variant = Variant(seen.state) if seen.state in (Variant.MIXED, Variant.DOWN) else Variant.FAILED
    title = f"the update of {context.label(resource)} failed"
    if wanted and actual and wanted != actual:
        left = f", and left it on {last_segment(actual)}" if variant == Variant.FAILED else ""
        title = f"the update of {context.label(resource)} to {last_segment(wanted)} failed{left}"
    return Episode(
        rule=Rule.UPDATE_FAILED,
        variant=variant,
        resource=resource,
        title=sentence(f"{title}: {seen.reason}" if seen.reason else title),
        start=update.end,
        end=mending[0],
        due=context.settled_at(update.end),
        is_near_miss=True,
        cause=update.opened,
        closed=mending[1],
        evidence=(update.opened, shown),
        affected=(resource,),
        slot=slot,
        wanted=wanted,
        actual=actual,
    )


def _slow(context: RuleContext, slot: str, update: Update, usual: float) -> Episode:
    resource = update.started.part or context.arn
    due = update.start + LONGEST_UPDATE
    waited = spoken(LONGEST_UPDATE if due <= min(context.now, update.end) else usual)
    return Episode(
        rule=Rule.UPDATE_FAILED,
        variant=Variant.STUCK,
        resource=resource,
        title=sentence(f"the update of {context.label(resource)} had not ended after {waited}"),
        start=update.start + usual,
        end=update.end,
        due=due,
        noted=update.start + usual,
        cause=update.opened,
        closed=update.closed,
        evidence=(update.opened,),
        affected=(resource,),
        slot=slot,
        wanted=update.started.value,
        actual=update.before,
    )


SPEC = RuleSpec(rule=Rule.UPDATE_FAILED, episodes=episodes, fails_run="an update failed")
