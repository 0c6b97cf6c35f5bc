"""The deployed sweep: a slice of work for each invocation. It never sleeps; only its reader's pacing does."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.engine.verdict import PATIENCE
from guardian.graph.freshness import FRESH
from guardian.model.times import HOUR, MINUTE, NEVER
from guardian.store import sweeps, timers
from guardian.store.leases import LeaseLost
from guardian.store.sweeps import SweepStatus
from guardian.sweep import work_items
from guardian.sweep.agenda import Agenda
from guardian.sweep.journal import Journal

_SAVE_EVERY = MINUTE
_SHIFT = 10
"""For how many seconds the readers work before the first sweep looks for users that are wanted at once."""
_LONGEST_LEASE = 15 * MINUTE
_LEASE_GRACE = 20
_LONGEST_WAIT_FOR_VERDICTS = HOUR

Team = Callable[[Callable[[], int]], int]
"""Runs a function on several threads at once, and adds up the results."""


@dataclass(frozen=True, slots=True)
class SweepResult:
    read: int = 0
    """How many resources this call read. Those that changed are now due, so the caller wakes the judge."""
    finished: bool = True
    """No sweep is under way any more."""
    released_digest: bool = False
    """This call set `first_judged`, which releases the digest, so the caller wakes the sender."""


def advance(
    engine: Engine, regions: Sequence[str], *, every: float, until: float, team: Team = lambda work: work()
) -> SweepResult:
    """Start a sweep if one is due, and work on it until the clock reaches `until`.

    The call may overrun `until` by one read or one list. After a crash, the next call resumes the sweep.
    """
    journal = Journal(engine.store)
    now = engine.clock()
    if journal.lease.is_taken(now):
        return SweepResult(finished=False)
    released = False
    try:
        if journal.status.first_judged is None and _is_first_judged(engine, journal.status):
            journal.update(replace(journal.status, first_judged=now))
            released = True
        status = journal.status
        if not status.under_way:
            if not _is_due(engine, status, regions, every):
                return SweepResult(released_digest=released)
            status = started(engine, status, regions)
        journal.update(_leased(status, now, until))
        return SweepResult(_work(engine, journal, until, team), not journal.status.under_way, released)
    except LeaseLost:
        return SweepResult(finished=False, released_digest=released)


def started(engine: Engine, status: SweepStatus, regions: Sequence[str]) -> SweepStatus:
    is_wider = _is_wider(engine, status, regions)
    if is_wider:
        # What a new service or region holds was there before Guardian looked, and goes into a digest too.
        status = replace(status, first_finished=None, first_judged=None)
    return replace(
        status,
        last_started=engine.clock(),
        number=status.number + 1,
        account=engine.aws.account if engine.aws else "",
        regions=tuple(regions),
        kinds=_kinds(engine),
        is_wider=is_wider,
        under_way=True,
    )


def finished(status: SweepStatus, agenda: Agenda, now: float) -> SweepStatus:
    return replace(
        status,
        first_finished=now if status.first_finished is None else status.first_finished,
        last_finished=now,
        resources=agenda.resources,
        unread=agenda.unread.lines(),
        read_nothing=not agenda.resources and 2 * agenda.failed >= len(agenda.work_items),
        under_way=False,
        leased_until=0,
    )


def _work(engine: Engine, journal: Journal, until: float, team: Team) -> int:
    agenda, lock = Agenda(engine.catalog, journal.notes()), threading.Lock()
    agenda.add(work_items.opening(engine, journal.status.regions))
    # A list cannot be resumed halfway, so a run's first work item has no time limit. Otherwise a list
    # that takes longer than a run would never finish.
    limits = [NEVER]
    read, saved_at = 0, engine.clock()

    def shift(ends: float) -> int:
        count = 0
        while engine.clock() < ends:
            with lock:
                if (position := agenda.take(engine.clock())) is None:
                    break
                limit = limits.pop() if limits else until
            cause = "wanted" if position in agenda.hurried else ""
            outcome = work_items.run(engine, agenda.work_items[position], limit, cause)
            with lock:
                work_items.record(agenda, position, outcome, engine.clock())
            count += outcome.was_read
        return count

    def status() -> SweepStatus:
        return replace(journal.status, done=len(agenda.done), found=len(agenda.work_items))

    while (now := engine.clock()) < until and agenda.has_ready(now):
        if now >= saved_at + _SAVE_EVERY:
            journal.append(agenda.unsaved, _leased(status(), now, until))
            agenda.unsaved, saved_at = [], now
        if journal.status.first_finished is None:
            agenda.hurry(sweeps.wanted(engine.store))
        read += team(partial(shift, min(until, now + _SHIFT)))
    if agenda.is_finished:
        journal.update(finished(journal.status, agenda, engine.clock()))
        journal.discard()
    else:
        journal.append(agenda.unsaved, replace(status(), leased_until=0))
    return read


def _leased(status: SweepStatus, now: float, until: float) -> SweepStatus:
    return replace(status, leased_until=min(until, now + _LONGEST_LEASE) + _LEASE_GRACE)


def _kinds(engine: Engine) -> tuple[str, ...]:
    return tuple(kind.name for kind in engine.catalog.kinds)


def _is_due(engine: Engine, status: SweepStatus, regions: Sequence[str], every: float) -> bool:
    if status.last_started is None or engine.clock() >= status.last_started + every:
        return True
    return _is_wider(engine, status, regions)


def _is_wider(engine: Engine, status: SweepStatus, regions: Sequence[str]) -> bool:
    """Has a region or a service been switched on since the last sweep started?"""
    return not (set(regions) <= set(status.regions) and set(_kinds(engine)) <= set(status.kinds))


def _is_first_judged(engine: Engine, status: SweepStatus) -> bool:
    """Has all that the first sweep found been judged? A harm that is settling or unconfirmed has a timer."""
    if status.first_finished is None:
        return False
    now, settled = engine.clock(), status.first_finished + engine.settling + FRESH
    if now < settled:
        return False
    if now >= settled + _LONGEST_WAIT_FOR_VERDICTS:
        return True
    horizon = max(now, settled + PATIENCE + MINUTE)
    return next(timers.in_order(engine.store, horizon, page=1), None) is None
