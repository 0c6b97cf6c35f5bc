"""An alias that has a habit of following each publish, and misses one."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from guardian.graph.slot import Slot, SlotValue
from guardian.graph.spans import runs
from guardian.model.advice import Variant
from guardian.model.facts import FOLLOWS, ROUTE, Fact
from guardian.model.findings import Rule
from guardian.model.kinds import last_segment
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.left_behind.releases import TIME_TO_FOLLOW, Published, Releases


class _Expectation(NamedTuple):
    """A publish that an alias should follow, because it followed the two before."""

    release: Published
    previous: Published
    habit: tuple[Fact, ...]
    maybe_behind: Sequence[SlotValue]
    """Where the alias has pointed from the publish on, without what is plainly as new."""
    followed_at: float


class _AliasHistory:
    """Where an alias has pointed, arranged so that each of thousands of publishes need not read it all."""

    def __init__(self, history: Sequence[SlotValue]) -> None:
        self._slot_values = history
        self._numbers = [max((_number(last_segment(t), -1) for t in h.targets), default=-1) for h in history]
        self._next_lower = [len(history)] * len(history)
        self._by_target: dict[str, list[SlotValue]] = {}
        waiting: list[int] = []
        for at, held in enumerate(history):
            while waiting and self._numbers[waiting[-1]] > self._numbers[at]:
                self._next_lower[waiting.pop()] = at
            waiting.append(at)
            for target in held.targets:
                self._by_target.setdefault(target, []).append(held)

    def maybe_behind(self, release: Published) -> list[SlotValue]:
        found, number = [], _number(release.name, math.inf)
        at = bisect_right(self._slot_values, release.start, key=lambda held: held.end)
        while at < len(self._slot_values):
            if self._numbers[at] < number:
                found.append(self._slot_values[at])
                at += 1
            else:
                at = self._next_lower[at]
        return found

    def arrival(self, release: Published) -> float:
        stays = self._by_target.get(release.key, ())
        return min((held.start for held in stays if held.end > release.start), default=NEVER)


def _number(version: str, otherwise: float) -> float:
    return float(version) if version.isdecimal() else otherwise


def episodes(context: RuleContext, releases: Releases) -> Iterator[Episode]:
    for name, route in context.timeline.family(ROUTE).items():
        expect = _declared if FOLLOWS + name in context.timeline.slots else _expectations
        for expected in expect(context, releases.in_order, route):
            yield from _lapses(context, releases, expected)


def _declared(_: RuleContext, releases: Sequence[Published], route: Slot) -> Iterator[_Expectation]:
    history = _AliasHistory(route.history)
    for previous, release in pairwise(releases[-2:]):
        yield _Expectation(release, previous, (), history.maybe_behind(release), history.arrival(release))


def _expectations(context: RuleContext, releases: Sequence[Published], route: Slot) -> Iterator[_Expectation]:
    first_arrivals = {target: held for held in reversed(route.history) for target in held.targets}
    followed = {
        release.key: (release.opened, arrival.opened)
        for release in releases
        if (arrival := first_arrivals.get(release.key)) and arrival.start <= release.start + TIME_TO_FOLLOW
    }
    incarnation_at, history = context.timeline.incarnation_at, _AliasHistory(route.history)
    for first, second, release in zip(releases, releases[1:], releases[2:], strict=False):
        has_habit = first.key in followed and second.key in followed
        if has_habit and incarnation_at(first.start) is incarnation_at(release.start):
            habit = followed[first.key] + followed[second.key]
            yield _Expectation(
                release, second, habit, history.maybe_behind(release), history.arrival(release)
            )


def _lapses(context: RuleContext, releases: Releases, expected: _Expectation) -> Iterator[Episode]:
    """One for each stay on versions older than the expected one."""
    release = expected.release
    due = context.grace_until(release.start + TIME_TO_FOLLOW)
    # An alias without targets is on the unpublished version, which is never behind.
    behind = [h for h in expected.maybe_behind if h.targets and releases.are_older(h.targets, release)]
    for span, stay in runs(behind):
        start, end = max(span.start, release.start), min(span.end, release.end)
        had_followed = expected.followed_at <= start
        if start >= end or (start > due and not had_followed):
            continue
        when_due = next((held for held in stay if held.end > due), stay[-1])
        is_moved_back = had_followed or releases.are_older(when_due.targets, expected.previous)
        alias = when_due.part or context.arn
        yield Episode(
            rule=Rule.LEFT_BEHIND,
            variant=Variant.MOVED_BACK if is_moved_back else Variant.MISSED,
            resource=alias,
            title=_title(context.label(alias), when_due, release, is_moved_back),
            start=start,
            end=end,
            due=NEVER if is_moved_back else due,
            noted=max(due, start) if is_moved_back else NEVER,
            cause=when_due.opened if had_followed else release.opened,
            closed=stay[-1].closed if end == span.end else release.closed,
            evidence=(*expected.habit, release.opened, *(held.opened for held in stay)),
            affected=(alias,),
            wanted=releases.newest(release, until=end).name,
            actual=when_due.value,
        )


def _title(alias: str, held: SlotValue, release: Published, is_moved_back: bool) -> str:
    if is_moved_back:
        return sentence(f"{alias} was moved back to version {held.value}, though {release.name} is published")
    return sentence(
        f"{alias} stayed on version {held.value} when {release.name} was published, "
        "though it had followed the two before"
    )
