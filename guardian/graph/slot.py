"""The history of one slot: what it held, what it referred to, and how each update ended."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from guardian.graph.freshness import CLOCK_SLACK, FRESH
from guardian.graph.spans import SpanIndex
from guardian.model.arns import Arn
from guardian.model.facts import Binding, Fact, Implied, Ref, Seen, Set, UpdateStarted
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.model.times import ALWAYS, MINUTE, NEVER

_HALF_DONE = ("mixed", "down")
_LONGEST_LAG = 10 * MINUTE


@dataclass(slots=True)
class SlotValue:
    value: str | None
    targets: frozenset[str]
    part: str | None
    document: str | None
    start: float
    opened: Fact
    end: float = NEVER
    closed: Fact | None = None


@dataclass(slots=True)
class Link:
    """A reference, for as long as it stood."""

    target: str
    arn: str
    part: str | None
    bound: float
    """When the user last bound to the target. If only a read shows the link, the latest that it can be."""
    binds: Binding
    start: float
    opened: Fact
    first: Fact
    """The fact that first named this target. Each update that names it again starts a new link."""
    acts: bool = True
    follows: bool = False
    only: Rule | None = None
    optional: bool = False
    starts: bool = False
    end: float = NEVER
    closed: Fact | None = None

    @property
    def is_assumed(self) -> bool:
        """A call that CloudTrail hid may have ended it."""
        says = self.opened.says
        if isinstance(says, UpdateStarted):
            return says.refs is None and says.rebinds and not says.renews
        return isinstance(says, Set) and says.hidden and all(ref.arn != self.arn for ref in says.refs)

    @property
    def ref(self) -> Ref:
        return Ref(self.arn, None, *_manner(self))


@dataclass(slots=True)
class Update:
    started: UpdateStarted
    before: str | None
    start: float
    opened: Fact
    end: float = NEVER
    closed: Fact | None = None
    outcome: Literal["running", "landed", "assumed", "failed", "cut off"] = "running"
    """`assumed`: nothing shows how the update ended, so it is taken to have landed."""


@dataclass(slots=True)
class Slot:
    """One thing that a resource holds, such as its role. `Timeline` gives it its facts, in order."""

    key_of: Callable[[str], str]
    facts: list[Fact] = field(default_factory=list)
    history: list[SlotValue] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    emptied: list[Fact] = field(default_factory=list)
    """Each fact that cleared the slot, the delete of its resource included."""
    _held: dict[str, Link] = field(default_factory=dict)
    _wanted: dict[str, Link] = field(default_factory=dict)
    _last_update: Update | None = None
    _changed: float = ALWAYS
    _by_time: SpanIndex[SlotValue] | None = None

    @property
    def current(self) -> SlotValue | None:
        return self.history[-1] if self.history and self.history[-1].end == NEVER else None

    @property
    def running(self) -> Update | None:
        return self._last_update if self._last_update and self._last_update.outcome == "running" else None

    @property
    def unfinished(self) -> Update | None:
        """The last update, if nothing has shown its end."""
        update = self._last_update
        return update if update and update.closed is None else None

    @property
    def has_been_updated(self) -> bool:
        return self._last_update is not None

    def at(self, moment: float) -> SlotValue | None:
        """What the slot held then. It builds an index, so call it only when the slot has all its facts."""
        self._by_time = self._by_time or SpanIndex(reversed(self.history))
        return next((held for held in self._by_time.touching(moment, moment) if moment < held.end), None)

    def set(self, fact: Fact, says: Set) -> None:
        if says.keeps_value and self.current:
            value = self.current.value
            kept = (link.ref for link in self._held.values() if value in (link.arn, last_segment(link.arn)))
            says = replace(says, value=value, refs=(*kept, *says.refs))
        elif says.hidden and self.current:
            held = (link.ref for link in self._held.values())
            says = replace(says, value=self.current.value, refs=(*held, *says.refs))
        self._finish("assumed", fact.at, fact)
        self._settle(says, says.refs, fact, fact.at, rebound=fact.at)
        self._changed = fact.at

    def clear(self, fact: Fact, at: float) -> None:
        self._finish("cut off", at, fact)
        self._close(self._held, list(self._held), at, fact)
        if self.current:
            self.history[-1].closed, self.history[-1].end = fact, at
        self.emptied.append(fact)
        self._last_update, self._changed = None, at

    def start_update(
        self, fact: Fact, says: UpdateStarted, *, is_followed: bool, unseen_since: float
    ) -> None:
        if says.only_if_set and not (self.current or self.running):
            return
        if self.running:
            self._land(self.running, "assumed", fact.at, fact)
        if says.renews and self.current:
            held = tuple(link.ref for link in self._held.values())
            says = replace(says, value=self.current.value, refs=held)
        if says.keeps:
            kept = (
                Ref(link.arn) for link in self._held.values() if Arn.parse(link.arn).service == says.keeps
            )
            says = replace(says, refs=(*(says.refs or ()), *kept))
        if not says.rebinds and says.refs is not None and not self.history:
            self._settle(says, says.refs, fact, unseen_since)
        update = self._begin(says, fact)
        if not is_followed:
            self._land(update, "assumed", fact.at, None)
        self._changed = fact.at

    def imply(self, fact: Fact, says: Implied, *, unseen_since: float) -> None:
        if says.only_if_unknown and (self.current or self.running):
            return
        if self.running:
            self._want(says.refs, None, fact, bound=fact.at, start=self.running.start)
        else:
            self._settle(says, says.refs, fact, self._changed if self.history else unseen_since)

    def see(self, fact: Fact, says: Seen, *, unseen_since: float) -> None:
        if says.since is not None:
            at = min(fact.at, max(says.since, self._changed))
        else:
            at = fact.at if self.history else unseen_since
        update = self.running
        if update and says.id and update.started.id and says.id != update.started.id:
            if says.value is None:
                return
            self._land(update, "assumed", fact.at, fact)
            update = None
        if says.state == "running":
            self._see_running(fact, says, at)
        elif update:
            self._see_end(update, fact, says, at)
        else:
            self._see_at_rest(fact, says, at)
        self._changed = fact.at

    def _see_running(self, fact: Fact, says: Seen, at: float) -> None:
        last = self._last_update
        if last and _was_misread(last, fact, says):
            last.outcome = "cut off"
            self._begin(last.started, last.opened)
        if says.wanted and not (self.running and self.running.started.value == says.wanted):
            self._finish("assumed", fact.at, fact)
            self._settle(says, says.refs, fact, at)
            self._begin(
                UpdateStarted(says.slot, says.wanted, says.wanted_refs, says.part, says.id, exact=True), fact
            )
        elif not self.current and not (self.running and self.running.started.value == says.value):
            self._settle(says, says.refs, fact, at)
        else:
            unheld = [ref for ref in says.refs or () if self.key_of(ref.arn) not in self._held]
            self._want(unheld, says.part, fact, bound=fact.at, start=fact.at)

    def _see_end(self, update: Update, fact: Fact, says: Seen, at: float) -> None:
        started = update.started
        missed = started.exact and None not in (started.value, says.value) and says.value != started.value
        # A read shows neither the old value nor the new, so a later update has landed whose event is lost.
        overtaken = missed and fact.is_read and update.before not in (None, says.value)
        if says.state in _HALF_DONE:
            update.outcome, update.end, update.closed = "failed", fact.at, fact
        elif says.state == "cancelled":
            self._finish("cut off", fact.at, fact)
        elif says.state == "failed" or (missed and not overtaken):
            self._finish("failed", fact.at, fact)
        else:
            at = max(at, update.start) if says.since is not None else fact.at
            self._land(update, "landed", at, fact)
        if says.state not in _HALF_DONE or not self.current:
            self._settle(says, says.refs, fact, at)

    def _see_at_rest(self, fact: Fact, says: Seen, at: float) -> None:
        """No update is known to run, but the state may show one whose event never came."""
        last, current = self._last_update, self.current
        failure = last if last and last.outcome == "failed" else None
        if says.state in ("failed", "mixed") and not failure:
            self._record_unannounced(says, fact, "failed")
        elif says.state == "settled" and failure and says.value is not None:
            has_moved = current is not None and current.value != says.value
            if has_moved or failure.started.value in (None, says.value):
                self._record_unannounced(says, fact, "landed")
        elif last and last.closed is None:
            last.closed = fact
        if says.state in _HALF_DONE:
            self._want(says.wanted_refs, says.part, fact, bound=fact.at, start=at)
        else:
            self._close(self._wanted, list(self._wanted), fact.at, fact)
        self._settle(says, says.refs, fact, at, rebound=self._rebinding(fact, says, at))

    def _rebinding(self, fact: Fact, says: Seen, at: float) -> float | None:
        """When a read shows that the references were bound anew, by a call whose event is lost."""
        if says.is_bound_now:
            shown = fact.at - FRESH  # The read may lag.
            return shown if any(link.bound < shown for link in self._held.values()) else None
        is_modified = says.since is not None and says.since > self._changed + CLOCK_SLACK
        return at if says.rebinds and is_modified else None

    def _record_unannounced(self, says: Seen, fact: Fact, outcome: Literal["landed", "failed"]) -> None:
        started = UpdateStarted(says.slot, part=says.part, id=says.id)
        self._last_update = Update(started, None, fact.at, fact, fact.at, fact, outcome)
        self.updates.append(self._last_update)

    def _begin(self, started: UpdateStarted, fact: Fact) -> Update:
        self._last_update = Update(started, self.current.value if self.current else None, fact.at, fact)
        self.updates.append(self._last_update)
        fresh = [
            ref for ref in started.refs or () if started.rebinds or self.key_of(ref.arn) not in self._held
        ]
        self._want(fresh, started.part, fact, bound=fact.at, start=fact.at)
        return self._last_update

    def _land(
        self, update: Update, outcome: Literal["landed", "assumed"], at: float, end: Fact | None
    ) -> None:
        started = update.started
        self._finish(outcome, at, end)
        refs = started.refs
        if refs is None and started.rebinds:  # What it held is only assumed, until a read shows it.
            refs = tuple(link.ref for link in self._held.values())
        rebound = update.start if started.rebinds else None
        self._settle(started, refs, update.opened, at, rebound=rebound, by=end)

    def _finish(
        self, outcome: Literal["landed", "assumed", "failed", "cut off"], at: float, fact: Fact | None
    ) -> None:
        update = self.running
        if update:
            update.outcome, update.end, update.closed = outcome, at, fact
        if self._wanted:
            self._close(self._wanted, list(self._wanted), at, fact)

    def _want(self, refs: Iterable[Ref], part: str | None, fact: Fact, *, bound: float, start: float) -> None:
        for ref in refs:
            target = self.key_of(ref.arn)
            if target not in self._wanted:
                self._wanted[target] = Link(
                    target, ref.arn, part, bound, ref.binds or False, start, fact, fact, *_manner(ref)
                )
                self.links.append(self._wanted[target])

    def _settle(
        self,
        says: Set | UpdateStarted | Seen | Implied,
        refs: tuple[Ref, ...] | None,
        fact: Fact,
        at: float,
        *,
        rebound: float | None = None,
        by: Fact | None = None,
    ) -> None:
        """From `at` the slot is on `refs`, or where it was if they are None."""
        old = self.current
        if refs is None and says.value is None:
            return
        part = (None if isinstance(says, Implied) else says.part) or (old.part if old else None)
        if refs is not None:
            self._relink(refs, part, fact, at, rebound, by or fact)
        if old and old.value == says.value and old.targets == self._held.keys():
            return
        if old:
            old.end, old.closed = max(at, old.start), by or fact
        document = says.document if isinstance(says, (Set, Seen)) else None
        self.history.append(SlotValue(says.value, frozenset(self._held), part, document, at, fact))

    def _relink(
        self, refs: tuple[Ref, ...], part: str | None, fact: Fact, at: float, rebound: float | None, by: Fact
    ) -> None:
        named = {self.key_of(ref.arn): ref for ref in refs}
        was_binding: Binding = False
        if self._held:
            was_binding = next((link.binds for link in self._held.values() if link.binds), False)
            self._close(self._held, [target for target in self._held if target not in named], at, by)
        for target, ref in named.items():
            old = self._held.get(target)
            binds = _binding(ref.binds, old.binds if old else was_binding)
            is_same = old and (binds, ref.optional) == (old.binds, old.optional) and not old.is_assumed
            if is_same and rebound is None:
                continue
            if old:
                self._close(self._held, [target], at, by)
            bound = rebound if rebound is not None else old.bound if old else _latest_binding(fact, at)
            first = old.first if old else fact
            self._held[target] = Link(target, ref.arn, part, bound, binds, at, fact, first, *_manner(ref))
            self.links.append(self._held[target])

    @staticmethod
    def _close(links: dict[str, Link], targets: list[str], at: float, fact: Fact | None) -> None:
        for target in targets:
            link = links.pop(target)
            link.end, link.closed = max(at, link.start), fact


def _manner(ref: Ref | Link) -> tuple[bool, bool, Rule | None, bool, bool]:
    return ref.acts, ref.follows, ref.only, ref.optional, ref.starts


def _binding(told: Binding | None, before: Binding) -> Binding:
    return before if told is None or (told == "maybe" and before is True) else told


def _was_misread(update: Update, fact: Fact, running: Seen) -> bool:
    """A read that lags shows the state before an update, which looks just like its rollback."""
    is_same = running.wanted in (None, update.started.value) and running.id in (None, update.started.id)
    is_recent = update.closed is not None and update.closed.is_read and fact.at - update.start < _LONGEST_LAG
    return update.outcome == "failed" and is_same and is_recent


def _latest_binding(fact: Fact, at: float) -> float:
    return at if isinstance(fact.says, Seen) and fact.says.since is not None else fact.at
