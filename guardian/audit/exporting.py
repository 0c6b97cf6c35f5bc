"""Gathers what a verdict rests on, and disguises it."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from guardian import __version__
from guardian.audit.disguise import Disguise
from guardian.engine import exports
from guardian.engine.engine import Engine
from guardian.engine.evaluation import Evaluation
from guardian.engine.exports import Export, Outcome
from guardian.graph.reach import Graph
from guardian.model.facts import Fact
from guardian.model.findings import LIST_CAP, Finding
from guardian.store.resources import LoadedFacts
from guardian.store.table import Store


class _Consulted(LoadedFacts):
    """Notes which facts the rules asked for. An export holds just those."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.by_key: dict[str, Sequence[Fact]] = {}

    def facts(self, key: str) -> Sequence[Fact]:
        return self.by_key.setdefault(key, super().facts(key))


def export(engine: Engine, key: str, findings: Sequence[Finding], *, with_targets: bool) -> Export:
    """`with_targets` adds what the resource uses, since a function's harm is judged on its role."""
    known, disguise = _Consulted(engine.store), Disguise(engine.services)
    graph = engine.graph(known)
    subjects = list(dict.fromkeys([key, *(_targets(graph, key) if with_targets else ())]))
    plain = Export(
        about="Guardian export 1",
        version=__version__,
        findings=tuple(map(Outcome.of, findings)),
        now=engine.clock(),
        settling=engine.settling,
        at_once=engine.at_once,
        subjects=tuple(map(graph.arn, subjects)),
        facts=(),
    )
    exports.conclude(engine.services, (Evaluation.of(engine.context(it, graph)) for it in subjects), plain)
    # The rules load a resource's users only once it has a fault, and a missed harm may be a missed fault.
    for user in graph.users(key):
        graph.reach(user)
    facts = [fact for each in known.by_key.values() for fact in each]
    return replace(
        plain,
        facts=tuple(map(disguise.fact, facts)),
        subjects=tuple(map(disguise.text, plain.subjects)),
        findings=tuple(_renamed(each, disguise.text) for each in plain.findings),
    )


def unreproduced(engine: Engine, made: Export) -> list[Outcome]:
    """The recorded findings that a replay of the export does not give."""
    again = {_comparable(Outcome.of(each)) for each in exports.replay(engine.services, made).findings}
    return [each for each in made.findings if _comparable(each) not in again]


def _targets(graph: Graph, key: str) -> Iterator[str]:
    yield from filter(None, [graph.catalog.owner(key)])
    yield from graph.reach(key)


def _renamed(outcome: Outcome, rename: Callable[[str], str]) -> Outcome:
    affected = tuple(sorted(map(rename, outcome.affected)))
    return replace(outcome, resource=rename(outcome.resource), affected=affected)


def _comparable(outcome: Outcome) -> Outcome:
    """Which hundred of a crowd a finding lists depends on their names."""
    return replace(outcome, affected=()) if len(outcome.affected) >= LIST_CAP else outcome
