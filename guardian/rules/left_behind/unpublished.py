"""A change that was never published, where an alias has a habit of getting each one.

SAM publishes a version only when the code changes, so a new environment variable never reaches the alias.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from guardian.graph.freshness import CLOCK_SLACK
from guardian.graph.slot import Slot
from guardian.graph.timeline import Timeline
from guardian.model.advice import Variant
from guardian.model.facts import DRAFT, RELEASE, ROUTE, Fact, Seen, Set
from guardian.model.findings import Rule
from guardian.model.times import NEVER
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.left_behind.releases import TIME_TO_FOLLOW


class Publish(NamedTuple):
    at: float
    version: str
    fact: Fact


class DraftUpdate(NamedTuple):
    """An update, and the publish that took it. Of updates that share a publish, the last stands for all."""

    update: Fact
    publish: Publish | None

    @property
    def is_published_in_time(self) -> bool:
        return self.publish is not None and self.publish.at <= self.update.at + TIME_TO_FOLLOW


def deploys(timeline: Timeline) -> list[DraftUpdate]:
    publishes = sorted(_publishes(timeline), key=lambda publish: publish.at)
    found: list[DraftUpdate] = []
    for update in timeline.slot(DRAFT).updates if publishes else ():
        if update.outcome == "failed" or update.opened.is_read:
            continue
        following = bisect_left(publishes, update.start, key=lambda publish: publish.at)
        deploy = DraftUpdate(update.opened, publishes[following] if following < len(publishes) else None)
        if found and found[-1].is_published_in_time and found[-1].publish is deploy.publish:
            found.pop()
        found.append(deploy)
    return found


def _publishes(timeline: Timeline) -> Iterator[Publish]:
    """Publishing what has not changed gives the last version again, and counts all the same."""
    for slot in timeline.family(RELEASE).values():
        for fact in slot.facts:
            if isinstance(fact.says, Set) and fact.says.part:
                yield Publish(fact.at, fact.says.part, fact)
            elif isinstance(fact.says, Seen) and fact.says.part:
                # A version bears the time of the update that it took.
                yield Publish((fact.says.since or fact.at) + CLOCK_SLACK, fact.says.part, fact)


def episodes(context: RuleContext) -> Iterator[Episode]:
    every, incarnation_at = deploys(context.timeline), context.timeline.incarnation_at
    for first, second, missed in zip(every, every[1:], every[2:], strict=False):
        has_habit = first.is_published_in_time and second.is_published_in_time
        if has_habit and not missed.is_published_in_time:
            is_same_resource = incarnation_at(first.update.at) is incarnation_at(missed.update.at)
            for route in context.timeline.family(ROUTE).values() if is_same_resource else ():
                if _followed(route, first) and _followed(route, second):
                    yield from _episode(context, route, (first, second), missed)


def _followed(route: Slot, deploy: DraftUpdate) -> bool:
    publish = deploy.publish
    return publish is not None and any(
        publish.version in held.targets and held.start <= publish.at + TIME_TO_FOLLOW
        for held in route.history
    )


def _episode(
    context: RuleContext, route: Slot, habit: tuple[DraftUpdate, ...], missed: DraftUpdate
) -> Iterator[Episode]:
    start = missed.update.at
    held = route.at(start)
    if held is None or not held.targets:
        return
    # An alias without targets is on the unpublished version, so it has the change.
    ends = [*route.emptied, *(each.opened for each in route.history if not each.targets)]
    times = [(fact.at, fact) for fact in ends if fact.at >= start]
    times += [(missed.publish.at, missed.publish.fact)] if missed.publish else []
    end, closed = min(times, key=lambda each: each[0]) if times else (NEVER, None)
    alias = held.part or context.arn
    yield Episode(
        rule=Rule.LEFT_BEHIND,
        variant=Variant.UNPUBLISHED,
        resource=alias,
        title=sentence(
            f"{context.label(alias)} stayed on version {held.value}, "
            "as an update was not published, though the two before were"
        ),
        start=start,
        end=end,
        due=context.grace_until(start + TIME_TO_FOLLOW),
        cause=missed.update,
        closed=closed,
        evidence=tuple(fact for each in habit if each.publish for fact in (each.update, each.publish.fact)),
        affected=(alias,),
        actual=held.value,
    )
