"""One resource's facts, folded into its incarnations, its absences and its slots."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from guardian.graph.freshness import CLOCK_SLACK, FRESH, stale_reads
from guardian.graph.order import in_order
from guardian.graph.routes import while_routed
from guardian.graph.slot import Link, Slot, SlotValue
from guardian.graph.spans import Span, SpanIndex, overlap, union, without
from guardian.graph.ties import Tie, unsettled
from guardian.model.facts import (
    EXPIRES,
    KEPT,
    PAUSED,
    Active,
    Cleared,
    Exists,
    Fact,
    Gone,
    Implied,
    Seen,
    Set,
    SlotStatement,
    Statement,
    Tagged,
    UpdateStarted,
)
from guardian.model.kinds import Catalog
from guardian.model.times import ALWAYS, NEVER, epoch
from guardian.model.traits import HasRoutes, RollsOutWhenMade

T = TypeVar("T", bound=Statement)

_UNNAMED = Slot(str)


class LastAttached(NamedTuple):
    """The last that one slot of an incarnation held, such as a role's policy or a function's permission."""

    filled: Fact | None
    """None if the record starts after it was attached, and only its removal shows that it was there."""
    removed: Fact | None
    """None if it stayed, or went with the incarnation."""

    @property
    def document(self) -> str | None:
        return self.filled.says.document if self.filled and isinstance(self.filled.says, Set | Seen) else None


@dataclass(slots=True)
class Incarnation:
    """A resource from its creation to its delete. A name that is deleted and created again has two."""

    start: float
    opened: Fact
    end: float = NEVER
    born: float | None = None
    identity: str | None = None
    fingerprints: set[str] = field(default_factory=set)
    definition: dict[str, Any] | None = None
    known_from: float = NEVER
    """From its create or its first full read on, a slot that no fact fills is known to be empty."""
    was_read: bool = False
    up_from: float = ALWAYS
    """From when it counts as live. NEVER for an endpoint whose creation failed."""
    stalled_slot: str | None = None
    settled_slots: set[str] = field(default_factory=set)
    facts: list[Fact] = field(default_factory=list)
    """In order, up to the start of the next incarnation."""

    def attachments(self, until: float = NEVER) -> dict[str, LastAttached]:
        """Everything that was attached to it by this time, by slot."""
        found: dict[str, LastAttached] = {}
        for fact in (fact for fact in self.facts if fact.at <= until):
            if isinstance(fact.says, Set | Seen):
                found[fact.says.slot] = LastAttached(fact, None)
            elif isinstance(fact.says, Cleared):
                filled, removed = found.get(fact.says.slot, (None, None))
                found[fact.says.slot] = LastAttached(filled, removed or fact)
        return found


@dataclass(slots=True)
class Absence:
    start: float
    facts: list[Fact]
    """Each fact that showed the resource gone. The first began the absence."""
    end: float = NEVER
    closed: Fact | None = None

    @property
    def latest(self) -> Gone:
        return next(fact.says for fact in reversed(self.facts) if isinstance(fact.says, Gone))

    def was(self, how: str) -> bool:
        return any(isinstance(fact.says, Gone) and fact.says.how == how for fact in self.facts)


class Timeline:
    def __init__(self, key: str, facts: Sequence[Fact], catalog: Catalog, last: Collection[str] = ()) -> None:
        self.key = key
        self.kind = catalog.kind(key)
        self._key_of = catalog.key
        stale = stale_reads(facts)
        believed = [fact for fact in facts if fact.source.id not in stale] if stale else facts
        self.facts = list(in_order(believed, is_workload=self.kind.workload, last=last))
        self.incarnations: list[Incarnation] = []
        self.absences: list[Absence] = []
        self.slots: dict[str, Slot] = {}
        self._filled_in_this_incarnation: dict[str, Slot] = {}
        self._saying: dict[type, list[tuple[Fact, Any]]] = {}
        self._links: SpanIndex[Link] | None = None
        self._latest = ALWAYS
        for fact in self.facts:
            self._take(fact)
            self._latest = fact.at
            if self.incarnations:
                self.incarnations[-1].facts.append(fact)

    @property
    def incarnation(self) -> Incarnation | None:
        """The present incarnation."""
        return self.incarnations[-1] if self.incarnations and self.incarnations[-1].end == NEVER else None

    @property
    def absence(self) -> Absence | None:
        return self.absences[-1] if self.absences and self.absences[-1].end == NEVER else None

    @cached_property
    def ties(self) -> list[Tie]:
        """Those that only a read can settle."""
        return list(unsettled(self.facts))

    @cached_property
    def in_doubt_since(self) -> float:
        """The time of its latest call that only a read can settle: a tie, or a hidden value. Else NEVER."""
        times = [tie[0].at for tie in self.ties]
        if self.incarnation and (hidden := [fact.at for fact, says in self.saying(Set) if says.hidden]):
            reads = (fact.at for fact, says in self.saying(Exists) if fact.is_read and not says.partial)
            times += hidden[-1:] if max(reads, default=ALWAYS) < hidden[-1] + FRESH else []
        return max(times, default=NEVER)

    @cached_property
    def _followed(self) -> set[str]:
        return _followed_updates(self.facts)

    @cached_property
    def tags(self) -> dict[str, str]:
        """Those of the latest incarnation. A role that is created again has none of the old one's."""
        facts = self.incarnations[-1].facts if self.incarnations else self.facts
        return next((fact.says.tags for fact in reversed(facts) if isinstance(fact.says, Tagged)), {})

    def saying(self, statement: type[T]) -> Iterator[tuple[Fact, T]]:
        if statement not in self._saying:
            self._saying[statement] = [(f, f.says) for f in self.facts if isinstance(f.says, statement)]
        return iter(self._saying[statement])

    def between(self, first: float, last: float) -> Sequence[Fact]:
        start = bisect_left(self.facts, first, key=lambda fact: fact.at)
        return self.facts[start : bisect_right(self.facts, last, key=lambda fact: fact.at)]

    def slot(self, name: str) -> Slot:
        """An empty one, if no fact has named it."""
        return self.slots.get(name, _UNNAMED)

    def family(self, prefix: str) -> dict[str, Slot]:
        """The slots under a prefix, by the rest of their names."""
        return {
            name.removeprefix(prefix): slot for name, slot in self.slots.items() if name.startswith(prefix)
        }

    def value(self, name: str, at: float) -> str | None:
        held = self.slot(name).at(at)
        return held.value if held else None

    def values(self, at: float | None = None) -> Mapping[str, str]:
        """What the slots hold now, or held at a moment."""
        return self._present_values if at is None else self._values(lambda slot: slot.at(at))

    @cached_property
    def _present_values(self) -> Mapping[str, str]:
        """Kept, since each finding asks, and a function can have a slot for each of thousands of versions."""
        return self._values(lambda slot: slot.current)

    def _values(self, held_by: Callable[[Slot], SlotValue | None]) -> dict[str, str]:
        by_name = ((name, held_by(slot)) for name, slot in self.slots.items())
        return {name: held.value for name, held in by_name if held and held.value is not None}

    def links(self) -> list[Link]:
        links = [link for slot in self.slots.values() for link in slot.links if link.start < link.end]
        routes = self.kind.trait(HasRoutes)
        return list(while_routed(links, self.slots, routes)) if routes else links

    def links_touching(self, start: float, end: float) -> list[Link]:
        self._links = self._links or SpanIndex(self.links())
        return self._links.touching(start, end)

    def incarnation_at(self, moment: float) -> Incarnation | None:
        """The incarnation that someone who bound at this moment got."""
        begun = bisect_right(self.incarnations, moment, key=lambda incarnation: incarnation.start)
        last = self.incarnations[begun - 1] if begun else None
        if begun < len(self.incarnations) and (last is None or last.end <= moment):
            # A lagging read may miss a new role, which dates its start after the birth that AWS gives.
            born = self.incarnations[begun].born
            return self.incarnations[begun] if born is not None and born <= moment else last
        return last

    def live_spans(self) -> list[Span]:
        """When the resource counted as a live workload."""
        incarnations = [
            Span(max(incarnation.start, incarnation.up_from), incarnation.end)
            for incarnation in self.incarnations
        ]
        if self.kind.workload:
            idle = union([*self.slot(PAUSED).history, *self._expired()])
            return [span for incarnation in incarnations for span in without(incarnation, idle)]
        if self.kind.idle_after is None:
            return []
        busy = union(Span(says.last, says.last + self.kind.idle_after) for _, says in self.saying(Active))
        return [
            shared for incarnation in incarnations for span in busy if (shared := overlap(incarnation, span))
        ]

    def stopped_by(self, moment: float) -> Fact | None:
        """The delete or the pause that ended the resource's time as a workload at this moment."""
        first = bisect_left(self.absences, moment, key=lambda gone: gone.start)
        deletes = (gone.facts[0] for gone in self.absences[first : first + 1] if gone.start == moment)
        pauses = (pause.opened for pause in self.slot(PAUSED).history if pause.start == moment)
        return next(deletes, None) or next(pauses, None)

    def _expired(self) -> Iterator[Span]:
        for held in self.slot(EXPIRES).history:
            if held.value and (start := max(held.start, epoch(held.value))) < held.end:
                yield Span(start, held.end)

    def _take(self, fact: Fact) -> None:
        says = fact.says
        if isinstance(says, Exists):
            self._exist(fact, says)
        elif isinstance(says, Gone):
            self._go(fact)
        elif isinstance(says, SlotStatement):
            # An accepted call proves that its subject is there, even if the create was never seen.
            is_accepted = isinstance(says, (Set, UpdateStarted))
            incarnation = self.incarnation or (
                self._begin_incarnation(fact) if is_accepted or not self.absence else None
            )
            if incarnation:
                self._fill(fact, says, incarnation)
        elif isinstance(says, Active) and not (self.incarnation or self.absence):
            self._begin_incarnation(fact)

    def _exist(self, fact: Fact, says: Exists) -> None:
        if says.undoes and self.absence and not self.absence.was(says.undoes):
            return
        born = fact.at if says.created else says.born
        incarnation = self.incarnation
        if incarnation is None or _is_another(incarnation, says, born):
            incarnation = self._begin_incarnation(fact, born)
        incarnation.born = incarnation.born if incarnation.born is not None else born
        incarnation.identity = says.identity or incarnation.identity
        incarnation.definition = says.definition or incarnation.definition
        if says.fingerprint:
            incarnation.fingerprints.add(says.fingerprint)
        incarnation.was_read |= fact.is_read and not says.partial
        if says.created or incarnation.was_read:
            incarnation.known_from = min(incarnation.known_from, fact.at)

    def _begin_incarnation(self, fact: Fact, born: float | None = None) -> Incarnation:
        if born is not None and self.absence and self.absence.facts[-1].is_read and born <= self._latest:
            # AWS gives a birth to the second only, so a read in that second may rightly have found nothing.
            start = fact.at
        elif born is not None:
            start = min(fact.at, max(born, self._latest)) if self.incarnations or self.absences else born
        else:
            start = fact.at if self.incarnations or self.absences else ALWAYS
        if self.incarnation:
            self.incarnations[-1].end = start
        if self.absence:
            self.absences[-1].closed, self.absences[-1].end = fact, start
        self._clear_slots(fact, start)
        self.incarnations.append(Incarnation(start, fact))
        return self.incarnations[-1]

    def _go(self, fact: Fact) -> None:
        if self.absence:
            self.absence.facts.append(fact)
            return
        if self.incarnation:
            self.incarnations[-1].end = fact.at
        self.absences.append(Absence(fact.at, [fact]))
        # Only a workload's delete ends its uses. An endpoint still runs the models of a deleted config.
        if self.kind.workload:
            self._clear_slots(fact, fact.at)

    def _clear_slots(self, fact: Fact, at: float) -> None:
        for slot in self._filled_in_this_incarnation.values():
            if slot.current or slot.has_been_updated:
                slot.clear(fact, at)
        self._filled_in_this_incarnation.clear()

    def _fill(self, fact: Fact, says: SlotStatement, incarnation: Incarnation) -> None:
        slot = self.slots.get(says.slot) or self.slots.setdefault(says.slot, Slot(self._key_of))
        self._filled_in_this_incarnation[says.slot] = slot
        unseen_since = fact.at if incarnation.known_from < fact.at or slot.emptied else incarnation.start
        match says:
            case Set():
                slot.set(fact, says)
            case Cleared() if not says.slot.startswith(KEPT):
                slot.clear(fact, fact.at)
            case UpdateStarted():
                slot.start_update(
                    fact, says, is_followed=fact.id in self._followed, unseen_since=unseen_since
                )
            case Implied():
                slot.imply(fact, says, unseen_since=incarnation.start)
            case Seen():
                if self.kind.has(RollsOutWhenMade) and _is_failed_create(incarnation, slot, fact, says):
                    says = replace(says, state="down")
                _note_health(incarnation, slot, fact, says)
                slot.see(fact, says, unseen_since=unseen_since)
        slot.facts.append(fact)


def _is_another(incarnation: Incarnation, says: Exists, born: float | None) -> bool:
    if incarnation.identity and says.identity:
        return incarnation.identity != says.identity
    if says.created:
        # A read is dated from its start, so a slow one can show a resource before its create's event.
        return not (
            incarnation.opened.is_read
            and incarnation.born is not None
            and born is not None
            and incarnation.born >= born
        )
    first_known = incarnation.born if incarnation.born is not None else incarnation.opened.at
    return born is not None and born > first_known + CLOCK_SLACK


def _is_failed_create(incarnation: Incarnation, slot: Slot, fact: Fact, says: Seen) -> bool:
    """A state event may use the same words for a failed first rollout as for a failed update."""
    is_new = (
        incarnation.born is not None
        and not incarnation.opened.is_read
        and says.slot not in incarnation.settled_slots
    )
    return says.state == "failed" and fact.source.origin == "state" and is_new and not slot.has_been_updated


def _note_health(incarnation: Incarnation, slot: Slot, fact: Fact, says: Seen) -> None:
    if says.state == "down" and says.slot not in incarnation.settled_slots and not slot.has_been_updated:
        incarnation.up_from, incarnation.stalled_slot = NEVER, says.slot
    elif says.state == "settled":
        incarnation.settled_slots.add(says.slot)
        if incarnation.stalled_slot == says.slot:
            incarnation.up_from, incarnation.stalled_slot = fact.at, None


def _followed_updates(facts: Iterable[Fact]) -> set[str]:
    """The updates whose progress a state event or a read shows, or is still expected to show."""
    followed, observed = set(), set()
    last: dict[str, Fact] = {}
    for fact in facts:
        if isinstance(fact.says, UpdateStarted):
            last[fact.says.slot] = fact
        elif isinstance(fact.says, Seen):
            observed.add(fact.says.slot)
            if fact.says.slot in last:
                followed.add(last[fact.says.slot].id)
    return followed | {fact.id for slot, fact in last.items() if slot in observed}
