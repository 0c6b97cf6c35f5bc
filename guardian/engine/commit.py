"""Writes a judgement: each finding with its alerts, the last evaluation, and the next timer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from guardian.engine import announce
from guardian.engine.engine import Engine
from guardian.engine.verdict import Revision
from guardian.model.times import MINUTE, NEVER
from guardian.rules.episode import RuleContext
from guardian.store import backlinks, findings, resources, timers
from guardian.store.codec import decode
from guardian.store.findings import Record
from guardian.store.resources import LastEvaluation, Partition
from guardian.store.table import Key, Row

_MOST_FINDING_ROWS = 30
"""A finding and each of its alerts can be 100 KB, and DynamoDB takes 4 MB in a transaction."""
_FEW_BACKLINKS = 5
_FRESH_ENOUGH = MINUTE
"""A judgement that began longer ago than this is never committed despite news."""


@dataclass(frozen=True, slots=True)
class Committed:
    is_whole: bool = False
    revisions: Sequence[Revision] = ()
    guard: Mapping[Key, str] | None = None
    """If all was written, the token of a row that the next news or judgement will replace."""


@dataclass(slots=True)
class _Batch:
    revisions: list[Revision] = field(default_factory=list)
    puts: list[Row] = field(default_factory=list)
    deletes: list[Key] = field(default_factory=list)

    def commit(
        self,
        engine: Engine,
        puts: Sequence[Row],
        expect: Mapping[Key, str | None],
        deletes: Sequence[Key] = (),
    ) -> bool:
        if not engine.store.commit([*self.puts, *puts], [*self.deletes, *deletes], expect=expect):
            return False
        for revision in self.revisions:
            revision.log()
        return True


def commit(
    engine: Engine,
    context: RuleContext,
    partition: Partition,
    revisions: Sequence[Revision],
    after: LastEvaluation,
    removals: Sequence[Key],
    due: float,
) -> Committed:
    """Usually one transaction, which fails if news has replaced the timer. Then see `_despite_news`."""
    key, token, before = context.key, partition.timer.token, partition.last_evaluation
    *earlier, last = _batches(engine, revisions)
    done: list[Revision] = []
    # The last evaluation names new findings from the first commit on, so that a crash cannot orphan one.
    interim = replace(before, findings=tuple(dict.fromkeys((*before.findings, *after.findings))))
    for batch in earlier:
        timer = timers.row(key, context.now, partition.timer.cause)
        also = [timer, resources.last_evaluation_row(key, interim)]
        if not batch.commit(engine, also, {timer.key: token}):
            done = done or list(_despite_news(engine, context, partition, batch, interim).revisions)
            return Committed(revisions=done)
        token, done = timer.token, [*done, *batch.revisions]
    last.puts += engine.followups(context)
    last.deletes += removals
    timer = timers.row(key, due, partition.timer.cause)
    puts, deletes = ([timer], []) if due < NEVER else ([], [timer.key])
    expect = {timer.key: token}
    if not (context.graph.facts(key) or after.reach or after.watches or after.findings or after.listed_under):
        deletes.append(resources.last_evaluation_key(key))
    elif after != before or revisions:  # The row's new token stops a rival's `_despite_news`.
        puts.append(resources.last_evaluation_row(key, after))
    if partition.news and after.crowd is None:  # A crowd keeps the row, to compare its token with.
        deletes.append(resources.news_key(key))
        expect[resources.news_key(key)] = partition.news
    if last.commit(engine, puts, expect, deletes):
        return Committed(True, revisions, {timer.key: timer.token})
    return Committed(revisions=done) if done else _despite_news(engine, context, partition, last, after)


def _despite_news(
    engine: Engine, context: RuleContext, partition: Partition, batch: _Batch, after: LastEvaluation
) -> Committed:
    """News came during the judgement, and may be the very call that mends the harm. So findings wait for the
    next judgement, but only once: a role that gets an event every second must still get its verdict.

    The last evaluation's token keeps two workers apart here, and the timer stays due.
    """
    key, before = context.key, partition.last_evaluation
    if not engine.is_deployed or engine.clock() > context.now + _FRESH_ENOUGH:
        return Committed()
    if must_wait := bool(batch.revisions) and not before.was_overtaken:
        batch, after = _Batch(), replace(before, faults=after.faults, crowd=after.crowd)
    row = resources.last_evaluation_row(key, replace(after, was_overtaken=True))
    expect = {row.key: partition.last_token}
    for record in filter(None, (revision.before for revision in batch.revisions)):
        # The news may be `guardian resolve`, which must not be undone.
        stored = engine.store.get(findings.key_of(record.finding.id))
        if stored is None or decode(stored.body, Record) != record:
            return Committed()
        expect[stored.key] = stored.token
    if not batch.commit(engine, [row, timers.row(key, context.now, partition.timer.cause)], expect):
        return Committed()
    return Committed(revisions=batch.revisions, guard=None if must_wait else {row.key: row.token})


def _batches(engine: Engine, revisions: Sequence[Revision]) -> Iterator[_Batch]:
    batch = _Batch()
    for revision in revisions:
        before, after = revision.before, revision.after
        rows = [*announce.rows(engine, before, after), *_backlinks(engine, before, after)] if after else []
        if batch.revisions and len(batch.puts) + len(batch.deletes) + len(rows) >= _MOST_FINDING_ROWS:
            yield batch
            batch = _Batch()
        batch.revisions.append(revision)
        batch.puts += rows
        batch.deletes += [findings.key_of(before.finding.id)] if before and not after else []
    yield batch


def _backlinks(engine: Engine, before: Record | None, after: Record) -> list[Row]:
    """A few go in the commit. More are written ahead of it, which does no harm if it then fails."""

    def concerned(record: Record) -> set[str]:
        finding = record.finding
        arns = (finding.resource, *finding.affected, *(arn for path in finding.paths for arn in path))
        return {record.subject, *map(engine.catalog.key, arns)} - {record.key}

    rows = [
        backlinks.concern_row(key, after.key)
        for key in concerned(after) - (concerned(before) if before else set())
    ]
    if len(rows) <= _FEW_BACKLINKS:
        return rows
    engine.store.write(rows)
    return []
