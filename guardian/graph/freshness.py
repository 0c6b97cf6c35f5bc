"""AWS's reads lag behind its writes, so a read that contradicts a fresh event is not believed."""

from bisect import bisect_right
from collections.abc import Sequence

from guardian.model.facts import Cleared, Exists, Fact, Gone, Seen, Set, Statement, UpdateStarted

FRESH = 15
"""For how many seconds an event outranks a read."""
CLOCK_SLACK = 5
"""By how many seconds a call's time may differ from the one that AWS records, such as a role's CreateDate."""


def stale_reads(facts: Sequence[Fact]) -> set[str]:
    """The source ids of the reads that a fresh event contradicts."""
    reads = [fact for fact in facts if fact.is_read]
    if len(reads) in (0, len(facts)):
        return set()
    events = sorted((fact for fact in facts if not fact.is_read), key=lambda fact: fact.at)
    times = [event.at for event in events]
    stale = set()
    for read in reads:
        fresh = events[bisect_right(times, read.at - FRESH) : bisect_right(times, read.at)]
        about = [event for event in fresh if _bears_on(event.says, read.says)]
        # Events of one second have no order, so a read need agree with only one of the latest.
        latest = [event for event in about if event.at == about[-1].at]
        if latest and all(_contradicts(read.says, event) for event in latest):
            stale.add(read.source.id)
    return stale


def _bears_on(event: Statement, read: Statement) -> bool:
    if isinstance(event, UpdateStarted) and event.only_if_set:
        return event.slot == read.slot
    return event.slot == read.slot or (isinstance(read, Gone) and isinstance(event, Set | UpdateStarted))


def _contradicts(read: Statement, event: Fact) -> bool:
    match read, event.says:
        case Exists(born=born, identity=identity), Exists(created=True, identity=new):
            if identity and new:
                return identity != new
            return born is not None and born < event.at - CLOCK_SLACK
        case (Exists(), Gone()) | (Gone(), Exists() | Set() | UpdateStarted()):
            return True
        case (Cleared(), Set() | UpdateStarted() | Seen()) | (Seen(), Cleared()):
            return True
        case Seen(state="running"), UpdateStarted():
            return False
        case Seen() as seen, UpdateStarted() as started:
            return not (seen.state == "settled" and started.rebinds and seen.value == started.value)
        case Seen() as seen, Seen() as told if seen.state != told.state:
            return True
        case Seen() as seen, Set() | Seen() as told:
            return None not in (seen.value, told.value) and seen.value != told.value
    return False
