"""Reads CloudTrail's event history, which hands over 100 events a second in a region and takes one filter.

One query for all writes is the cheapest in most accounts. Where agents and log streams flood the writes,
it is cheaper to ask for each wanted name. The first pages show which kind of account this is.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import GLOBAL_REGION, partition_of
from guardian.model.errors import AwsError
from guardian.model.reading import Aws, pages
from guardian.model.times import DAY, epoch
from guardian.trail.tally import Tally
from guardian.trail.trail import Progress, Scope, Trail, merge

Filter = tuple[str, str]

_KEPT = 90 * DAY
_SAMPLE_PAGES = 5
_STEPS = 1000
_WRITES = ("ReadOnly", "false")
_GLOBAL_SERVICES = frozenset({"iam"})
_CHANGES_MARKED_READ_ONLY = frozenset({("ecr", "PolicyExecutionEvent")})
# Lambda's names carry API dates that cannot be derived, and a filter must match the whole name.
_LAMBDA = ("EventSource", "lambda.amazonaws.com")


def read_history(aws: Aws, regions: Sequence[str], scope: Scope, progress: Progress | None = None) -> Trail:
    """Read these regions, and IAM's events from wherever they are kept. Progress has no unit."""
    homes = [GLOBAL_REGION[partition_of(region)] for region in regions]
    everywhere = frozenset(call for call in scope.wanted if call[0] in _GLOBAL_SERVICES)
    histories = []
    for region in dict.fromkeys([*regions, *homes]):
        here = (scope.wanted - everywhere) if region in regions else frozenset()
        if here := here | (everywhere if region in homes else frozenset()):
            histories.append(_History(aws, region, replace(scope, wanted=here)))

    # Each region has its own quota, so taking turns fills one's wait with another's work.
    turns = [history.read() for history in histories]
    while turns:
        turns = [turn for turn in turns if next(turn, False)]
        if progress:
            progress(sum(int(history.done * _STEPS) for history in histories), _STEPS * len(histories))
    searched = Trail(places=frozenset(("", home) for home in homes))
    return merge([searched, *(history.trail() for history in histories)])


class _Query:
    """The pages for one filter. They come newest first."""

    def __init__(self, replies: Iterator[dict[str, Any]], since: float | None) -> None:
        self._replies = replies
        self._since = since
        self._newest: float | None = None
        self.oldest: float | None = None
        self.pages = 0
        self.has_more = True

    def next_events(self) -> list[dict[str, Any]]:
        reply = next(self._replies)
        events: list[dict[str, Any]] = reply.get("Events") or []
        self.pages += 1
        self.has_more = bool(reply.get("NextToken"))
        if times := [epoch(event["EventTime"]) for event in events if "EventTime" in event]:
            self._newest, self.oldest = self._newest or max(times), min(times)
        return events

    @property
    def done(self) -> float:
        """The share of the period that has been read."""
        if not self.has_more or self._newest is None or self.oldest is None:
            return float(not self.has_more)
        period = _KEPT if self._since is None else min(self._newest - self._since, _KEPT)
        return min(max(self._newest - self.oldest, 1) / max(period, 1), 1)

    @property
    def pages_left(self) -> float:
        return self.pages * (1 / self.done - 1) if self.done else 0


class _History:
    def __init__(self, aws: Aws, region: str, scope: Scope) -> None:
        self._aws = aws
        self._region = region
        self._since = scope.since
        self._calls = sorted(call for call in scope.wanted if " " not in call[1])  # state events are not kept
        self._tally = Tally(f"The event history of {region}", scope)
        self._seen: set[str] = set()
        self._unread: tuple[str, ...] = ()
        self.done = 0.0

    def read(self) -> Iterator[bool]:
        """Pauses after each request."""
        try:
            yield from self._read()
        except AwsError as error:
            self._unread = (f"The event history of {self._region} was not read in full: {error}",)
        self.done = 1

    def trail(self) -> Trail:
        return replace(self._tally.trail(), files=0, unread=self._unread)

    def _read(self) -> Iterator[bool]:
        writes = self._query(_WRITES)
        while writes.has_more and writes.pages < _SAMPLE_PAGES:
            yield self._take_page(writes)
        plan = [writes]
        if writes.has_more:
            narrow = self._narrow_queries(writes.oldest)
            for query in narrow[:1]:  # Lambda's, if any: it takes in reads too, and can be the longer one
                yield self._take_page(query)
            if len(narrow) + sum(query.pages_left for query in narrow) < writes.pages_left:
                plan = narrow
        plan += [self._query(("EventName", c[1])) for c in self._calls if c in _CHANGES_MARKED_READ_ONLY]
        for number, query in enumerate(plan):
            while query.has_more:
                yield self._take_page(query)
                self.done = max(self.done, (number + query.done) / len(plan))

    def _narrow_queries(self, until: float | None) -> list[_Query]:
        calls = [call for call in self._calls if call not in _CHANGES_MARKED_READ_ONLY]
        filters = {_LAMBDA if service == "lambda" else ("EventName", name) for service, name in calls}
        return [self._query(each, until) for each in sorted(filters, key=lambda f: (f != _LAMBDA, f))]

    def _query(self, only: Filter, until: float | None = None) -> _Query:
        params: dict[str, Any] = {
            "LookupAttributes": [{"AttributeKey": only[0], "AttributeValue": only[1]}],
            "MaxResults": 50,
        }
        if self._since is not None:
            params["StartTime"] = datetime.fromtimestamp(max(self._since, 0), UTC)
        if until is not None:
            params["EndTime"] = datetime.fromtimestamp(until + 1, UTC)  # a page can end within a second
        return _Query(pages(self._aws, "cloudtrail", self._region, "LookupEvents", **params), self._since)

    def _take_page(self, query: _Query) -> bool:
        for event in query.next_events():
            event_id = event.get("EventId")
            if event_id in self._seen:  # queries overlap
                continue
            if event_id:
                self._seen.add(event_id)
            self._tally.add(event, f"event {event_id}")
        return True
