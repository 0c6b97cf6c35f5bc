"""Keeps references stored under their targets, and finds the neighbours that a change concerns."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.engine.evaluation import watched_by
from guardian.graph import policies
from guardian.graph.reach import Graph
from guardian.model.arns import Arn
from guardian.rules import SPECS, needs
from guardian.rules.episode import RuleContext
from guardian.store import resources, timers
from guardian.store.resources import LastEvaluation
from guardian.store.table import Key

_MOST_REMOVALS = 40
"""References are removed in the verdict's own commit, which has room for only so many."""
_TO_REMOVE = ""
"""The digest of a reference that has ended, and that a later commit must remove."""


@dataclass(frozen=True, slots=True)
class Linking:
    last_evaluation: LastEvaluation
    removals: Sequence[Key]
    added: Sequence[str]
    """The targets under which the resource has just been stored, as a user or a watcher."""
    has_woken: bool


def link(
    engine: Engine, context: RuleContext, before: LastEvaluation, watches: Iterable[str], cause: str = ""
) -> Linking:
    """Add references and wake neighbours now, which is harmless to repeat. The caller commits the rest."""
    graph, key, store = context.graph, context.key, engine.store
    reach = graph.reach(key)
    digests = {
        target: digest([(use.start, use.end, use.bound, use.sufferer, use.links[-1].binds) for use in uses])
        for target, uses in reach.items()
    }
    watched = watched_by(context).union(watches) - {key}
    if (names := graph.names(key)) and graph.users(key):
        # Only an image in use watches its tags, or each push of `:latest` would wake every earlier image.
        watched.update(names)
    newly_used = [target for target in reach if target not in before.reach]
    newly_watched = watched.difference(before.watches)
    added = [
        *(resources.dependant_row(each, "user", key, reach[each][-1].path[-1]) for each in newly_used),
        *(resources.dependant_row(each, "watcher", key, each) for each in newly_watched),
    ]
    dropped = [target for target in before.reach if target not in reach]
    unwatched = [other for other in before.watches if other not in watched]
    removals = [
        *(resources.dependant_key(target, "user", key) for target in dropped[:_MOST_REMOVALS]),
        *(resources.dependant_key(other, "watcher", key) for other in unwatched[: _MOST_REMOVALS // 4]),
    ]
    last_evaluation = replace(
        before,
        arn=context.arn,
        reach=digests | dict.fromkeys(dropped[_MOST_REMOVALS:], _TO_REMOVE),
        watches=tuple(sorted([*watched, *unwatched[_MOST_REMOVALS // 4 :]])),
        # A trust policy's references do not lead on from a role's users, so they wake none.
        links=digest(
            [(it.target, it.start, it.end, it.binds) for it in context.timeline.links() if not it.only]
        ),
        facts=digest(sorted(fact.id for fact in graph.facts(key))),
        listed_under=listing(context, has_users=False),
    )
    woken = {target for target in (*digests, *dropped) if before.reach.get(target) != digests.get(target)}
    if last_evaluation.facts != before.facts:  # A role's verdict rests on what its users need of it.
        woken.update(role for role in needs.roles_behind(graph, key) if policies.narrowings(graph, role))
    # A harm keeps the cause that it has, or a thousand new users of a stripped role would delay its alert.
    harmful = {t: _own_cause(graph, t) for t in woken if engine.is_deployed and _suffers_from(context, t)}
    news = list(map(resources.news_row, harmful))
    if last_evaluation.links != before.links:
        woken.update(graph.users(key))
    if last_evaluation.facts != before.facts:
        woken.update(graph.watchers(key))
    if added or news:
        store.write([*added, *news])
    if woken := woken - {key}:
        store.write([timers.row(other, context.now, harmful.get(other, cause)) for other in woken])
    return Linking(last_evaluation, removals, [*newly_used, *newly_watched], has_woken=bool(woken))


def recheck(engine: Engine, context: RuleContext, linking: Linking) -> bool:
    """Must the resource be judged again? A target that changed after we read it, but before our reference was
    under it, has neither woken us nor counted us among its users."""
    fresh = engine.graph()
    if changed := [key for key in linking.added if fresh.facts(key) != context.graph.facts(key)]:
        engine.store.write(map(resources.news_row, changed))
        engine.store.write([timers.row(key, context.now, _own_cause(fresh, key)) for key in changed])
    has_more_to_remove = _TO_REMOVE in linking.last_evaluation.reach.values()
    return bool(changed) or has_more_to_remove


def _own_cause(graph: Graph, key: str) -> str:
    last = max((fact for fact in graph.facts(key) if not fact.is_read), key=lambda it: it.at, default=None)
    return timers.cause_of(last.source) if last else ""


def _suffers_from(context: RuleContext, target: str) -> bool:
    """Would the target's rules find anything, were this workload its only user?"""
    graph = context.graph.among(target, {context.key: target})
    alone = RuleContext(graph, target, context.now, context.settling, at_once=True)
    return any(any(spec.episodes(alone)) for spec in SPECS.values() if list(spec.faults(alone)))


def link_all(engine: Engine, keys: Iterable[str]) -> Graph:
    """Put every reference in place before any verdict, where nothing else writes. Returns the graph."""
    graph = engine.graph()
    for key in sorted(keys):
        before = resources.last_evaluation(engine.store, key)
        linking = link(engine, engine.context(key, graph), before, before.watches)
        engine.store.write([resources.last_evaluation_row(key, linking.last_evaluation)], linking.removals)
    graph.forget_users()
    return graph


def listing(context: RuleContext, *, has_users: bool) -> str | None:
    timeline = context.timeline
    if timeline.incarnation and timeline.kind.discover:
        return resources.listing(timeline.kind.name, Arn.parse(context.key).region)
    return resources.USED if has_users else None


def digest(values: Sequence[object]) -> str:
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest() if values else ""
