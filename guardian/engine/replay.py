"""Runs the engine over saved events, on their own clock."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice

import msgspec

from guardian.engine import neighbours
from guardian.engine.engine import Engine
from guardian.engine.ingest import append, history_rows
from guardian.engine.judge import judge
from guardian.engine.replay_calls import interpret
from guardian.engine.replay_result import (
    ReplayResult,
    UnjudgedDelete,
    account_of,
    soonest_first,
    unjudged_delete,
)
from guardian.engine.schedule import judge_due
from guardian.model.calls import Call
from guardian.model.facts import Fact
from guardian.model.findings import Pending
from guardian.model.times import NEVER
from guardian.services.registry import Services
from guardian.store import findings, resources, timers
from guardian.store.codec import decode, encode
from guardian.store.spool import Spool
from guardian.store.sqlite import SqliteStore
from guardian.store.table import Key, Row, Store, sortable

_CLOCK = Key("replay", "clock")
_CALLS_AT_ONCE = 10_000


def replay(
    store: SqliteStore,
    services: Services,
    calls: Iterable[Call],
    *,
    last: float,
    settling: float,
    latest: float = NEVER,
) -> ReplayResult:
    """The clock runs on by the settling period from `last`, the time of the last record, relevant or not.

    A stored clock past `latest` is dropped: the first release let a record from the future set it.
    """
    with store.transaction():
        earlier = store.get(_CLOCK)
        stored = decode(earlier.body, float) if earlier else 0
        # Adding older events to a record must not turn its clock back.
        now = max(last + settling, stored if stored <= latest else 0)
        if earlier is None or earlier.body != encode(now):
            store.write([Row(_CLOCK, encode(now))])
        engine = Engine(store=store, services=services, clock=lambda: now, settling=settling)
        keys: set[str] = set()
        problems: list[str] = []
        rest = iter(calls)
        while batch := list(islice(rest, _CALLS_AT_ONCE)):
            keys |= _append_new(engine, batch, problems, may_repeat=earlier is not None)
        faults = _judge_by_account(engine, keys)
        return ReplayResult.of(
            findings.everything(store), pending(engine), faults, _unjudged(engine, store), problems
        )


def spool_calls(spool: Spool, calls: Sequence[Call]) -> None:
    """Only one process can write the record, so the others leave their calls here."""
    spool.add([("", f"{sortable(calls[0].at)} {calls[0].id}", msgspec.json.encode(calls))])


def spooled_calls(spool: Spool) -> Iterator[Call]:
    for account in spool.accounts():
        for body in spool.bodies(account):
            yield from msgspec.json.decode(body, type=list[Call])


def _judge_by_account(engine: Engine, changed: Iterable[str]) -> Mapping[str, Exception]:
    """A graph keeps all that it loads, so each account gets its own."""
    graph = engine.graph()
    for keys in _by_account(changed):
        graph = neighbours.link_all(engine, keys)
    for keys in _by_account(timer.key for timer in timers.in_order(engine.store))[:-1]:
        own = engine.graph()
        for key in keys:
            with suppress(Exception):  # It stays due, and its fault is met again below.
                judge(engine, key, own)
    return judge_due(engine, graph=graph).faults


def _unjudged(engine: Engine, store: SqliteStore) -> Iterator[UnjudgedDelete]:
    """Those of earlier replays too, unless older events have since shown the resource's creation."""
    for keys in _by_account(store.partitions(resources.partition(""))):
        graph = engine.graph()
        yield from filter(None, (unjudged_delete(graph, key) for key in keys))


def _by_account(keys: Iterable[str]) -> list[list[str]]:
    return [list(same) for _, same in groupby(sorted(keys, key=account_of), key=account_of)]


def _append_new(engine: Engine, calls: Sequence[Call], problems: list[str], *, may_repeat: bool) -> set[str]:
    facts: list[Fact] = []
    entries: list[Row] = []
    for call, meaning in interpret(engine.services, calls, problems):
        rows = list(history_rows(engine, call, meaning))
        if not (may_repeat and all(engine.store.get(row.key) for row in rows)):
            facts += meaning.facts
            entries += rows
    return append(engine, facts, entries)


def pending(engine: Engine) -> list[Pending]:
    """The harms whose deadlines have not come yet."""
    return soonest_first(
        each
        for timer in timers.in_order(engine.store)
        for each in resources.last_evaluation(engine.store, timer.key).pending
    )


def stopped_at(store: Store) -> float | None:
    """Where the clock of the replay that filled this store stopped. None if no replay did."""
    row = store.get(_CLOCK)
    return decode(row.body, float) if row else None
