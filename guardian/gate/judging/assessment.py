"""What some calls would raise, given what live reads show now."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.engine.evaluation import Conclusion
from guardian.engine.forecast import Forecast
from guardian.engine.live import MOST_NAMED
from guardian.engine.observe import Observation, store_news
from guardian.engine.weighing import weigh
from guardian.gate.judging.account_state import AccountState
from guardian.gate.judging.plan import CheckedPlan
from guardian.gate.judging.step import PendingCall
from guardian.graph.reach import Graph, Use
from guardian.model.advice import Variant
from guardian.model.facts import DRAINING, Cleared, Fact, Gone, Held
from guardian.model.findings import Finding, Severity
from guardian.model.stores import Contents, Successor, at_worst, verdict
from guardian.model.traits import OutlastsFollowers
from guardian.rules import SPECS, update_failed
from guardian.rules.episode import RuleContext
from guardian.rules.left_behind.followers import leader_of


@dataclass(slots=True)
class Assessment:
    is_used: bool = False
    """Something live reaches a target, whether or not these calls would harm it."""
    in_use: list[Conclusion] = field(default_factory=list)
    """The harm that the calls would do to users."""
    mismatches: list[Finding] = field(default_factory=list)
    losses: list[Finding] = field(default_factory=list)
    """The data that the calls would destroy."""
    unknown: list[str] = field(default_factory=list)
    is_used_and_unread: bool = False
    """It is in use, and no read has shown which policies it has."""
    is_teardown: bool = False
    """This run is already deleting every user that would suffer."""
    is_moving: bool = False
    """An update is running on a reference that leads to a target, as an ECS rollout does for minutes."""
    failed_moves: list[str] = field(default_factory=list)
    """The updates that were to take the users elsewhere, by their titles."""

    @property
    def harms(self) -> list[Finding]:
        return [each.finding for each in self.in_use]

    @property
    def is_advisory(self) -> bool:
        """Would the users suffer only what is worth a warning, as an alarm that loses its topic does?"""
        episodes = [each.episode for each in self.in_use]
        # A rule's reference is worth a warning, but not a queue that denies all that is sent to it.
        return all(
            use.is_advisory and it.variant is not Variant.EMPTIED for it in episodes for use in it.uses
        )

    @property
    def users(self) -> list[str]:
        return list(dict.fromkeys(user for harm in self.harms for user in harm.affected))

    @property
    def links(self) -> list[str]:
        """The first few users, and what lies between them and the target."""
        paths = [path for harm in self.harms for path in harm.paths][:MOST_NAMED]
        return list(dict.fromkeys(arn for path in paths for arn in path[:-1]))


async def assess(
    state: AccountState, steps: Sequence[PendingCall], regions: Collection[str], plan: CheckedPlan | None
) -> Assessment:
    targets = list(dict.fromkeys(arn for step in steps for arn in step.removed))
    seen = await _read_for_requests(state, steps)
    stores = {
        arn: it for step in steps for arn, it in step.stores.items() if not (plan and plan.has_weighed(arn))
    }
    unweighed = [why for arn in stores for why in await _weigh(state, arn, stores[arn])]
    forecast = await state.fetch(
        state.live.forecast, partial(_facts_of, steps), targets, regions, already_read=seen
    )
    found = await state.ask(partial(_assessment, steps, forecast))
    found.unknown = [*found.unknown, *unweighed]
    found.losses = [each for each in found.losses if not (plan and plan.has_weighed(each.resource))]
    if found.harms:
        found.is_teardown = await _is_teardown(state, found)
    return found


async def _read_for_requests(state: AccountState, steps: Sequence[PendingCall]) -> list[Observation]:
    """A version has to fit its resource or that resource's leader. The read also finds one that does."""
    seen = []
    for arn, request in (pair for step in steps for pair in step.requests.items()):
        if request.version is not None and state.can_read(arn):
            seen.append(await state.fetch(state.live.read, arn, requested=request))
            leaders = await state.ask(partial(_leaders, state.catalog.key(arn)))
            seen += await state.fetch(state.live.read_all, leaders)
    return seen


async def _weigh(state: AccountState, arn: str, asked: Contents) -> list[str]:
    """Returns the reads that failed and matter. A preview's table, or a final snapshot, needs no metrics."""
    fact, errors = await state.fetch(weigh, state.aws, state.catalog, arn, time.time())
    await state.ask(lambda engine: store_news(engine, state.catalog.key(arn), [fact]))
    assert isinstance(fact.says, Held)
    worst = verdict(at_worst(fact.says.contents | asked), Successor.NONE, fact.at)
    return list(map(str, errors)) if worst is Severity.CRITICAL else []


def _leaders(key: str, engine: Engine) -> list[str]:
    return [leader] if (leader := leader_of(engine.context(key))) else []


def _facts_of(steps: Sequence[PendingCall], graph: Graph, now: float) -> list[Fact]:
    """As if the calls were accepted together, and nothing followed them."""
    effective = (step for step in steps if not all(_is_so_already(graph, fact) for fact in step.facts))
    return [replace(fact, at=now) for step in effective for fact in step.facts]


def _assessment(steps: Sequence[PendingCall], forecast: Forecast, engine: Engine) -> Assessment:
    graph = engine.graph()
    keys = {key for step in steps for key in step.keys}
    # An update that still names a target which went long ago is not what did that harm.
    touched = keys.union(*map(graph.watchers, keys))
    raised = [each for each in forecast.conclusions if each.is_open_harm and each.context.key in touched]
    # A lost permission is judged on the end state, since the next call may grant it again.
    raised = [each for each in raised if each.episode.variant is not Variant.DENIED]
    found = Assessment(
        is_used=forecast.is_used,
        in_use=[each for each in raised if SPECS[each.episode.rule].gate == "holds"],
        mismatches=[each.finding for each in raised if SPECS[each.episode.rule].gate == "refuses"],
        losses=[each.finding for each in raised if SPECS[each.episode.rule].is_final],
        unknown=forecast.unknown,
    )
    stripped = (graph.timeline(key).incarnation for step in steps if step.removes_grant for key in step.keys)
    found.is_used_and_unread = found.is_used and not all(each and each.was_read for each in stripped)
    found.failed_moves = list(_failed_updates(engine, graph, found.links))
    uses = (use for each in found.in_use for use in each.episode.uses)
    found.is_moving = any(_is_moving(graph, use, engine.clock()) for use in uses)
    return found


def _is_moving(graph: Graph, use: Use, now: float) -> bool:
    holders = (graph.timeline(graph.catalog.key(arn)) for arn in use.path[:-1])
    return any(
        slot.unfinished and now - slot.unfinished.start < update_failed.LONGEST_UPDATE
        for holder, link in zip(holders, use.links, strict=True)
        if holder.kind.read and (slot := holder.slots.get(link.opened.says.slot))
    )


def _is_so_already(graph: Graph, fact: Fact) -> bool:
    """Deleting what is gone does no new harm, and tools count on AWS to tell them that it is gone."""
    timeline = graph.timeline(graph.catalog.key(fact.resource))
    if not isinstance(fact.says, Gone | Cleared):
        return isinstance(fact.says, Held)
    if timeline.absence:
        return timeline.absence.latest.how in (Gone().how, getattr(fact.says, "how", None))
    if isinstance(fact.says, Gone) or timeline.incarnation is None or not timeline.incarnation.was_read:
        return False
    return timeline.slot(fact.says.slot).current is None


def _failed_updates(engine: Engine, graph: Graph, arns: Iterable[str]) -> Iterator[str]:
    for arn in arns:
        context = engine.context(engine.catalog.key(arn), graph)
        failures = (each for each in update_failed.episodes(context) if each.due <= context.now)
        yield from (failure.title for failure in failures if not failure.is_over(context.now))


async def _is_teardown(state: AccountState, found: Assessment) -> bool:
    """A destroy cannot delete a cluster until its node groups have gone, which takes longer than any wait."""
    users, touched = set(map(state.catalog.key, found.users)), dict(state.touched)

    def being_deleted(engine: Engine) -> dict[str, str]:
        """Each user that this run is taking down, by the ARN whose slow delete shows it."""
        graph = engine.graph()
        leaders = [user for user in users if engine.catalog.kind(user).has(OutlastsFollowers)]
        near = {*users, *(follower for leader in leaders for follower in graph.watchers(leader))}
        contexts = (engine.context(key, graph) for key in near & touched.keys())
        return {
            context.arn: user
            for context in contexts
            if (user := _taken_down(state, context)) and user in users
        }

    await state.fetch(state.live.read_all, await state.ask(being_deleted))
    return users == set((await state.ask(being_deleted)).values())


def _taken_down(state: AccountState, context: RuleContext) -> str | None:
    if absence := context.timeline.absence:
        is_own = any(fact.source.id in state.call_ids for fact in absence.facts)
        return leader_of(context) if is_own and absence.latest.lingers else None
    return context.key if context.timeline.slot(DRAINING).current else None
