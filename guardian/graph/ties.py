"""Calls of one second that leave a slot in different states, as a renamed attachment's attach and detach do.

CloudTrail's times are whole seconds, so only a read can tell which came last.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from guardian.graph.freshness import FRESH
from guardian.model.facts import EXISTENCE, Cleared, Exists, Fact, Gone, Seen, Set, Statement, UpdateStarted

Tie = list[Fact]
"""The calls about one slot, in the order that is assumed."""


def ties_in(second: Sequence[Fact]) -> list[Tie]:
    """None around a create or a delete, since what does not exist takes no calls."""
    calls = [fact for fact in second if fact.source.origin == "call" and _outcome(fact.says)]
    if len(calls) < 2 or any(isinstance(fact.says, Exists) and fact.says.created for fact in calls):
        return []
    by_slot: dict[str, Tie] = {}
    for fact in calls:
        by_slot.setdefault(fact.says.slot, []).append(fact)
    is_deleted = any(isinstance(fact.says, Gone) for fact in calls)
    candidates = [by_slot[EXISTENCE]] if is_deleted else by_slot.values()
    return [tie for tie in candidates if len(tie) > 1 and rival(tie)]


def rival(tie: Tie) -> Fact | None:
    """A call that would have left another state, had it come last."""
    return next((fact for fact in tie if _outcome(fact.says) != _outcome(tie[-1].says)), None)


def shown_last(tie: Tie, later: Iterable[Fact]) -> Fact | None:
    """The call whose outcome the next read shows. One made at once may lag, so a second outranks it."""
    shown = None
    for fact in (fact for fact in later if fact.says.slot == tie[0].says.slot):
        if not fact.is_read:
            break
        shown = _outcome(fact.says)
        if fact.at >= tie[0].at + FRESH:
            break
    return next((fact for fact in reversed(tie) if _outcome(fact.says) == shown), None)


def unsettled(in_order: Sequence[Fact]) -> Iterator[Tie]:
    """The ties that the present rests on: no call has changed their slots since, and no read has looked."""
    changed: set[str] = set()
    read_at = None
    for at, group in groupby(reversed(in_order), key=lambda fact: fact.at):
        if read_at is not None and at <= read_at - FRESH:
            return
        second = list(group)[::-1]
        yield from (tie for tie in ties_in(second) if tie[0].says.slot not in changed)
        for fact in second:
            if not fact.is_read:
                if isinstance(fact.says, Gone) or (isinstance(fact.says, Exists) and fact.says.created):
                    return
                changed.add(fact.says.slot)
            elif isinstance(fact.says, Gone) or (isinstance(fact.says, Exists) and not fact.says.partial):
                read_at = read_at or at


def _outcome(says: Statement) -> tuple[object, ...] | None:
    match says:
        case Cleared() | Gone(implied=False):
            return ("empty",)
        case Exists():
            return ("exists",)
        case Set() | Seen() | UpdateStarted(rebinds=True):
            return (says.value, frozenset(ref.arn for ref in says.refs or ()) if says.value is None else None)
    return None
