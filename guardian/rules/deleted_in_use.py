"""deleted-in-use: it is gone, and a live workload still reaches it."""

from collections.abc import Iterator

from msgspec.structs import replace

from guardian.graph.reach import Use
from guardian.graph.spans import Span, SpanIndex, covers, overlap, without
from guardian.graph.timeline import Absence
from guardian.model.advice import Variant
from guardian.model.facts import GRANT, Active, Cleared, Gone
from guardian.model.findings import Rule, Severity
from guardian.model.mentions import BUSY_LOSS
from guardian.model.times import DAY, MINUTE, NEVER, iso
from guardian.model.traits import Cached, IsName
from guardian.rules.episode import Episode, RuleContext
from guardian.rules.in_use import Fault, exposures, harms
from guardian.rules.spec import RuleSpec

_STRIPPING = 20 * MINUTE
"""How long before a delete the removal of its policies may have begun."""
_BUSY = DAY + 5 * MINUTE
"""A datapoint is dated from the start of its five minutes."""


def episodes(context: RuleContext) -> Iterator[Episode]:
    kind = context.timeline.kind
    if not _absences(context):
        return
    every = context.graph.uses(context.key, Rule.DELETED_IN_USE)
    uses = SpanIndex(use for use in every if kind.guarded or use.loss)
    for absence in context.timeline.absences:
        if not uses.touching(absence.start, absence.end):
            continue
        if absence.latest.yields:
            yield from _yielding(context, absence, uses)
            continue
        exposed = list(exposures(_while_its_owner_exists(context, _fault(context, absence)), uses))
        if any(abs(absence.start - says.last) <= _BUSY for _, says in context.timeline.saying(Active)):
            exposed = [
                replace(it, use=replace(it.use, loss=BUSY_LOSS)) if it.use.is_mention else it
                for it in exposed
            ]
        if context.timeline.kind.has(IsName):
            exposed = [each for each in exposed if not _is_past_name(context, absence, each.use)]
        yield from (_unless_cached(context, each) for each in harms(context, Rule.DELETED_IN_USE, exposed))


def _absences(context: RuleContext) -> list[Absence]:
    timeline = context.timeline
    return (
        timeline.absences if timeline.absences and context.graph.catalog.can_be_missed(timeline.kind) else []
    )


def _while_its_owner_exists(context: RuleContext, fault: Fault) -> Fault:
    """A deleted function is one finding, though its aliases go with it. A read may notice those first."""
    owner = context.graph.catalog.owner(context.key)
    absences = context.graph.timeline(owner).absences if owner else []
    return replace(fault, start=max([fault.start, *(gone.end for gone in absences if overlap(gone, fault))]))


def _unless_cached(context: RuleContext, episode: Episode) -> Episode:
    """A pull-through cache fetches a missing image again at the next pull, so its loss is only `info`."""
    if (cached := context.timeline.kind.trait(Cached)) is None:
        return episode
    caches = tuple(map(context.graph.catalog.key, cached.by(context.key)))
    episode = replace(episode, watches=(*episode.watches, *caches))
    moment = min(episode.end, max(context.now, episode.start))
    if not any(covers(each, moment) for key in caches for each in context.graph.timeline(key).incarnations):
        return episode
    title = f"{episode.title}. Its pull-through cache will fetch it again"
    return replace(episode, variant=Variant.CACHED, title=title, due=NEVER, noted=episode.due)


def _yielding(context: RuleContext, absence: Absence, uses: SpanIndex[Use]) -> Iterator[Episode]:
    """It is a finding of its own, except for as long as what it let go of is deleted."""
    fault = _fault(context, absence)
    targets = tuple(link.target for link in context.timeline.links() if covers(link, absence.start))
    # Its first second is always its own, so that there is an episode to watch for the target's return.
    first = fault.start + 1
    deletes = {
        max(gone.start, first): gone
        for target in targets
        for gone in context.graph.timeline(target).absences
        if gone.end > first
    }
    taken_over = [Span(start, gone.end) for start, gone in sorted(deletes.items())]
    for span in without(Span(fault.start, fault.end), taken_over):
        delete = deletes.get(span.end)
        part = replace(
            fault, start=span.start, end=span.end, closed=delete.facts[0] if delete else fault.closed
        )
        for episode in harms(context, Rule.DELETED_IN_USE, exposures(part, uses)):
            is_near_miss = episode.is_near_miss and delete is None
            yield replace(episode, is_near_miss=is_near_miss, watches=(*episode.watches, *targets))


def _is_past_name(context: RuleContext, absence: Absence, use: Use) -> bool:
    """Has the user no more need of this name? What it found under it is known, or the name has moved on."""
    graph, container = context.graph, context.graph.container(context.key)
    found = [
        target
        for target, others in graph.reach(use.workload).items()
        if graph.container(target) == container and not graph.catalog.kind(target).has(IsName)
        if any(overlap(other, use) and other.start <= absence.start for other in others)
    ]
    if use.links[-1].follows:
        # It looks the name up each time. If the image went too, that is the one finding.
        return any(overlap(gone, absence) for target in found for gone in graph.timeline(target).absences)
    has_moved = any(use.bound < link.start <= absence.start for link in context.timeline.links())
    return bool(found) or (has_moved and absence.facts[0].resource != container)


def _fault(context: RuleContext, absence: Absence) -> Fault:
    # A read can notice an absence before the event of the delete is dated.
    cause = min(absence.facts, key=lambda fact: (fact.is_read, fact.source.error is not None))
    latest = absence.latest
    # A read cannot tell an expiry from a delete, so it only has the say when it knows more.
    gone = cause.says if isinstance(cause.says, Gone) and latest.how == Gone().how else latest
    what = f"was {gone.how}"
    if gone.final_at is not None and gone.final_at > context.now:
        days = int((gone.final_at - context.now) // DAY)
        what += f" (final on {iso(gone.final_at)[:10]}, {days} day{'s' * (days != 1)} left)"
    stripping = [
        fact
        for fact in context.timeline.between(absence.start - _STRIPPING, absence.start)
        if isinstance(fact.says, Cleared) and fact.says.slot.startswith(GRANT)
    ]
    return Fault(
        how=gone.how,
        what=what,
        start=absence.start,
        end=absence.end,
        cause=cause,
        closed=absence.closed,
        evidence=[*absence.facts, *stripping],
    )


SPEC = RuleSpec(
    rule=Rule.DELETED_IN_USE,
    episodes=episodes,
    faults=_absences,
    settles=True,
    is_in_use=True,
    takes_away=True,
    severity=Severity.CRITICAL,
    is_proved_by_existence=True,
    keeps_every_fact=True,
    gate="holds",
)
