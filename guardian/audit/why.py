"""Says what each rule concludes about a resource, and why, from the stored facts. It changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from guardian.audit.filters import Filters
from guardian.audit.search import search
from guardian.audit.story import Notice, story
from guardian.engine import pairing
from guardian.engine.engine import Engine
from guardian.engine.evaluation import Evaluation
from guardian.model.findings import Rule, Severity, Status
from guardian.model.times import NEVER, iso
from guardian.rules import SPECS
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.store import findings, resources, timers
from guardian.store.findings import Record

State = Literal["nothing", "not-in-use", "settling", "unconfirmed", "unjudged", "info", "open", "resolved"]

_MOST_EARLIER = 3


class RuleAnswer(Struct, frozen=True, kw_only=True):
    rule: Rule
    resource: str
    """The resource that was asked about, or one that it uses."""
    state: State
    title: str | None = None
    reason: str
    until: str | None = None
    finding: str | None = None
    alerts: tuple[Notice, ...] = ()
    allowed: str | None = None
    """The reason of the [[allow]] entry that lets the check and the gate pass this harm."""


def known(engine: Engine, arn: str) -> list[str]:
    """What the record holds of a resource, in sentences."""
    context = engine.context(engine.catalog.key(arn))
    timeline = context.timeline
    if not engine.catalog.knows(arn):
        return ["Guardian does not follow this kind of resource."]
    if not timeline.facts:
        return ["No event or read of it is on record. A sweep reads only workloads and what they use."]
    last, gone = timeline.facts[-1], timeline.absence
    lines = [f"It was {gone.latest.how}, as of {iso(gone.start)}." if gone else "It exists."]
    lines.append(f"The last news of it is {last.source.name}, at {iso(last.at)}.")
    if not gone:
        lines += [f"{slot} = {value}" for slot, value in sorted(timeline.values().items())]
    for name, slot in timeline.slots.items():
        lines += [f"An update of {name} has run since {iso(slot.running.start)}."] if slot.running else []
    if (timer := timers.get(engine.store, context.key)) and timer.due <= context.now and engine.is_deployed:
        lines.append(f"It has been waiting to be judged since {iso(timer.due)}.")
    return lines


def used(engine: Engine, arn: str) -> list[str]:
    """What a workload uses now, as ARNs."""
    now, reach = engine.clock(), engine.graph().reach(engine.catalog.key(arn))
    return sorted({use.path[-1] for uses in reach.values() for use in uses if use.start <= now < use.end})


def answers(engine: Engine, arn: str, allowed: Callable[[str, Rule], str | None]) -> list[RuleAnswer]:
    """At least one for each rule."""
    context = engine.context(engine.catalog.key(arn))
    found = [each for other in _contexts(context) for each in _answers(engine, other, context.key)]
    found = [replace(each, allowed=allowed(each.resource, each.rule)) for each in found]
    return [
        answer
        for rule in SPECS
        for answer in [each for each in found if each.rule is rule] or [_without_episode(context, rule)]
    ]


def earlier(engine: Engine, arn: str, explained: Sequence[RuleAnswer]) -> list[str]:
    """The rules speak of the present, so last night's alert would otherwise read as if it never came."""
    shown = {answer.finding for answer in explained}
    newest = search(engine.store, engine.catalog, Filters(resource=arn), limit=len(shown) + _MOST_EARLIER)
    others = [finding for finding in newest if finding.id not in shown]
    lines = [f"Finding {f.id} of {f.opened_at} is {f.status}: {f.title}" for f in others[:_MOST_EARLIER]]
    return lines + ["`guardian findings --resource` lists more."] * (len(others) > _MOST_EARLIER)


def _contexts(context: RuleContext) -> Iterator[RuleContext]:
    """A function's findings are mostly on its role, and an alias's are judged with its function."""
    graph, key, owner = context.graph, context.key, context.graph.catalog.owner(context.key)
    yield context
    if owner:
        yield RuleContext(graph, owner, context.now, context.settling)
    for target in graph.reach(key):
        yield RuleContext(graph.among(target, {key: target}), target, context.now, context.settling)


def _answers(engine: Engine, context: RuleContext, asked: str) -> Iterator[RuleAnswer]:
    last = resources.last_evaluation(engine.store, context.key)
    records = findings.load_all(engine.store, last.findings)
    for episode, record in pairing.pair_up(engine, context, Evaluation.of(context).episodes, records):
        named = (episode.resource, *(arn for use in episode.uses for arn in use.path))
        if asked == context.key or asked in map(engine.catalog.key, named):
            answer = _of_episode(episode, context.now, last.unconfirmed)
            is_pending = episode.standing(context.now) is Standing.PENDING
            yield _of_finding(engine, answer, record) if record and not is_pending else answer


def _of_episode(episode: Episode, now: float, unconfirmed: str | None) -> RuleAnswer:
    def answer(state: State, reason: str, until: float = NEVER) -> RuleAnswer:
        return RuleAnswer(
            rule=episode.rule,
            resource=episode.resource,
            state=state,
            title=episode.title,
            reason=reason,
            until=iso(until) if until < NEVER else None,
        )

    standing, due = episode.standing(now), min(episode.due, episode.noted)
    if standing is Standing.NOTHING:
        return answer("nothing", "It ended before it was due, as it does in a healthy deploy or teardown.")
    if standing is Standing.PENDING:
        when = f" It becomes a finding if it lasts until {iso(due)}." if due < NEVER else ""
        return answer("settling", f"A deploy may still be under way.{when}", due)
    if standing is Standing.HARM and unconfirmed and not episode.is_over(now):
        return answer("unconfirmed", f"Live reads have not confirmed it, and are tried again. {unconfirmed}")
    if episode.is_doubtful:
        return answer(
            "unconfirmed", "A lost event would explain it as well, so only a live read can raise it."
        )
    return answer("unjudged", "The facts show it, but no judgement has recorded it yet.")


def _of_finding(engine: Engine, answer: RuleAnswer, record: Record) -> RuleAnswer:
    finding = record.finding
    state: State = "open" if finding.status is Status.OPEN else "resolved"
    reasons = [finding.resolution, finding.unknown and f"It is unconfirmed: {finding.unknown}"]
    if finding.severity is Severity.INFO:
        state, reasons = "info", [*reasons, "It is only `info`, which is recorded and never alerted."]
    elif not record.told:
        reasons.append(_why_untold(engine, record))
    return replace(
        answer,
        state=state,
        title=finding.title,
        reason=" ".join(filter(None, [f"Finding {finding.id} ({finding.severity}).", *reasons])),
        until=None,
        finding=finding.id,
        alerts=story(engine.store, finding.id).alerts,
    )


def _why_untold(engine: Engine, record: Record) -> str:
    if not engine.is_deployed:
        return "A replay or a scan sends no alerts."
    if not engine.route(record):
        return "The settings exclude it, or route it to no destination."
    if record.finding.status is Status.RESOLVED:
        return "It was over before a live read could confirm it, so it was only recorded."
    return "The settings gave it no destination when it opened."


def _without_episode(context: RuleContext, rule: Rule) -> RuleAnswer:
    state: State = "nothing"
    reason = "Nothing on record suggests it."
    has_fault = SPECS[rule].is_in_use and any(SPECS[rule].faults(context))
    if not context.timeline.facts:
        reason = "With nothing on record, the rule has nothing to judge."
    elif has_fault and any(context.graph.uses_at(context.key, context.now)):
        is_covered = context.timeline.absence and rule is not Rule.DELETED_IN_USE
        reason = (
            "It is gone, which deleted-in-use covers." if is_covered else "None of its users suffers from it."
        )
    elif has_fault:
        state, reason = "not-in-use", "It happened, but no live workload is known to use the resource."
    return RuleAnswer(rule=rule, resource=context.arn, state=state, reason=reason)
