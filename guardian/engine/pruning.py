"""Drops the facts that the present no longer rests on, so that work does not grow with history."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from guardian.engine.engine import Engine
from guardian.engine.users import UserScope
from guardian.graph.slot import Slot
from guardian.graph.spans import Span, covers
from guardian.graph.timeline import Timeline
from guardian.model.facts import (
    GRANT,
    RELEASE,
    ROUTE,
    TEXT,
    Active,
    Exists,
    Fact,
    Seen,
    Set,
    Tagged,
    VersionRequested,
)
from guardian.model.times import ALWAYS, DAY, HOUR, NEVER
from guardian.model.traits import Copied
from guardian.rules import SPECS
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.rules.left_behind.unpublished import deploys
from guardian.store import resources
from guardian.store.table import COMMIT_LIMIT, Key

KEEP_ALL = 2 * HOUR
"""For how long every fact is kept after it arrives, so that a late event still finds those around it."""
KEEP_RESTORABLE = DAY
"""For how long after a harm has ended `restore` can still undo it."""
KEEP_UNUSED = 30 * DAY
_RELEASES_KEPT = 3
_EVIDENCE_KEPT = 10
_TEXTS_KEPT = 10


def superseded(
    engine: Engine,
    context: RuleContext,
    episodes: Sequence[Episode],
    scope: UserScope,
    ended: tuple[float, float] | None,
) -> tuple[list[Fact], float]:
    """The facts that can go now, oldest first, and when to look again. `ended` is from `last_restorable`."""
    facts = context.graph.facts(context.key)
    going = [episode for episode in episodes if not episode.is_over(context.now)]
    # A user that the rules were not shown may need any fact, such as the task definition that it copied.
    is_partial = scope.due < NEVER or (scope.crowd is not None and context.timeline.kind.has(Copied))
    if is_partial or not (engine.is_deployed and facts):
        return [], NEVER
    harms = _restorable(context, episodes, ended)
    kept_until = max((each.end + KEEP_RESTORABLE for each in harms), default=ALWAYS)
    newest = max(fact.received for fact in facts)
    is_live = any(span.end > context.now for span in context.timeline.live_spans())
    is_dispensable = not (going or is_live or kept_until > context.now)
    if is_dispensable and newest <= context.now - KEEP_UNUSED and not _has_dependants(context):
        return sorted(facts, key=lambda fact: fact.at), NEVER
    horizon = _horizon(context, harms)
    old = [fact for fact in facts if fact.received <= horizon]
    # Recent facts are judged against the state before them, so keep what that state rests on.
    past = Timeline(context.key, old, engine.catalog)
    # A resolved finding can be corrected for a while, and would be withdrawn if its cause had gone.
    # A store's delete stays for a day, since a late create may show that it came back empty.
    recent = [
        it for it in episodes if not it.is_history(context.now, DAY if SPECS[it.rule].is_final else KEEP_ALL)
    ]
    needed = _needed(past, recent)
    if any(fact.id not in needed for fact in old):  # Load its users only if something could go.
        needed = _needed(past, recent, _copies(context, past))
    again = [max(newest + KEEP_ALL, kept_until), newest + KEEP_UNUSED if is_dispensable else NEVER]
    return (
        sorted((fact for fact in old if fact.id not in needed), key=lambda fact: fact.at),
        min((at for at in again if at > context.now), default=NEVER),
    )


def drop(engine: Engine, key: str, oldest_first: Sequence[Fact], guard: Mapping[Key, str]) -> None:
    """Delete facts. If a guarding row changes, stop: another judgement may find that it needs the rest."""
    keys, size = [resources.fact_key(key, fact) for fact in oldest_first], COMMIT_LIMIT - 1
    for start in range(0, len(keys), size):
        if not engine.store.commit(deletes=keys[start : start + size], expect=guard):
            return


def last_restorable(
    context: RuleContext, episodes: Sequence[Episode], before: tuple[float, float] | None
) -> tuple[float, float] | None:
    """A harm that ended as a function moved away is no longer an episode once that function is pruned."""
    harms = _restorable(context, episodes, before)
    ended = (each for each in harms if context.now < each.end + KEEP_RESTORABLE < NEVER)
    return max(ended, key=lambda each: (each.end, -each.start), default=None)


def _restorable(
    context: RuleContext, episodes: Sequence[Episode], ended: tuple[float, float] | None
) -> list[Span]:
    return [
        Span(max(episode.start, 0), episode.end)
        for episode in episodes
        if SPECS[episode.rule].keeps_every_fact
        and episode.standing(context.now) in (Standing.PENDING, Standing.HARM)
    ] + ([Span(*ended)] if ended else [])


def _horizon(context: RuleContext, harms: Sequence[Span]) -> float:
    """Every fact that arrived after this is kept.

    Restore needs the resource as it stood before a harm, for a day after a half-done run has resolved it.
    What led to an earlier harm can go, or a role that is stripped by each daily deploy would keep everything.
    """
    starts = [each.start for each in harms if each.end + KEEP_RESTORABLE > context.now]
    if not starts:
        return context.now - KEEP_ALL
    first = min(starts)
    return max((each.end for each in harms if each.end + KEEP_ALL < first), default=ALWAYS)


def _has_dependants(context: RuleContext) -> bool:
    return bool(context.graph.users(context.key) or context.graph.watchers(context.key))


def _needed(past: Timeline, episodes: Sequence[Episode], copies: Iterable[Fact] = ()) -> set[str]:
    facts = [*_existence(past), *copies]
    for episode in episodes:
        evidence = sorted((episode.cause, *episode.evidence), key=lambda fact: fact.at)
        facts += [*evidence[:_EVIDENCE_KEPT], *evidence[-_EVIDENCE_KEPT:]]
    if not (past.absence and past.kind.workload):
        facts += _present(past)
    needed = {fact.id for fact in facts}
    for slot in past.slots.values():
        # Keep a kept fact's ending too: an AttachRolePolicy without its detach would look current.
        needed.update(u.closed.id for u in slot.updates if u.closed and u.opened.id in needed)
        if any(fact.id in needed for fact in slot.facts):
            needed.add(slot.facts[-1].id)
    return needed


def _existence(past: Timeline) -> Iterator[Fact]:
    for absence in past.absences[-1:]:
        yield from (absence.facts[0], absence.facts[-1])
    if past.absence and past.kind.workload:
        return
    # The incarnation before shows that this one is a replacement.
    for incarnation in past.incarnations[-2:]:
        if isinstance(incarnation.opened.says, Exists):
            yield incarnation.opened
        else:
            yield from [fact for fact, _ in past.saying(Exists) if covers(incarnation, fact.at)][-1:]
    for statement in (Exists, Tagged, Active):
        yield from [fact for fact in past.facts if isinstance(fact.says, statement)][-1:]


def _copies(context: RuleContext, past: Timeline) -> Iterator[Fact]:
    """The old definitions that users still run on, as an endpoint does on a config that was replaced."""
    if not past.kind.has(Copied):
        return
    for bound in {use.bound for use in context.graph.uses(context.key)}:
        if incarnation := past.incarnation_at(bound):
            yield from (fact for fact, _ in past.saying(Exists) if covers(incarnation, fact.at))
        for link in past.links():
            if covers(link, bound):
                yield from (link.opened, link.closed or link.opened)


def _present(past: Timeline) -> Iterator[Fact]:
    releases = [slot.history[-1] for slot in past.family(RELEASE).values() if slot.history]
    releases = sorted(releases, key=lambda held: (held.start, len(held.value or ""), held.value or ""))
    recent = {held.part for held in releases[-_RELEASES_KEPT:]}
    yield from (held.opened for held in releases[-_RELEASES_KEPT:])
    yield from (deploy.update for deploy in deploys(past)[-_RELEASES_KEPT:])
    for name, slot in past.slots.items():
        if (slot.current or slot.running) and not name.startswith(RELEASE):
            yield from _filling(slot)
        if slot.current and name.startswith(ROUTE):
            # Keep an alias's last few moves: the event that published one of those versions may be late.
            wanted = recent.union(*(held.targets for held in slot.history[-_RELEASES_KEPT:]))
            arrivals = {target: held for held in reversed(slot.history) for target in held.targets & wanted}
            yield from (held.opened for held in arrivals.values())
    # Keep the last accepted request. No read can refute a rejected one that arrives late, so this must.
    yield from [fact for fact, says in past.saying(VersionRequested) if says.outcome == "accepted"][-1:]
    # Only the roles that have a policy know whether a version took something that they need.
    if TEXT in past.slots:
        yield from [fact for fact in past.facts if isinstance(fact.says, Set | Seen)][-_TEXTS_KEPT:]
    grants = past.family(GRANT).values()
    if not any(slot.current for slot in grants):
        # Keep every removal of the last deploy, or restore would give back an Allow without its Deny.
        removals = [slot.emptied[-1] for slot in grants if slot.emptied]
        last = max((fact.at for fact in removals), default=NEVER)
        yield from (fact for fact in removals if fact.at > last - KEEP_ALL)


def _filling(slot: Slot) -> Iterator[Fact]:
    if slot.current:
        yield slot.current.opened
    for link in slot.links:
        if link.end == NEVER:
            yield from (link.first, link.opened)
    yield from (update.opened for update in slot.updates[-2:])
    # A secret that was moved off a disabled key still needs that key, so keep all since its last new value.
    sets = [(n, fact.says) for n, fact in enumerate(slot.facts) if isinstance(fact.says, Set)]
    if sets and sets[-1][1].needs_old:
        yield from slot.facts[max((n for n, says in sets if not says.needs_old), default=0) :]
    yield from [f for f in slot.facts if isinstance(f.says, Seen) and f.says.state == "settled"][-1:]
