"""Judges one resource. Each stage is one call in `judge` or `_conclude`:

load      the resource's partition: its timer, its last evaluation, its facts
claim     put its timer off, so that a run which dies here does not die here again and again
weigh     read the traffic of a store that was deleted
choose    which of its users the rules see
evaluate  run the rules, and pair each episode with its finding
confirm   read AWS, and evaluate again if that was news
decide    which findings open, change or close
link      store its references under their targets, and wake the neighbours that a change concerns
commit    findings, alerts, last evaluation and next timer
prune     drop the facts that the present no longer rests on
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from guardian.engine import commit, confirmation, neighbours, pairing, pruning, users, verdict
from guardian.engine.engine import Engine
from guardian.engine.evaluation import Evaluation
from guardian.engine.observe import Observation, can_read, observe, store_news
from guardian.engine.verification import Verifier
from guardian.engine.weighing import weigh
from guardian.graph.reach import Graph
from guardian.model.decisions import log_decision
from guardian.model.facts import Fact
from guardian.model.times import HOUR, MINUTE, NEVER, iso
from guardian.rules import data_lost
from guardian.rules.episode import Episode, RuleContext
from guardian.store import findings, resources, sweeps, timers
from guardian.store.findings import Record
from guardian.store.leases import LeaseLost
from guardian.store.resources import LastEvaluation, Partition

CLAIM = 5 * MINUTE
"""Longer than the work function's timeout."""
_MOST_READS = 40
_READING_SECONDS = 20
"""What the reads of one judgement show is kept, so the next judgement goes on from there."""
_DEBOUNCE_ABOVE_FACTS = 150
_DEBOUNCE_PER_FACT = 0.25
_DEBOUNCE_SLACK = 15
"""By how many seconds debouncing may delay a busy resource's own alert."""


@dataclass(frozen=True, slots=True)
class Judgement:
    is_whole: bool = False
    """False if the resource was not due, or if news or another worker came first."""
    next_due: float = NEVER
    """The earliest of the timers that it wrote, which the index may not show yet."""
    revisions: Sequence[verdict.Revision] = ()
    """The changes to findings that it committed."""


@dataclass(frozen=True, slots=True)
class _Snapshot:
    context: RuleContext
    """With every user. The episodes come from `scope.narrow` of it."""
    episodes: Sequence[Episode]
    """All that the facts show, which pruning goes by."""
    records: list[Record]
    pairs: list[verdict.Pair]
    """The episodes whose findings can still change."""


def judge(engine: Engine, key: str, graph: Graph | None = None, token: str | None = None) -> Judgement:
    """`token` is the timer's, if the caller has read it. Pass a graph only where nothing else can write."""
    partition = _load(engine, key, graph, token)
    if partition is None or partition.timer.due > engine.clock():
        return Judgement(next_due=partition.timer.due if partition else NEVER)
    if (rest := partition.last_evaluation.rests_until) > engine.clock():
        timers.JUDGEMENTS.move(engine.store, partition.timer, rest)
        return Judgement(next_due=rest)
    try:
        return _judge(engine, _Turn(engine, partition), graph)
    except LeaseLost:
        return Judgement(next_due=engine.clock())


def _judge(engine: Engine, turn: "_Turn", graph: Graph | None) -> Judgement:
    key, known = turn.partition.timer.key, turn.partition.known
    # A timer that is long overdue may be so because its judgement, however small, kills every run.
    timer = turn.partition.timer
    if not turn.partition.is_small or timer.is_claimed or timer.due < engine.clock() - CLAIM:
        turn.claim()
    context = engine.context(key, graph or engine.graph(known))
    verifier = Verifier(engine, turn.read)
    if (deleted_at := data_lost.unweighed(context)) and can_read(engine, key):
        verifier.why_unweighed = turn.weigh(context.arn, deleted_at)
        context = engine.context(key, engine.graph(known))
    scope = _choose(engine, context, turn)
    snapshot = _evaluate(engine, context, turn.partition, scope)
    while fresh := verifier.read(_to_read(engine, snapshot, verifier)):
        if any(each.has_news for each in fresh):
            context = engine.context(key, engine.graph(known))
            # The first read of a role can show that it is gone. The users that could wait are then needed.
            if users.have_faults_changed(snapshot.context, context):
                scope = _choose(engine, context, turn)
            snapshot = _evaluate(engine, context, turn.partition, scope)
    return _conclude(engine, turn.partition, scope, snapshot, verifier)


class _Turn:
    """One judgement's hold on the resource's timer, and its share of live reads."""

    def __init__(self, engine: Engine, partition: Partition) -> None:
        self.partition = partition
        self._engine, self._reads_left, self._reading_until = engine, _MOST_READS, NEVER

    def claim(self) -> None:
        """Call it before any step that can be slow. Many judgements have none."""
        engine, timer = self._engine, self.partition.timer
        if engine.is_deployed and timer.due <= engine.clock():
            claimed = timers.JUDGEMENTS.move(
                engine.store, timer._replace(is_claimed=True), engine.clock() + CLAIM
            )
            if claimed is None:
                raise LeaseLost  # Another worker has claimed it, or news has replaced it, since it was read.
            self.partition = replace(self.partition, timer=claimed)

    def read(self, arns: Sequence[str]) -> Iterator[Observation]:
        engine = self._engine
        for arn in arns[: self._reads_left]:
            if self._reads_left == _MOST_READS:
                self.claim()
                self._reading_until = NEVER if engine.at_once else engine.clock() + _READING_SECONDS
            if engine.clock() < self._reading_until:
                self._reads_left -= 1
                yield observe(engine, arn, engine.graph(self.partition.known), keep=self._keep)

    def weigh(self, arn: str, deleted_at: float) -> str | None:
        """Gives the reason if the read failed."""
        engine = self._engine
        assert engine.aws, "only what can be read is weighed"
        self.claim()
        fact, errors = weigh(engine.aws, engine.catalog, arn, engine.clock(), deleted_at)
        if not errors:
            self._keep(self.partition.timer.key, [fact])
        return next(map(str, errors), None)

    def _keep(self, key: str, news: Sequence[Fact]) -> None:
        timer = self.partition.timer
        if renewed := store_news(self._engine, key, news, timer if key == timer.key else None, timer.cause):
            self.partition = replace(self.partition, timer=renewed)
        self.partition.known.add(key, news)


def _load(engine: Engine, key: str, graph: Graph | None, token: str | None) -> Partition | None:
    """The timer's token must be read before the facts: whatever is appended after that changes it."""
    partition = resources.load(engine.store, key, with_facts=graph is None and token is not None)
    if partition and graph is None and partition.timer.token != token:
        earlier, partition = partition.timer, resources.load(engine.store, key)
        return partition and replace(partition, timer=earlier)
    return partition


def _choose(engine: Engine, context: RuleContext, turn: _Turn) -> users.UserScope:
    scope = users.choose(engine, context, turn.partition)
    if scope.users is None and scope.faults:  # The rules are about to load every user.
        turn.claim()
    return scope


def _evaluate(
    engine: Engine, context: RuleContext, partition: Partition, scope: users.UserScope
) -> _Snapshot:
    records = findings.load_all(engine.store, partition.last_evaluation.findings)
    episodes = Evaluation.of(scope.narrow(context)).episodes
    pairs = pairing.pair_up(engine, context, episodes, records)
    recalled = [(episode, record or pairing.recall(engine, context, episode)) for episode, record in pairs]
    return _Snapshot(context, episodes, records, recalled)


def _to_read(engine: Engine, snapshot: _Snapshot, verifier: Verifier) -> Iterator[str]:
    context = snapshot.context
    if not engine.confirms:
        return
    if context.key not in verifier.seen and confirmation.to_keep_current(engine, context):
        yield context.arn
    yield from confirmation.texts_to_read(context)
    for episode, record in snapshot.pairs:
        if verdict.needs_proof(context, episode, record):
            yield from confirmation.to_confirm(context, episode, verifier)


def _conclude(
    engine: Engine, partition: Partition, scope: users.UserScope, snapshot: _Snapshot, verifier: Verifier
) -> Judgement:
    context, episodes = snapshot.context, [episode for episode, _ in snapshot.pairs]
    decided = verdict.decide(
        engine, scope.narrow(context), snapshot.pairs, snapshot.records, verifier, scope.undecided
    )
    watches = (key for each in episodes for key in each.watches)
    linking = neighbours.link(engine, context, partition.last_evaluation, watches, partition.timer.cause)
    if engine.is_deployed and partition.timer.cause and not partition.has_users and users.has_lost(context):
        sweeps.ask_for_users(engine.store, context.key, context.now)
    restorable = pruning.last_restorable(context, snapshot.episodes, partition.last_evaluation.restorable)
    stale, prune_at = pruning.superseded(engine, context, snapshot.episodes, scope, restorable)
    if stale and linking.has_woken:
        # After an outage, a function's delete is old at once. Its role must see it before it is pruned.
        stale, prune_at = [], context.now + HOUR
    # Pruning changes what a workload reaches, so another turn brings its references up to date.
    must_repeat = neighbours.recheck(engine, context, linking) or stale
    deadline = context.now if must_repeat else min(decided.next_due, scope.due, prune_at)
    rest = min(_debounced_until(engine, context, partition), deadline)
    due = min(deadline, max(confirmation.next_poll(engine, context, verifier.seen), rest))
    last_evaluation = structs.replace(
        linking.last_evaluation,
        findings=tuple(decided.current),
        pending=tuple(decided.pending),
        faults=scope.cleared(episodes),
        crowd=scope.crowd,
        rests_until=rest if rest > context.now else 0,
        unconfirmed=decided.unconfirmed,
        restorable=restorable,
        was_overtaken=False,
        listed_under=neighbours.listing(context, has_users=partition.has_users),
    )
    done = commit.commit(
        engine, context, partition, decided.revisions, last_evaluation, linking.removals, due
    )
    if done.guard:
        pruning.drop(engine, context.key, stale, done.guard)
        _log_waits(context, partition.last_evaluation, last_evaluation, scope)
    has_woken = linking.has_woken or any(
        each.has_news for each in verifier.seen.values() if each.arn != context.arn
    )
    return Judgement(done.is_whole, context.now if has_woken or not done.is_whole else due, done.revisions)


def _log_waits(
    context: RuleContext, before: LastEvaluation, after: LastEvaluation, scope: users.UserScope
) -> None:
    for each in set(after.pending) - set(before.pending):
        log_decision("settling", each.resource, rule=each.rule, until=each.due_at)
    if context.now < scope.due < NEVER and after.facts != before.facts:
        log_decision("settling", context.arn, until=iso(scope.due))
    if after.unconfirmed and not before.unconfirmed:
        log_decision("unconfirmed", context.arn, reason=after.unconfirmed)


def _debounced_until(engine: Engine, context: RuleContext, partition: Partition) -> float:
    """Until when news of the resource waits, to be judged together.

    Each judgement loads all of a resource's recent facts, so a function that is deployed every ten seconds
    would otherwise cost the square of its deploys.
    """
    excess = partition.known.facts_loaded - _DEBOUNCE_ABOVE_FACTS if engine.is_deployed else 0
    return context.now + min(max(excess, 0) * _DEBOUNCE_PER_FACT, engine.settling + _DEBOUNCE_SLACK)
