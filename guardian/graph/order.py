"""Puts one resource's facts in order.

Events of one second take the order that a later read shows, or else the safest that could have happened.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice

from guardian.graph.ties import shown_last, ties_in
from guardian.model.facts import GRANT, Active, Cleared, Exists, Fact, Gone, Implied, Seen, Set, UpdateStarted

# A replacement in one second runs: detach, delete, create, attach.
(
    _CLEAR,
    _DELETE,
    _CREATE,
    _SET,
    _OLD_STATE,
    _ASIDE,
    _UPDATE_STARTED,
    _RUNNING,
    _NEW_STATE,
    _LATE_CLEAR,
    _LATE_DELETE,
) = range(11)


@dataclass
class _Before:
    """What is known of the resource at the start of a second."""

    exists: bool | None = None
    created: bool = False
    was_read: bool = False
    filled: dict[str, bool] = field(default_factory=dict)

    def note(self, fact: Fact) -> None:
        match fact.says:
            case Exists(created=True):
                self.exists, self.created, self.filled = True, True, {}
            case Gone():
                self.exists = False
            case Exists(partial=partial):
                self.exists = True
                self.was_read |= fact.is_read and not partial
            case Set(slot=slot) | UpdateStarted(slot=slot) | Seen(slot=slot):
                self.exists = self.exists is not False or not isinstance(fact.says, Seen)
                self.filled[slot] = True
            case Cleared(slot=slot):
                self.filled[slot] = False

    def is_empty(self, slot: str) -> bool:
        # A full read of a role lists every policy, but a read of a function does not list every version.
        is_known = self.created or (self.was_read and slot.startswith(GRANT))
        return not self.filled.get(slot, not is_known)


def in_order(facts: Iterable[Fact], *, is_workload: bool, last: Collection[str] = ()) -> Iterator[Fact]:
    """`last` has the ids of the facts that are to end their second, whatever would be safest."""
    before, taken = _Before(), 0
    by_time = sorted(facts, key=lambda fact: (fact.at, fact.is_read, fact.source.id, fact.says.slot))
    for _, group in groupby(by_time, key=lambda fact: (fact.at, fact.is_read and fact.source.id)):
        tied = list(group)
        taken += len(tied)
        if len(tied) > 1:
            tied = _safest(tied, before, is_workload)
            for tie in ties_in(tied):
                chosen = next((fact for fact in tie if fact.id in last), None)
                if chosen := chosen or shown_last(tie, islice(by_time, taken, None)):
                    tied.append(tied.pop(tied.index(chosen)))
        for fact in tied:
            before.note(fact)
            yield fact


def _safest(tied: list[Fact], before: _Before, is_workload: bool) -> list[Fact]:
    if all(isinstance(fact.says, (Exists, Set)) for fact in tied):  # Most ties are the facts of one create.
        creates = {fact.source.id for fact in tied if isinstance(fact.says, Exists)}
        return sorted(
            tied, key=lambda fact: (isinstance(fact.says, Set), fact.source.id not in creates, _newness(fact))
        )
    if all(isinstance(fact.says, (Exists, Active)) or _is_at_rest(fact) for fact in tied):  # Or of one read.
        return sorted(tied, key=lambda fact: not isinstance(fact.says, Exists))
    is_created = any(isinstance(fact.says, Exists) for fact in tied)
    is_deleted = any(isinstance(fact.says, Gone) and not fact.says.implied for fact in tied)
    # Only what exists can be deleted, and only what does not can be created. Where that is unknown,
    # a workload that is gone and a dependency that is there harm nobody.
    is_replaced = is_created and (not is_workload if before.exists is None else before.exists)
    started = {(fact.says.slot, fact.says.value) for fact in tied if isinstance(fact.says, UpdateStarted)}

    def rank(fact: Fact) -> int:
        match fact.says:
            case Gone(implied=implied):
                return _DELETE if implied or is_replaced else _LATE_DELETE
            case Cleared(slot=slot):
                was_empty = before.is_empty(slot) or (is_created and before.exists is not True)
                return _LATE_CLEAR if was_empty and not (is_replaced and is_deleted) else _CLEAR
            case Exists():
                return _CREATE
            case Set():
                return _SET
            case UpdateStarted(rebinds=True):
                return _UPDATE_STARTED
            case UpdateStarted() | Implied():
                return _ASIDE
            case Seen(state="running"):
                return _RUNNING
            case Seen(slot=slot, value=value) if any(name == slot for name, _ in started):
                return _NEW_STATE if (slot, value) in started else _OLD_STATE
        return _NEW_STATE

    return sorted(tied, key=lambda fact: (rank(fact), _newness(fact)))


def _is_at_rest(fact: Fact) -> bool:
    return isinstance(fact.says, Seen) and fact.says.state != "running"


def _newness(fact: Fact) -> tuple[int, str]:
    """Of two versions that an alias got in one second, 10 is taken to have come after 9."""
    value = (fact.says.value or "") if isinstance(fact.says, Set) else ""
    return len(value), value
