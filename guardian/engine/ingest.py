"""Ingest only appends facts and sets timers. It reads nothing, so its work is the same in any account."""

from collections.abc import Iterable, Iterator, Sequence

from guardian.engine.engine import Engine
from guardian.model.calls import Call
from guardian.model.facts import Fact, Implied, Seen, Set, UpdateRejected, UpdateStarted
from guardian.model.times import DAY
from guardian.services.registry import Meaning
from guardian.store import backlinks, history, resources, timers
from guardian.store.table import Row


def ingest(engine: Engine, calls: Iterable[Call]) -> set[str]:
    """Returns the keys that are now due. Doing it again, whole or after a crash, changes no verdict."""
    now = engine.clock()
    meanings = [(call, engine.services.interpret(call, now)) for call in calls]
    entries = (row for call, meaning in meanings for row in history_rows(engine, call, meaning))
    return append(engine, [fact for _, meaning in meanings for fact in meaning.facts], entries)


def append(engine: Engine, facts: Sequence[Fact], also: Iterable[Row] = ()) -> set[str]:
    """The caller must retry if this fails: facts may be stored that no timer points at."""
    sources = {engine.catalog.key(fact.resource): fact.source for fact in facts}
    engine.store.write([*(_fact_row(engine, fact) for fact in facts), *also])
    # Timers go last. A judge that saw this timer's token is then sure to have seen the facts.
    now = engine.clock()
    engine.store.write([timers.row(key, now, timers.cause_of(by)) for key, by in sources.items()])
    return set(sources)


def _fact_row(engine: Engine, fact: Fact) -> Row:
    # An AWS session's facts, such as a slow delete that it began, are never superseded. So they expire.
    expires = None if engine.catalog.knows(fact.resource) else engine.expiry(fact.received, 2 * DAY)
    return resources.fact_row(engine.catalog.key(fact.resource), fact, expires)


def history_rows(engine: Engine, call: Call, meaning: Meaning) -> Iterator[Row]:
    expires = engine.expiry(call.at)
    for arn in meaning.touched:
        related = (target for fact in meaning.facts if fact.resource == arn for target in _targets(fact))
        entry = history.Entry(arn, call.at, meaning.source, tuple(dict.fromkeys(related)))
        key = engine.catalog.key(arn)
        yield history.row_of(key, entry, expires)
        yield from (backlinks.referrer_row(engine.catalog.key(each), key, expires) for each in entry.related)


def _targets(fact: Fact) -> list[str]:
    match fact.says:
        case Set(refs=refs) | UpdateStarted(refs=refs) | Seen(refs=refs) | Implied(refs=refs):
            return [ref.arn for ref in refs or ()]
        case UpdateRejected(target=target):
            return [target]
    return []
