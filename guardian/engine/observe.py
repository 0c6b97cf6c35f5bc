"""Turns a live read into facts, and stores those that are news."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from guardian.engine.directory import traffic
from guardian.engine.engine import Engine
from guardian.graph.freshness import CLOCK_SLACK, FRESH, stale_reads
from guardian.graph.joins import ends_of
from guardian.graph.reach import Graph
from guardian.graph.timeline import Timeline
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.facts import (
    EXISTENCE,
    Cleared,
    Fact,
    Gone,
    Seen,
    Set,
    Source,
    Statement,
    VersionRequested,
)
from guardian.model.kinds import Hints, Kind, Reading
from guardian.model.mentions import MENTIONS, mentioning
from guardian.model.placeholders import is_placeholder
from guardian.model.reading import surprises_as_unknown
from guardian.model.times import NEVER
from guardian.model.traits import ChecksItsImage, OutlastsTargets
from guardian.rules.left_behind.unpublished import deploys
from guardian.store import resources, timers
from guardian.store.codec import decode, encode
from guardian.store.table import COMMIT_LIMIT
from guardian.store.timers import Timer


@dataclass(frozen=True, slots=True)
class Observation:
    arn: str
    at: float
    reading: Reading | None = None
    """None if the read failed or is stale."""
    errors: tuple[Unreadable, ...] = ()
    """What could not be read, and why."""
    is_stale: bool = False
    """The read contradicts an event of a few seconds before, and must be repeated."""
    has_news: bool = False

    @property
    def unknown(self) -> tuple[str, ...]:
        return tuple(map(str, self.errors))

    @property
    def source(self) -> Source:
        return Source(f"read-{self.at:.3f}", "LiveRead", "read")

    def shows(self, slot: str | None) -> bool:
        """Did the read cover this slot? None asks whether it covered every slot."""
        if self.reading is None or self.reading.may_be_idle:
            return False
        if not self.errors:
            return True
        is_listed = slot is not None and slot.startswith(self.reading.complete)
        return is_listed or any(says.slot == slot for says in self.reading.statements)


def can_read(engine: Engine, arn: str) -> bool:
    if engine.aws is None or engine.catalog.kind(arn).read is None or is_placeholder(arn):
        return False
    # Asking our own account about another's resource would answer "no such thing".
    return Arn.parse(arn).account in ("", "aws", engine.aws.account)


def observe(
    engine: Engine,
    arn: str,
    graph: Graph | None = None,
    *,
    requested: VersionRequested | None = None,
    newest_release: bool = False,
    listed: Observation | None = None,
    is_swept: bool = False,
    keep: Callable[[str, Sequence[Fact]], object] | None = None,
) -> Observation:
    """Read one resource. If anything changed, it is stored and the resource is due.

    `listed` is its entry in an `inventory`, which stands in for the read. `keep` stands in for `store_news`.
    The other keywords add to its `Hints`, for the gate, which asks about a request that is not stored yet.
    """
    key = engine.catalog.key(arn)
    graph = graph or engine.graph()
    timeline, read = graph.timeline(key), engine.catalog.kind(arn).read
    # A read is dated from its start: what it shows may be as old as that.
    at = listed.at if listed else engine.clock()
    try:
        if engine.aws is None or read is None or not can_read(engine, arn):
            return Observation(arn, at, errors=(Unreadable(f"{arn} is out of this account's sight"),))
        hints = _hints(graph, timeline, requested, newest_release)
        with surprises_as_unknown(f"read {timeline.kind.name}"):
            reading = listed.reading if listed and listed.reading else read(engine.aws, arn, hints)
            # A null where a name should be must not be stored: no later judgement could load the row.
            decode(encode(reading.statements), tuple[Statement, ...])
    except Unreadable as error:
        return Observation(arn, at, errors=(error,))
    source = Observation(arn, at).source
    statements = [*reading.statements, *_emptied(timeline, reading)]
    if reading.environment is not None:
        named = engine.directory.mentioned(engine, graph, arn, reading.environment, is_swept=is_swept)
        statements += [mentioning(named)] if named or MENTIONS in timeline.slots else []
        reading = replace(reading, environment=None)
    if any(isinstance(says, Gone) for says in statements):
        statements += traffic(engine, graph, arn)
    facts = [Fact(reading.arn or arn, at, says, source, at) for says in statements]
    if source.id in stale_reads([*graph.facts(key), *facts]):
        return Observation(arn, at, is_stale=True)
    # A read that agrees with what was assumed of a tie or a hidden value is news too: it settles the doubt.
    is_awaited = timeline.in_doubt_since < NEVER or _has_target_returned(graph, timeline)
    news = facts if is_awaited else _news(timeline, graph.facts(key), facts)
    if news:
        (keep or partial(store_news, engine))(key, news)
    return Observation(arn, at, reading, reading.unread, has_news=bool(news))


def inventory(engine: Engine, kind: Kind, region: str) -> Iterator[Observation]:
    """What a list shows of each resource. Nothing is stored until it is given to `observe`."""
    at = engine.clock()
    if engine.aws is not None and kind.inventory:
        yield from (Observation(arn, at, reading) for arn, reading in kind.inventory(engine.aws, region))


def _hints(
    graph: Graph, timeline: Timeline, requested: VersionRequested | None, newest_release: bool
) -> Hints:
    since = timeline.incarnation.start if timeline.incarnation else 0
    last = {name: slot.updates[-1] for name, slot in timeline.slots.items() if slot.updates}
    requests = [says for _, says in timeline.saying(VersionRequested)]
    images = timeline.links() if timeline.kind.has(ChecksItsImage) else ()
    return Hints(
        {name: update.started for name, update in last.items() if update.start >= since},
        requested or (requests[-1] if requests else None),
        newest_release or any(not deploy.publish for deploy in deploys(timeline)),
        frozenset(link.arn for link in images if _was_never_found(graph, link.target)),
        bool(timeline.facts),
        frozenset(link.arn for link in ends_of(timeline) if not graph.timeline(link.target).absence),
    )


def _was_never_found(graph: Graph, key: str) -> bool:
    if graph.container(key) is None:
        return False
    timeline = graph.timeline(key)
    return bool(timeline.facts) and not timeline.incarnations and all(fact.is_read for fact in timeline.facts)


def _has_target_returned(graph: Graph, timeline: Timeline) -> bool:
    """Once a target is back, an unchanged read is news: it shows that a mapping or trust policy works."""
    if not timeline.kind.has(OutlastsTargets):
        return False
    last = max((fact.at for fact in timeline.facts if fact.is_read), default=NEVER)
    held = (link.target for link in timeline.links() if link.end == NEVER)
    targets = (graph.timeline(graph.catalog.owner(key) or key).incarnations for key in held)
    return any(incarnations and incarnations[-1].start + FRESH > last for incarnations in targets)


def _emptied(timeline: Timeline, reading: Reading) -> Iterator[Statement]:
    shown = {says.slot for says in reading.statements}
    for name, slot in timeline.slots.items():
        if name.startswith(reading.complete) and name not in shown and (slot.current or slot.running):
            yield Cleared(name)


def _news(timeline: Timeline, own: Sequence[Fact], facts: list[Fact]) -> list[Fact]:
    own_ids = {fact.id for fact in own}
    last = {fact.says.slot: fact for fact in timeline.facts if fact.id in own_ids}
    existence = next(fact.says for fact in facts if fact.says.slot == EXISTENCE)
    known = last.get(EXISTENCE)
    is_agreed = isinstance(existence, Gone) == (timeline.absence is not None)
    # The resource may have been recreated, with empty slots, so then every fact of the read is news.
    if not (known and known.is_read and known.says == existence and is_agreed):
        return facts
    return [fact for fact in facts if not _repeats(fact.says, last.get(fact.says.slot))]


def _repeats(says: Statement, last: Fact | None) -> bool:
    if last is None or not isinstance(says, Seen):
        return last is not None and says == last.says
    if says.rebinds and says.since is not None and says.since > last.at + CLOCK_SLACK:
        return False
    known = last.says
    if isinstance(known, Set):
        if known.needs_old:  # only a read shows whether a secret's value followed it to its new key
            return False
        known = Seen(known.slot, known.value, known.refs, known.part, known.document)
    return isinstance(known, Seen) and replace(says, since=known.since, rebinds=known.rebinds) == known


def store_news(
    engine: Engine, key: str, news: Sequence[Fact], held: Timer | None = None, cause: str = ""
) -> Timer | None:
    """Store what a read showed, and make the resource due. Its own judge gives the timer that it holds, and
    gets it back unless other news has replaced it."""
    # Nobody retries a read, and the next would find no news. So facts and their timer go in together,
    # with existence last: while it is missing, the next read stores everything again.
    rows = [resources.fact_row(key, fact) for fact in sorted(news, key=lambda it: it.says.slot == EXISTENCE)]
    size = COMMIT_LIMIT - 1
    for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
        if held and engine.store.commit(
            [*batch, new := timers.JUDGEMENTS.row_of(held)], expect={new.key: held.token}
        ):
            held = Timer.of(new)
        else:
            held = None
            engine.store.commit([*batch, timers.row(key, engine.clock(), cause)], expect={})
    return held
