"""Findings, newest first. The shelves that a filter allows are merged lazily, so a page reads little else."""

import heapq
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import groupby, product

from guardian.audit import neighbours
from guardian.audit.filters import Filters, actor_name, is_pattern, is_session
from guardian.audit.names import names_of
from guardian.audit.paging import Cursor, Page, first_fetch
from guardian.graph.reach import Graph
from guardian.model import drills
from guardian.model.errors import GuardianError
from guardian.model.findings import Finding, Rule, Severity, Status
from guardian.model.kinds import Catalog
from guardian.model.spelling import by_prefix
from guardian.model.times import iso
from guardian.store import findings
from guardian.store.codec import decode
from guardian.store.findings import Record
from guardian.store.resources import StoredFacts
from guardian.store.table import Index, Row, Store


def search(
    store: Store, catalog: Catalog, filters: Filters, *, limit: int | None = None, after: Cursor | None = None
) -> Page[Finding]:
    return Page((each.finding for each in records(store, catalog, filters, limit, after)), limit, cursor_of)


def records(
    store: Store, catalog: Catalog, filters: Filters, limit: int | None = None, after: Cursor | None = None
) -> Iterator[Record]:
    """`limit` only sizes the requests."""
    graph = Graph(StoredFacts(store), catalog)
    pattern = filters.resource if is_pattern(filters.resource) else None
    key = catalog.key(filters.resource) if filters.resource and not pattern else None
    shelves = [
        findings.shelf(*each)
        for each in product(filters.rules or Rule, filters.severities or Severity, filters.statuses or Status)
    ]
    sources = list(product(_places(store, graph, key, filters.actor), shelves))
    low, high = _bounds(filters, after)
    size = first_fetch(limit, len(sources))
    streams = [
        store.query(partition, index=index, prefix=shelf, low=low, high=high, descending=True, page=size)
        for (index, partition), shelf in sources
    ]
    return (
        record
        for record in _merged(streams)
        if (after is None or cursor_of(record.finding) < after)
        and (key is None or _concerns(graph, record, key))
        and (pattern is None or _matches(catalog, record.finding, pattern))
        and (not filters.accounts or record.finding.account in filters.accounts)
        and _is_by(record.finding, filters.actor)
        and (drills.PREFIX in (filters.resource or "") or not drills.is_drill(record.finding))
    )


def cursor_of(finding: Finding) -> Cursor:
    return Cursor(finding.opened_at, finding.id)


def require(store: Store, typed: str) -> tuple[Record, str]:
    """A finding by its id or the start of that, with its row's token."""
    name = typed.strip().lower()
    row = store.get(findings.key_of(name)) if name.isprintable() else None
    if row is None:
        whole = by_prefix(name, (record.finding.id for record in findings.everything(store)), "finding")
        row = store.get(findings.key_of(whole)) if whole else None
    if row is None:
        raise GuardianError(
            f"There is no finding {typed!r}. `guardian findings` lists them. "
            "For one from a replay or a scan, add --db FILE."
        )
    return decode(row.body, Record), row.token


def _places(store: Store, graph: Graph, key: str | None, actor: str | None) -> list[tuple[Index, str]]:
    name = actor_name(actor) if actor and not is_pattern(actor) else None
    if key is None:
        return [findings.place(actor=name)]
    places = (findings.place(each, name) for each in (key, *sorted(neighbours.concerning(store, graph, key))))
    # Most neighbours have no findings, and one request says so for all their shelves.
    return [
        (index, partition)
        for index, partition in places
        if next(store.query(partition, index=index, page=1), None)
    ]


def _bounds(filters: Filters, after: Cursor | None) -> tuple[str, str | None]:
    since, until = filters.period.since, filters.period.until
    ends = [] if until is None else [f"{iso(until)}#~"]
    ends += [f"{after.time}#{after.id}"] if after else []
    return "" if since is None else iso(since), min(ends, default=None)


def _merged(streams: list[Iterator[Row]]) -> Iterator[Record]:
    def position(record: Record) -> Cursor:
        return cursor_of(record.finding)

    shelves = ((decode(row.body, Record) for row in rows) for rows in streams)
    # A finding that changes while we read can be met on its old shelf and on its new one.
    for _, same in groupby(heapq.merge(*shelves, key=position, reverse=True), position):
        yield max(same, key=lambda record: record.revision)


def _concerns(graph: Graph, record: Record, key: str) -> bool:
    finding = record.finding
    named = (record.key, record.subject, *map(graph.catalog.key, finding.affected))
    # A version or an alias is its function's ARN with a qualifier, and an image its repository's.
    if any(each == key or each.startswith((f"{key}:", f"{key}@")) for each in named):
        return True
    if any(graph.catalog.key(arn) == key for path in finding.paths for arn in path):
        return True
    # The list is capped, so the graph must say whether it is among the rest.
    return finding.affected_total > len(finding.affected) and any(
        use.end > record.start and (record.end is None or use.start < record.end)
        for use in graph.reach(key).get(record.key, ())
    )


def _matches(catalog: Catalog, finding: Finding, pattern: str) -> bool:
    arns = {finding.resource, *finding.affected, *(arn for path in finding.paths for arn in path)}
    spellings = (spelling for arn in arns for spelling in (arn.lower(), *names_of(catalog, arn)))
    return any(fnmatchcase(spelling, pattern.lower()) for spelling in spellings)


def _is_by(finding: Finding, actor: str | None) -> bool:
    """The index has matched a plain name already. It knows neither sessions nor patterns."""
    if actor is None or not (is_session(actor) or is_pattern(actor)):
        return True
    if finding.actor is None:
        return False
    principal, session = finding.actor.principal, finding.actor.session
    spellings = (
        (session,) if is_session(actor) else (principal, principal.rpartition(":")[2], finding.actor.name)
    )
    return any(fnmatchcase(each.lower(), actor.lower()) for each in spellings if each)
