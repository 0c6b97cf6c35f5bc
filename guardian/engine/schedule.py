"""Works through what is due: in the order that `backlog.py` gives, and again after a fault."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from guardian.engine.backlog import Backlog
from guardian.engine.engine import Engine
from guardian.engine.judge import CLAIM, judge
from guardian.engine.verdict import Revision
from guardian.graph.reach import Graph
from guardian.model.errors import AwsError
from guardian.model.times import ALWAYS, NEVER
from guardian.store import timers
from guardian.store.timers import Timer

_ROUND_SECONDS = 5
"""How often a long run looks for timers that have fallen due, and sends the alerts that it has."""
_TRIES_TO_RELEASE = 3


@dataclass(slots=True)
class Progress:
    judged: int = 0
    revisions: list[Revision] = field(default_factory=list)
    faults: dict[str, Exception] = field(default_factory=dict)
    """By key. Each keeps its timer, and is tried again."""
    next_due: float = NEVER
    """The earliest timer that is left. In the past, it tells how far behind the work is."""


def judge_due(
    engine: Engine,
    *,
    until: float = NEVER,
    graph: Graph | None = None,
    send: Callable[[], object] = lambda: None,
    on_killed: Callable[[str], object] = lambda _key: None,
) -> Progress:
    """Judge until nothing is due, or the clock reaches `until`. The caller sends the last alerts.

    `on_killed` is told of a resource whose last judgement never ended, before it is tried again.
    """
    progress, backlog, sent, sent_at = Progress(), Backlog(engine), 0, ALWAYS
    # The index lags. It may go on listing a timer that is spent, and may lack one that was just written.
    spent: set[str] = set()
    written = NEVER
    while True:
        due, listed_next = _due(engine, spent, is_wanted=engine.clock() < until)
        if not due:
            progress.next_due = min(listed_next, written)
            return progress
        round_ends, written, tried = engine.clock() + _ROUND_SECONDS, NEVER, len(spent)
        for timer in backlog.in_order(due, spent, min(until, round_ends)):
            # Before the next judgement, which may be a long one.
            if sent < len(progress.revisions) and engine.clock() >= sent_at + _ROUND_SECONDS:
                send()
                sent, sent_at = len(progress.revisions), engine.clock()
            spent.add(timer.token)
            if timer.is_claimed:
                on_killed(timer.key)
            written = min(written, _judge(engine, timer, graph, progress))
        if len(spent) == tried + len(due) and engine.clock() < min(round_ends, written, listed_next):
            progress.next_due = min(listed_next, written)
            return progress


def _due(engine: Engine, spent: set[str], *, is_wanted: bool) -> tuple[Sequence[Timer], float]:
    """The timers that are due, and when the next one is. One small query does when nothing is due."""
    now = engine.clock()
    due: list[Timer] = []
    for timer in timers.in_order(engine.store, page=2):
        if timer.token not in spent:
            if timer.due > now or not is_wanted:
                return due, timer.due
            due.append(timer)
    return due, NEVER


def _judge(engine: Engine, timer: Timer, graph: Graph | None, progress: Progress) -> float:
    try:
        judgement = judge(engine, timer.key, graph, timer.token)
    except Exception as error:  # One resource that cannot be judged must not hold up the rest.
        progress.faults[timer.key] = error
        return _put_off(engine, timer, error)
    progress.faults.pop(timer.key, None)
    progress.judged += judgement.is_whole
    progress.revisions += judgement.revisions
    return judgement.next_due


def _put_off(engine: Engine, timer: Timer, error: Exception) -> float:
    """Give up the claim. A table that fails a request mostly takes the next, but a fault of ours stays."""
    delay = min(1.3 ** min(timer.failures, 50), CLAIM) if isinstance(error, AwsError) else CLAIM
    for _ in range(_TRIES_TO_RELEASE):
        with suppress(AwsError):
            if current := timers.get(engine.store, timer.key):
                failed = current._replace(failures=timer.failures + 1, is_claimed=False)
                timers.JUDGEMENTS.move(engine.store, failed, engine.clock() + delay)
            return engine.clock() + delay
    raise error
