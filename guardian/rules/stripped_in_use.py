"""stripped-in-use: what is in use has lost a permission that is needed, or the policies that may hold one."""

from collections.abc import Iterator

from msgspec.structs import replace

from guardian.graph.spans import Span, SpanIndex, overlap
from guardian.model.advice import Advice, Variant
from guardian.model.facts import GRANT, Active, Cleared, Fact, Set
from guardian.model.findings import Rule
from guardian.model.needs import Admits
from guardian.model.times import DAY, NEVER
from guardian.model.traits import HoldsPolicies, NeedsAPolicy
from guardian.rules import deleted_in_use, denied, grants
from guardian.rules.episode import Episode, RuleContext, Standing, sentence
from guardian.rules.in_use import Fault, exposures, harms
from guardian.rules.settling import deadline
from guardian.rules.spec import RuleSpec


def episodes(context: RuleContext) -> Iterator[Episode]:
    if context.timeline.kind.has(Admits):
        yield from _of_senders(context)
    elif (faults := grants.faults(context)) or denied.faults(context):
        of_workloads = list(_of_workloads(context, faults))
        yield from of_workloads
        yield from _of_federated_callers(context, faults, of_workloads)
    elif context.at_once:
        yield from _found_bare(context)


def _found_bare(context: RuleContext) -> Iterator[Episode]:
    """To a first scan, a role that was stripped looks like one that never had a policy."""
    graph, timeline = context.graph, context.timeline
    if not (timeline.kind.has(HoldsPolicies) and timeline.incarnation and timeline.incarnation.was_read):
        return
    if timeline.family(GRANT):
        return
    present = graph.uses_at(context.key, context.now)
    if uses := [use for use in present if graph.catalog.kind(use.workload).has(NeedsAPolicy)]:
        read = next(fact for fact in timeline.incarnation.facts if fact.is_read)
        yield Episode(
            rule=Rule.STRIPPED_IN_USE,
            resource=context.arn,
            title=sentence(f"{context.label()} has no policy, and {context.label(uses[0].sufferer)} uses it"),
            start=read.at,
            noted=read.at,
            cause=read,
            uses=tuple(uses),
            advice=Advice(
                impact="It starts, but writes no logs, and its calls to AWS are denied.",
                by_hand="give the role its policies, if it is meant to have any",
            ),
        )


def _of_senders(context: RuleContext) -> Iterator[Episode]:
    """A mapping reads a queue as its function's role. Only topics and rules need the queue's own policy."""
    exposed = list(denied.exposures(context))
    if faults := list(grants.access_faults(context)):
        uses = SpanIndex(need.use for need in denied.needed(context))
        exposed += (each for fault in faults for each in exposures(fault, uses))
    return harms(context, Rule.STRIPPED_IN_USE, exposed)


def _of_federated_callers(
    context: RuleContext, faults: list[Fault], of_workloads: list[Episode]
) -> Iterator[Episode]:
    """No reference leads from a pod or a pipeline to its role. Only assuming the role shows its use."""
    timeline = context.timeline
    reported = SpanIndex(each for each in of_workloads if each.due < each.end)
    for fault in faults:
        incarnation = timeline.incarnation_at(fault.start)
        if fault.variant is not Variant.LAST_POLICY or not isinstance(fault.cause.says, Cleared):
            continue
        if incarnation is None or fault.cause.at < incarnation.start:
            continue
        span = Span(fault.start, min(fault.end, incarnation.end))
        assumed = _assumed_before(context, span.start)
        is_reported = any(overlap(span, each) for each in reported.touching(*span))
        if assumed is None or is_reported or span.start >= span.end:
            continue
        due, watches = deadline(context, span, fault.cause)
        is_deleted = span.end == incarnation.end
        yield Episode(
            rule=Rule.STRIPPED_IN_USE,
            variant=fault.variant,
            resource=context.arn,
            title=sentence(
                f"{context.label()} {fault.what}, a day or less after it was assumed through OIDC"
            ),
            start=span.start,
            end=span.end,
            due=due,
            is_near_miss=not is_deleted,
            cause=fault.cause,
            closed=timeline.stopped_by(span.end) if is_deleted else fault.closed,
            evidence=(assumed, *fault.evidence),
            affected=(context.arn,),
            watches=watches,
            wanted=fault.wanted,
        )


def _assumed_before(context: RuleContext, loss: float) -> Fact | None:
    """What shows that the role was assumed in the day before, if it trusts a provider."""
    if not any(link.only is None for link in context.timeline.links_touching(loss, loss)):
        return None
    for fact, says in context.timeline.saying(Active):
        # A read gives only the day of the last use, and pods go on assuming the role after the loss.
        if (-DAY < loss - says.last < 2 * DAY) if fact.is_read else (0 <= loss - fact.at <= DAY):
            return fact
    return None


def _of_workloads(context: RuleContext, faults: list[Fault]) -> Iterator[Episode]:
    uses = SpanIndex(use for use in context.graph.uses(context.key) if use.links[-1].acts)
    exposed = [*(each for fault in faults for each in exposures(fault, uses)), *denied.exposures(context)]
    deletions = SpanIndex(deleted_in_use.episodes(context))
    for episode in harms(context, Rule.STRIPPED_IN_USE, exposed):
        if (
            _began_in_an_earlier_incarnation(context, episode)
            or (left := _yielded(context, episode, deletions)) is None
        ):
            continue
        if not _is_first_used_once_gone(context, left):
            yield left if _shows_a_loss(left) else replace(left, is_doubtful=True)


def _began_in_an_earlier_incarnation(context: RuleContext, episode: Episode) -> bool:
    """A new role that takes an old name, and new users, owes nothing to the old one's teardown."""
    incarnation = context.timeline.incarnation_at(episode.start)
    return episode.is_doubtful and incarnation is not None and episode.cause.at <= incarnation.start


def _is_first_used_once_gone(context: RuleContext, episode: Episode) -> bool:
    return episode.is_doubtful and context.timeline.absence is not None and episode.end == NEVER


def _shows_a_loss(episode: Episode) -> bool:
    """A role made anew with no detach on record has lost events, and its attach may be among them."""
    return episode.cause.is_read or isinstance(episode.cause.says, Cleared | Set)


def _yielded(context: RuleContext, episode: Episode, deletions: SpanIndex[Episode]) -> Episode | None:
    """What is left to say besides deleted-in-use. Every delete of a role begins by stripping it."""
    for deletion in deletions.touching(episode.start, episode.end):
        if deletion.start > episode.end or deletion.end < episode.start:
            continue
        match deletion.standing(context.now):
            case Standing.PENDING:
                episode = replace(episode, due=max(episode.due, deletion.due))
            case Standing.HARM if episode.end <= deletion.end:
                return None
            case Standing.HARM:
                # The role is back, but bare.
                due = context.settled_at(deletion.end)
                episode = replace(episode, start=deletion.end, due=due, is_near_miss=False)
            case _:
                episode = replace(episode, is_near_miss=False)
    return episode


SPEC = RuleSpec(
    rule=Rule.STRIPPED_IN_USE,
    episodes=episodes,
    faults=lambda context: [*grants.access_faults(context), *grants.faults(context), *denied.faults(context)],
    settles=True,
    is_in_use=True,
    takes_away=True,
    first_step_of=Rule.DELETED_IN_USE,
    keeps_every_fact=True,
    gate="holds",
)
