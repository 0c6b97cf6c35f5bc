"""What a change would do to an account, given what live reads have shown of it. It reads nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from guardian.engine.engine import Engine
from guardian.engine.evaluation import Conclusion, conclusions, evaluate
from guardian.graph.reach import Graph
from guardian.model.facts import Exists, Fact, Ref, Seen, Source
from guardian.model.findings import Rule
from guardian.model.times import NEVER

ProposedFacts = Callable[[Graph, float], Sequence[Fact]]
"""The facts of a plan or a call, given the account and a time. They must be dated after what was read."""
ListedRoles = dict[str, tuple[float, list[str]]]
"""By ARN: when a survey listed it, and with which roles."""

_LISTING = Source("listing", "LiveRead", "read")


@dataclass(frozen=True, slots=True)
class Forecast:
    conclusions: list[Conclusion]
    """What the change would cause, including what a later part of it would mend."""
    is_used: bool
    """A live workload reaches a target, whether or not the change would harm it."""
    unknown: list[str]
    """The failed reads that may hide a user or a harm."""


def suppose(
    change: ProposedFacts, targets: Collection[str], listed: ListedRoles, engine: Engine
) -> tuple[list[Conclusion], bool]:
    """What the change would cause, and whether a live workload reaches a target."""
    graph, now = engine.graph(), engine.clock()
    facts = change(graph, now)
    end = max([now, *(fact.at for fact in facts)])
    unread = list(_only_listed(listed, targets, facts, engine))
    found = conclusions(evaluate(graph, [*unread, *facts], now=end, settling=engine.settling), facts)
    with_parts = (each for key in map(engine.catalog.key, targets) for each in (key, *graph.watchers(key)))
    return found, bool(unread) or any(
        next(graph.uses_at(key, now, Rule.DELETED_IN_USE), None) for key in with_parts
    )


def _only_listed(
    listed: ListedRoles, targets: Collection[str], change: Sequence[Fact], engine: Engine
) -> Iterator[Fact]:
    """ListFunctions has shown a role's user, even if GetFunction is then throttled. Nothing is stored, so
    the first read that works replaces these facts."""
    key = engine.catalog.key
    sought, changed = set(map(key, targets)), {key(fact.resource) for fact in change}
    for arn, (at, roles) in listed.items():
        refs = tuple(Ref(role) for role in roles if key(role) in sought)
        if refs and key(arn) not in changed and not is_known(key(arn), engine):
            yield from (Fact(arn, at, says, _LISTING) for says in (Exists(), Seen("listed", refs=refs)))


def is_known(key: str, engine: Engine) -> bool:
    timeline = engine.graph().timeline(key)
    present = timeline.incarnation
    return timeline.absence is not None or (present is not None and present.known_from < NEVER)
