"""`guardian scan`: a whole sweep in one process, on several threads, with no settling period."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from msgspec.structs import replace

from guardian.engine import neighbours
from guardian.engine.engine import Engine
from guardian.engine.replay import pending
from guardian.engine.schedule import judge_due
from guardian.model.errors import GuardianError
from guardian.model.findings import Finding, Pending, Status
from guardian.store import findings, sweeps, timers
from guardian.sweep import work_items
from guardian.sweep.agenda import Agenda
from guardian.sweep.run import finished, started

_THREADS = 8


@dataclass(frozen=True, slots=True)
class Scan:
    findings: list[Finding]
    """The open findings, and those that this scan resolved."""
    pending: list[Pending]
    resources: int
    unread: list[str]


def scan(
    engine: Engine,
    regions: Sequence[str],
    progress: Callable[[int, int], None] = lambda _done, _total: None,
    sleep: Callable[[float], object] = time.sleep,
) -> Scan:
    """Read the account and judge it. It takes no lease, so no other process may use the store."""
    was_open = {each.id for each in _findings(engine) if each.status is Status.OPEN}
    before = sweeps.status(engine.store)
    status = started(engine, before, regions)
    if before.account not in ("", status.account):
        raise GuardianError(
            f"This record is a scan of account {before.account}, and these credentials are for "
            f"{status.account}. Nothing was changed. Give each account its own --db file."
        )
    agenda = Agenda(engine.catalog)
    agenda.add(work_items.opening(engine, regions))
    _read_all(engine, agenda, progress, sleep)
    neighbours.link_all(engine, [timer.key for timer in timers.in_order(engine.store, engine.clock())])
    faults = judge_due(engine).faults
    now = engine.clock()
    status = replace(finished(status, agenda, now), first_judged=status.first_judged or now, is_scan=True)
    engine.store.write([sweeps.row_of(status)])
    return Scan(
        [each for each in _findings(engine) if each.status is Status.OPEN or each.id in was_open],
        pending(engine),
        status.resources,
        [*status.unread, *(f"{key} could not be judged: {error!r}" for key, error in faults.items())],
    )


def _findings(engine: Engine) -> list[Finding]:
    return [record.finding for record in findings.everything(engine.store)]


def _read_all(
    engine: Engine, agenda: Agenda, progress: Callable[[int, int], None], sleep: Callable[[float], object]
) -> None:
    running: dict[Future[work_items.WorkItemResult], int] = {}
    with ThreadPoolExecutor(_THREADS) as pool:
        while not agenda.is_finished:
            while len(running) < _THREADS and (position := agenda.take(engine.clock())) is not None:
                running[pool.submit(work_items.run, engine, agenda.work_items[position])] = position
            if not running:
                sleep(max(0, agenda.next_retry - engine.clock()))
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                work_items.record(agenda, running.pop(future), future.result(), engine.clock())
            progress(len(agenda.done), len(agenda.work_items))
