"""The stretches in which a role or a queue lacked its policies, whether or not anything used it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from guardian.graph.slot import Slot, SlotValue
from guardian.graph.spans import Span, SpanIndex, without
from guardian.graph.timeline import Incarnation
from guardian.model.advice import Lost, Variant
from guardian.model.arns import is_arn
from guardian.model.facts import ACCESS, GRANT, Cleared, Fact, Set, session_key
from guardian.model.kinds import last_segment
from guardian.model.policies import canonical, statements
from guardian.model.times import MINUTE, NEVER
from guardian.rules.episode import RuleContext
from guardian.rules.in_use import Fault

_ONE_RUN = 30 * MINUTE
"""An apply may upgrade a cluster between making an attachment and destroying its old copy."""


class _Loss(NamedTuple):
    fact: Fact
    policy: str


def faults(context: RuleContext) -> list[Fault]:
    if not (grants := context.timeline.family(GRANT)):
        return []
    losses = [_Loss(fact, policy) for policy, slot in grants.items() for fact in slot.emptied]
    losses.sort(key=lambda loss: loss.fact.at)
    history = [held for slot in grants.values() for held in slot.history]
    history.sort(key=lambda held: held.start)
    return [*_bare(context, losses, history), *_reattached(context, grants, history)] if losses else []


def access_faults(context: RuleContext) -> Iterator[Fault]:
    """A resource has one policy of its own, so emptying it needs no knowledge of the past."""
    slot = context.timeline.slot(ACCESS)
    for fact in slot.emptied:
        if isinstance(fact.says, Cleared):
            before = [held for held in slot.history if held.start <= fact.at]
            back = next((held for held in slot.history if held.end > fact.at and held.start >= fact.at), None)
            end, closed = _until(context, fact.at, back)
            yield Fault(
                variant=Variant.EMPTIED,
                what="had its policy emptied",
                start=fact.at,
                end=end,
                cause=fact,
                closed=closed,
                evidence=[*(held.opened for held in before[-1:]), fact],
                lost=(Lost("its policy", _mended(before[-1].document if before else None, slot, end)),),
            )


def _mended(old: str | None, slot: Slot, end: float) -> str | None:
    """The old policy, with the Deny statements that the resource has in its place, such as for TLS."""
    left = [it.says.document for it in slot.facts if isinstance(it.says, Cleared) and it.at <= end]
    had = statements(old, "Deny")
    if not (old and (new := [it for each in left[-1:] for it in statements(each, "Deny") if it not in had])):
        return old
    # A Sid must be unique.
    unnamed = ({key: each[key] for key in each.keys() - {"Sid"}} for each in new)
    return canonical({"Version": "2012-10-17", "Statement": [*statements(old, "Allow"), *had, *unnamed]})


def _until(context: RuleContext, start: float, back: SlotValue | None) -> tuple[float, Fact | None]:
    """Until a policy is back, or the resource is deleted."""
    incarnation = context.timeline.incarnation_at(start)
    end = incarnation.end if incarnation else NEVER
    return (back.start, back.opened) if back and back.start < end else (end, context.timeline.stopped_by(end))


def _bare(context: RuleContext, losses: Sequence[_Loss], history: Sequence[SlotValue]) -> Iterator[Fault]:
    """Without any policy, after a loss. A role that never had one has lost nothing."""
    returns = {held.start: held.opened for held in history}
    incarnations = SpanIndex(context.timeline.incarnations)
    for gap, leading in _gaps(losses, history):
        start = _known_bare_from(incarnations, gap, leading[-1].fact)
        if start is None:
            continue
        detaches = [loss for loss in leading if isinstance(loss.fact.says, Cleared)]
        cause, policy = (detaches or leading)[-1]
        yield Fault(
            variant=Variant.LAST_POLICY,
            what="lost its last policy",
            start=start,
            end=gap.end,
            cause=cause,
            closed=returns.get(gap.end),
            evidence=[fact for fact, _ in leading if fact.at >= start - context.settling or fact is cause],
            wanted=policy,
            lost=tuple(Lost(it.policy, None) for it in leading if it.fact.at >= cause.at - _ONE_RUN),
        )


def _gaps(losses: Sequence[_Loss], history: Sequence[SlotValue]) -> Iterator[tuple[Span, Sequence[_Loss]]]:
    """Each stretch in which no policy is known, with the losses since the stretch before."""
    first = 0
    for gap in without(Span(losses[0].fact.at, NEVER), history):
        last = bisect_left(losses, gap.end, key=lambda loss: loss.fact.at)
        if first < last:
            yield gap, losses[first:last]
        first = last


def _known_bare_from(incarnations: SpanIndex[Incarnation], gap: Span, last_loss: Fact) -> float | None:
    """A role older than the log may have unseen policies, until a read or a re-creation rules them out."""
    for incarnation in incarnations.touching(*gap):
        if incarnation.start < gap.end and incarnation.known_from < gap.end:
            if incarnation.known_from <= gap.start:
                return gap.start
            return max(incarnation.start, min(last_loss.at, incarnation.known_from), gap.start)
    return None


def _reattached(
    context: RuleContext, grants: Mapping[str, Slot], history: Sequence[SlotValue]
) -> Iterator[Fault]:
    """A rename attaches what is attached, which does nothing, and then detaches it as the old copy."""
    for policy, slot in grants.items():
        for held, again, loss in _undone(context, slot):
            later = bisect_left(history, loss.at, key=lambda other: other.start)
            back = history[later] if later < len(history) else None
            yield Fault(
                variant=Variant.REATTACHED,
                what=f"lost policy {last_segment(policy)}, which the same deploy had attached again,",
                start=loss.at,
                end=back.start if back else NEVER,
                cause=loss,
                closed=back.opened if back else None,
                evidence=[held.opened, again, loss],
                wanted=policy,
            )


def _undone(context: RuleContext, slot: Slot) -> Iterator[tuple[SlotValue, Fact, Fact]]:
    """Each policy that was attached again and then detached, with those two calls."""
    ended_by = {held.closed.id: held for held in slot.history if held.closed}
    for position, loss in enumerate(slot.facts):
        if not isinstance(loss.says, Cleared) or (held := ended_by.get(loss.id)) is None:
            continue
        since = slot.facts[bisect_right(slot.facts, held.start, key=lambda fact: fact.at) : position]
        repeats = [
            fact for fact in since if isinstance(fact.says, Set) and _is_one_deploy(context, fact, loss)
        ]
        if repeats:
            yield held, repeats[-1], loss


def _is_one_deploy(context: RuleContext, again: Fact, loss: Fact) -> bool:
    """An inline policy is also saved again just to edit it, so it gets only the settling period."""
    session = session_key(again.source.actor)
    is_same_session = session is not None and session == session_key(loss.source.actor)
    is_managed = is_arn(again.says.slot.removeprefix(GRANT))
    return loss.at - again.at <= max(context.settling, _ONE_RUN if is_same_session and is_managed else 0)
