"""A resource as it stood before the harm began, from its facts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from guardian.graph.timeline import Incarnation, LastAttached, Timeline
from guardian.model.advice import Variant
from guardian.model.facts import GRANT, Cleared, Exists, Fact, Seen, Set, Tagged
from guardian.model.times import MINUTE, NEVER
from guardian.restore.granting import GUARD
from guardian.rules import denied, grants
from guardian.rules.episode import RuleContext
from guardian.services.iam import BOUNDARY, INLINE, TRUST
from guardian.services.paths import HIDDEN, fingerprint

_LONGEST_PAUSE = 20 * MINUTE
"""Between two removals of one deploy."""
_NOT_OURS_TO_SET = ("aws:", "guardian:hold")


@dataclass(frozen=True)
class Past:
    definition: dict[str, Any] | None
    is_from_event: bool
    """No read showed the definition."""
    tags: dict[str, str]
    trust: str | None
    """Whom it trusted while it had these policies."""
    last_trust: str | None
    """Whom it trusted when it was last seen, which may be days later."""
    grants: dict[str, str | None]
    """Each policy to give back, with its document if it is inline and known."""
    removed_earlier: dict[str, Fact]
    is_complete: bool
    """Every policy that it had is known."""
    is_outdated: bool
    """It has been given a policy since the harm, and lost that again, perhaps on purpose."""
    kept: frozenset[str] = frozenset()
    """The policies that the harm left it."""


def recall(timeline: Timeline, start: float, *, is_deleted: bool) -> Past | None:
    """`start` is the harm's. None if nothing was ever seen of the resource but its loss."""
    incarnations = [
        each
        for each in timeline.incarnations
        if each.start <= start and not (is_deleted and each.start == start < each.end)
    ]
    if not incarnations:
        return None
    # A role that was created again with no policy has lost those of the one before it.
    incarnation = next((each for each in reversed(incarnations) if _policies(each, start)), incarnations[-1])
    facts, policies = incarnation.facts, _policies(incarnation, start)
    removals = {name: policy.removed for name, policy in policies.items() if policy.removed}
    stripped = _stripped(removals, start, incarnation, has_others=len(policies) > len(removals))
    began = min((removals[name].at for name in stripped), default=start)
    defined = _as_of(NEVER, [f for f in facts if isinstance(f.says, Exists) and f.says.definition])
    tagged = _as_of(NEVER, [f for f in facts if isinstance(f.says, Tagged)])
    tags = tagged.says.tags if tagged and isinstance(tagged.says, Tagged) else {}
    definition = defined.says.definition if defined and isinstance(defined.says, Exists) else None
    later = [fact for each in timeline.incarnations if each.start >= incarnation.start for fact in each.facts]
    return Past(
        definition=definition and definition | _boundary(later, began),
        is_from_event=not (defined and defined.is_read),
        tags={
            key: value
            for key, value in tags.items()
            if not key.lower().startswith(_NOT_OURS_TO_SET) and HIDDEN not in (key, value)
        },
        trust=_trust(facts, began),
        last_trust=_trust(later, NEVER),
        grants={name: it.document for name, it in policies.items() if name in stripped or not it.removed},
        removed_earlier={name: fact for name, fact in removals.items() if name not in stripped},
        is_complete=incarnation.known_from <= began,
        is_outdated=any(
            held.start > start and held.end < NEVER
            for name, slot in timeline.family(GRANT).items()
            for held in slot.history[-1:]
            if name != GUARD
        ),
    )


def recall_stripped(context: RuleContext, start: float, end: float) -> Past | None:
    """A role that kept other policies gets back only those that the harm took, whatever else went."""
    timeline = context.timeline
    during = [each for each in grants.faults(context) if each.start <= end and each.end > start]
    faults = [each for each in during if each.end == NEVER] or during
    needed = [each for each in denied.exposures(context) if each.end == NEVER and each.start <= end]
    bare = [each.start for each in faults if each.variant is Variant.LAST_POLICY]
    past = recall(timeline, max([start, *bare]), is_deleted=False)
    if past is None or (bare and (faults[0].end == NEVER or not needed)) or not (faults or needed):
        return past
    # One policy for each lost call, named for its text. What a Deny took, no Allow can give back.
    texts = (each.document for exposure in needed for each in exposure.fault.lost if each.document)
    lost: dict[str, str | None] = {f"{INLINE}guardian-restored-{fingerprint(text)}": text for text in texts}
    for fault in during:
        if fault.variant is Variant.REATTACHED and fault.wanted:
            lost[fault.wanted] = getattr(fault.evidence[1].says, "document", None)
    lasts = bool(needed) or faults[0].end == NEVER
    at = context.now if lasts else start
    kept = frozenset(name for name, slot in timeline.family(GRANT).items() if slot.at(at))
    return replace(
        past, grants=lost, kept=kept, removed_earlier={}, is_outdated=past.is_outdated and not lasts
    )


def _trust(facts: Sequence[Fact], at: float) -> str | None:
    fact = _as_of(at, [fact for fact in facts if fact.says.slot == TRUST])
    return fact.says.document if fact and isinstance(fact.says, Set | Seen) else None


def _policies(incarnation: Incarnation, until: float) -> dict[str, LastAttached]:
    attached = incarnation.attachments(until).items()
    return {
        slot.removeprefix(GRANT): each
        for slot, each in attached
        if slot.startswith(GRANT) and slot != GRANT + GUARD
    }


def _stripped(
    removals: dict[str, Fact], start: float, incarnation: Incarnation, *, has_others: bool
) -> set[str]:
    """The last removals before the harm, back to the first that was no part of it. So the role did have
    exactly these policies together, and no Deny is left out that outlasted one of them."""
    newest_first = sorted(removals.items(), key=lambda removal: -removal[1].at)
    if not newest_first:
        return set()
    last, found = newest_first[0][1], set()
    # If it kept other policies to its end, the harm is that end, and no removal.
    at = harm = min(incarnation.end, start) if has_others else last.at
    added = _additions(incarnation, start)
    for name, removal in newest_first:
        is_apart = at - removal.at > _LONGEST_PAUSE or not _is_same_deploy(removal, last)
        if is_apart or _was_swapped(name, removal.at, harm, added):
            break
        found.add(name)
        at = removal.at
    return found


def _additions(incarnation: Incarnation, until: float) -> dict[str, float]:
    """When each policy was last added or edited. Attaching what is attached does neither."""
    held: dict[str, str | None] = {}
    added: dict[str, float] = {}
    for fact in (fact for fact in incarnation.facts if fact.at <= until and fact.says.slot.startswith(GRANT)):
        name = fact.says.slot.removeprefix(GRANT)
        if isinstance(fact.says, Cleared):
            held.pop(name, None)
        elif isinstance(fact.says, Set | Seen) and held.get(name, "") != fact.says.document:
            held[name], added[name] = fact.says.document, fact.at
    return added


def _was_swapped(name: str, removed: float, harm: float, added: dict[str, float]) -> bool:
    """A newer policy came after it went, or it went closer to that one's coming than to the harm."""
    others = [at for other, at in added.items() if other != name]
    newer = [at for at in others if at > added.get(name, -NEVER) + MINUTE]
    return any(at > removed for at in others) or any(removed - at <= harm - removed for at in newer)


def _is_same_deploy(one: Fact, other: Fact) -> bool:
    """A read shows that a policy went, but not who took it."""
    actors = filter(None, (one.source.actor, other.source.actor))
    return len({actor.session or actor.principal for actor in actors}) < 2


def _boundary(facts: Sequence[Fact], began: float) -> dict[str, str | None]:
    """A teardown may take the boundary off first, and a role must not come back without it."""
    changes = [fact for fact in facts if fact.says.slot == BOUNDARY]
    values = [(f.at, f.says.value if isinstance(f.says, Set | Seen) else None) for f in changes]
    lasting = [value for at, value in values if value or at < began - _LONGEST_PAUSE]
    return {"PermissionsBoundary": lasting[-1]} if lasting else {}


def _as_of(moment: float, facts: Sequence[Fact]) -> Fact | None:
    """The last by then, or failing that the first since."""
    return next((fact for fact in reversed(facts) if fact.at <= moment), facts[0] if facts else None)
