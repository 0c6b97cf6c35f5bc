"""Keeps count of what one source holds, and keeps the calls that are wanted."""

import math
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from guardian.model.calls import Call
from guardian.model.times import HOUR, iso
from guardian.trail import limits
from guardian.trail.exports import NO_EVENT, NOT_A_RECORD, Finder, Found
from guardian.trail.fields import mapping
from guardian.trail.records import BadRecord, heading_of, parse_event, recipient_of, why_incomplete
from guardian.trail.trail import MOST_CALLS_HELD, Scope, Trail, Wanted

_CLOCK_SKEW = HOUR


class Incomplete(BadRecord):
    """A wanted call was kept, but without the parameters that say what it did."""


class Tally:
    def __init__(self, source: str, scope: Scope) -> None:
        self.source = source
        self.accounts, self._sink = scope.accounts, scope.sink
        self.places: set[tuple[str, str]] = set()
        self._spellings = _by_lower_case(scope.wanted)
        self.since = -math.inf if scope.since is None else scope.since
        self.latest = time.time() + _CLOCK_SKEW
        """A later record would end every settling period, and set a `--db` file's clock for good."""
        self.recognized = 0
        """How many values were CloudTrail's, even if they were too old or held no call."""
        self.has_passed_over = False
        self._finder = Finder()
        self._records = self._relevant = 0
        self._first, self._last = math.inf, -math.inf
        self._calls: list[Call] = []
        self._by_id: dict[str, Call] = {}
        self._problems: list[str] = []
        self._unnamed = 0
        self._recognized_before = self._barren_size = self._barren_values = 0
        self._is_digest = False

    def add(self, value: object, place: str, *, is_optional: bool = False) -> bool:
        """Take the events in a JSON value or a table's row, and say if it had any."""
        is_digest = isinstance(value, dict) and ("digestStartTime" in value or "digestS3Object" in value)
        self._is_digest |= is_digest
        try:
            found = [NO_EVENT] if is_digest or value == [] else self._finder.events_in(value)
        except RecursionError:
            found = [BadRecord(limits.TOO_DEEP)]
        before = self.recognized
        self.has_passed_over |= not found
        for number, event in enumerate(found if found or is_optional else [BadRecord(NOT_A_RECORD)], 1):
            try:
                self._add_event(event)
            except BadRecord as error:
                self.skipped(f"{place}, item {number}" if len(found) > 1 else place, error)
        return self.recognized > before or NO_EVENT in found

    def wants(self, service: str, name: str) -> bool:
        """In any case: a log pipeline may have made `deleterole` of `DeleteRole`."""
        return (service, name.lower()) in self._spellings

    def keep(self, event: object) -> None:
        """Raises BadRecord."""
        try:
            call = parse_event(event)
        except BadRecord:
            # `lookup-events --query` can keep the summary alone. Its lack of an account is not the point.
            if mapping(event).keys().isdisjoint(("requestParameters", "detail", "CloudTrailEvent")):
                raise BadRecord("it has no requestParameters. Export the whole record") from None
            raise
        call = replace(call, name=self._spellings.get((call.service, call.name.lower()), call.name))
        if _is_too_deep(call.request, call.response):
            raise BadRecord(limits.TOO_DEEP)
        earlier = self._by_id.get(call.id)
        if earlier and (earlier.name, earlier.at) != (call.name, call.at):
            raise BadRecord("another call has the same eventID. If you mask ids, keep them distinct")
        if earlier != call:
            self._by_id[call.id] = call
            self._calls.append(call)
            self._relevant += 1
        if why := why_incomplete(event, call):
            raise Incomplete(f"{call.service}:{call.name} at {iso(call.at)} cannot be judged, as {why}")

    def count(self, records: int, first: float, last: float) -> None:
        self._records += records
        self._first = min(self._first, first)
        self._last = max(self._last, last)
        if len(self._calls) >= MOST_CALLS_HELD:
            self._hand_over()

    def skipped(self, place: str, cause: object) -> None:
        self.problem(
            f"{self.source}, {place}: {'' if isinstance(cause, Incomplete) else 'skipped, as '}{cause}."
        )

    def searched(self, text: str) -> None:
        """Is told of all text once it is read. Raises FileRefused if records have stopped coming."""
        if self.recognized > self._recognized_before:
            self._recognized_before, self._barren_size, self._barren_values = self.recognized, 0, 0
            return
        self._barren_size += len(text)
        self._barren_values += sum(map(text.count, '\n\r,{["'))
        if self._barren_size > limits.BARREN_SIZE or self._barren_values > limits.BARREN_VALUES:
            raise limits.FileRefused(
                f"has too long a stretch without a record (the limit is {limits.BARREN_SIZE >> 20} MB, "
                f"or {limits.BARREN_VALUES:,} lines and values), so the rest was not read."
            )

    def problem(self, sentence: str) -> None:
        if len(self._problems) < limits.PROBLEMS_NAMED:
            self._problems.append(sentence)
        else:
            self._unnamed += 1

    def trail(self, *closing: str) -> Trail:
        """`closing` are problems that are named however many came before."""
        self._hand_over()
        more = [f"{self.source} has {self._unnamed:,} more problems."] if self._unnamed else []
        return Trail(
            calls=tuple(self._calls),
            relevant=self._relevant,
            records=self._records,
            files=0 if self._is_digest and not self._records else 1,
            first=self._first if self._records else None,
            last=self._last if self._records else None,
            places=frozenset(self.places),
            problems=(*self._problems, *more, *closing),
        )

    def _hand_over(self) -> None:
        if self._sink and self._calls:
            self._sink(self._calls)
            self._calls, self._by_id = [], {}

    def _add_event(self, event: Found) -> None:
        if isinstance(event, BadRecord):
            raise event
        if event is NO_EVENT:
            self.recognized += not self.recognized  # Endless empty pages are still a stretch with no record.
            return
        heading = heading_of(event)
        self.recognized += 1
        if heading is None or heading.at < self.since:
            return
        account = recipient_of(event)
        if self.accounts and account not in (*self.accounts, None):
            return
        if heading.at > self.latest:
            raise BadRecord(f"it is dated {iso(heading.at)}, which is in the future")
        self.count(1, heading.at, heading.at)
        self.places.add((account or "", heading.region))
        if self.wants(heading.service, heading.name):
            self.keep(event)


@cache
def _by_lower_case(wanted: Wanted) -> dict[tuple[str, str], str]:
    return {(service, name.lower()): name for service, name in wanted}


def _is_too_deep(*values: dict[str, Any]) -> bool:
    level: Sequence[Any] = values
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True
