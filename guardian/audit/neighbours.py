"""The keys around a resource, past ones included. Facts are pruned, so they are only one of the sources."""

from collections.abc import Callable
from itertools import islice

from guardian.graph.reach import Graph
from guardian.store import backlinks, findings, history
from guardian.store.table import Store

_MOST_ROWS = 100


def concerning(store: Store, graph: Graph, key: str) -> set[str]:
    """The other resources whose findings may concern this one: its parts, and what it has used."""
    inside = (each for each in graph.watchers(key) if each.startswith((f"{key}:", f"{key}@")))
    # A finding names only its first hundred sufferers, so the rest have no backlink.
    return {*backlinks.concerns(store, key), *inside, *graph.reach(key)} - {key}


def used_by(store: Store, graph: Graph, key: str) -> set[str]:
    """All that it has led to, or that a call tried to point it at."""

    def targets(here: str) -> set[str]:
        entries = islice(history.entries(store, here, descending=True, page=_MOST_ROWS), _MOST_ROWS)
        linked = {link.target for slot in graph.timeline(here).slots.values() for link in slot.links}
        return linked | {graph.catalog.key(arn) for entry in entries for arn in entry.related}

    return _onward(key, targets) | backlinks.concerns(store, key)


def users_of(store: Store, graph: Graph, key: str) -> set[str]:
    """All that has led to it, and what follows it or lies inside it."""
    found = _onward(key, lambda here: backlinks.referrers(store, here))
    found.update(graph.users(key), graph.watchers(key))
    found.update(graph.catalog.key(arn) for use in graph.uses(key) for arn in use.path)
    # A use that only a read showed has no backlink.
    for record in islice(findings.listed(store, key, page=_MOST_ROWS), _MOST_ROWS):
        arns = (*record.finding.affected, *(arn for path in record.finding.paths for arn in path))
        found.update((record.subject, *map(graph.catalog.key, arns)))
    return found - {key}


def _onward(start: str, next_to: Callable[[str], set[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        new = next_to(waiting.pop()) - found
        waiting += new
        found |= new
    return found - {start}
