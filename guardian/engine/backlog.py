"""Shares a run's time among the causes of its due timers, so that a crowd delays only its own alerts.

The next turn goes to the principal that has had the least time, within it to the AWS session, and within that
to the kind of resource. There, what has waited longest goes first, and so before any retry.
"""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from guardian.engine import confirmation, pruning
from guardian.engine.engine import Engine
from guardian.engine.evaluation import empty_graph, evaluate
from guardian.model.times import NEVER
from guardian.store import resources, timers
from guardian.store.resources import Partition
from guardian.store.table import Row
from guardian.store.timers import Timer

_FEW = 25
"""So many timers take a few seconds in any order."""
_UNUSED = "unused"
"""In place of the kind, for what nothing uses, such as most of 10,000 expired images. It goes last."""

_Line = tuple[str, ...]
"""A principal, a session and a kind."""


class Backlog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._milliseconds: Counter[_Line] = Counter()
        """The time that each line has had in this run, and each session and principal."""

    def in_order(self, due: Sequence[Timer], spent: set[str], until: float) -> Iterator[Timer]:
        """The timers to judge by `until`. The tokens of those that need no judgement are added to `spent`."""
        clock = self._engine.clock
        lines: dict[_Line, deque[Timer]] = defaultdict(deque)
        for timer in due:
            lines[self._line_of(timer, is_crowded=len(due) > _FEW)].append(timer)
        # Up to three runs work at once. Where order does not matter, each begins somewhere else.
        for line in (line for line in lines if _UNUSED in line):
            lines[line].rotate(zlib.crc32(repr(clock()).encode()) % len(lines[line]))
        while lines:
            line = min(lines, key=lambda it: (self._standing(it), lines[it][0].due))
            is_unused, began = _UNUSED in line, clock()
            batch = [lines[line].popleft() for _ in range(min(len(lines[line]), _FEW if is_unused else 1))]
            if not lines[line]:
                del lines[line]
            # The clock is read after the work, so that a round which began late still gets on.
            for timer in self._put_away(batch, spent) if is_unused else batch:
                yield timer
                if clock() >= until:
                    break
            self._milliseconds.update(dict.fromkeys(_shares(line), 1 + round(1000 * (clock() - began))))
            if clock() >= until:
                return

    def _standing(self, line: _Line) -> tuple[int, ...]:
        principal, session, kind = (self._milliseconds[each] for each in _shares(line))
        return principal, session, _UNUSED in line, kind

    @cached_property
    def _used(self) -> set[str]:
        return set(resources.used(self._engine.store))

    def _line_of(self, timer: Timer, *, is_crowded: bool) -> _Line:
        if not self._engine.is_deployed:
            return ()
        kind = self._engine.catalog.kind(timer.key)
        # A role is listed with the workloads, since it may be one, so its users are not known here.
        is_unused = is_crowded and not kind.can_be_live and timer.key not in self._used
        principal, _, session = timer.cause.partition("/")
        return principal, session, _UNUSED if is_unused else kind.name

    def _put_away(self, batch: Sequence[Timer], spent: set[str]) -> list[Timer]:
        """Move in one commit the timers that nothing depends on. Returns the others."""
        store = self._engine.store
        loaded = {timer: resources.load(store, timer.key) for timer in batch}
        current = {timer: it for timer, it in loaded.items() if it and it.timer.token == timer.token}
        spent.update(timer.token for timer in batch if timer not in current)
        later = {timer: row for timer, it in current.items() if (row := self._if_idle(it))}
        # If news or another run has come first, the next round lists them again.
        if later and store.commit(
            list(later.values()), expect={row.key: it.token for it, row in later.items()}
        ):
            spent.update(timer.token for timer in later)
        return [timer for timer in current if timer not in later]

    def _if_idle(self, partition: Partition) -> Row | None:
        """Its next timer, if its own facts show that a judgement would only wait to forget it."""
        engine, key = self._engine, partition.timer.key
        if not partition.is_small or partition.has_users:
            return None
        last, facts = partition.last_evaluation, partition.known.facts(key)
        if not facts or partition.known.watchers(key) or last.findings or last.reach or last.listed_under:
            return None
        base, now, faults = empty_graph(engine.catalog), engine.clock(), []
        for each in evaluate(base, facts, now=now, subjects=[key], on_fault=lambda *f: faults.append(f)):
            is_followed = confirmation.next_poll(engine, each.context, {}) < NEVER
            if each.episodes or is_followed or any(engine.followups(each.context)):
                return None
        due = max(fact.received for fact in facts) + pruning.KEEP_UNUSED
        return timers.row(key, due, partition.timer.cause) if due > now and not faults else None


def _shares(line: _Line) -> list[_Line]:
    return [line[:1], line[:2], line]
