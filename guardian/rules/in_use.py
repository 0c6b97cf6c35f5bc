"""What the three in-use rules share: harm lasts while a fault and a use overlap."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from guardian.graph.reach import Use
from guardian.graph.spans import Span, SpanIndex, overlap, runs
from guardian.model.advice import Advice, Lost, Variant
from guardian.model.facts import Fact, UpdateRejected
from guardian.model.findings import LIST_CAP, Rule
from guardian.rules.episode import Episode, RuleContext, sentence
from guardian.rules.settling import deadline

_MOST_TOLD = 5


class Fault(Struct, frozen=True, kw_only=True):
    """A stretch in which a resource was not what its users need."""

    variant: Variant = Variant.PLAIN
    what: str
    """Completes "Role orders ...": "was deleted"."""
    start: float
    end: float
    cause: Fact
    closed: Fact | None
    evidence: Sequence[Fact]
    wanted: str | None = None
    how: str | None = None
    lost: tuple[Lost, ...] = ()
    affected: tuple[str, ...] = ()
    watches: tuple[str, ...] = ()
    advice: Advice | None = None
    """These three are as an episode's, for a fault that is found from what one user needs."""


class Exposure(Struct, frozen=True):
    fault: Fault
    use: Use
    start: float
    end: float


def exposures(fault: Fault, uses: SpanIndex[Use]) -> Iterator[Exposure]:
    near = uses.touching(fault.start, fault.end)
    return (Exposure(fault, use, *span) for use in near if (span := overlap(fault, use)))


def harms(context: RuleContext, rule: Rule, exposed: Iterable[Exposure]) -> Iterator[Episode]:
    for span, group in runs(exposed):
        due, watches = deadline(context, span, group[0].fault.cause)
        fault = _told(group, context.settling)
        last = max(group, key=lambda exposure: exposure.end)
        is_mended = last.end == last.fault.end and last.end < last.use.end
        leavers = _last_of_each(group)
        is_teardown = not is_mended and all(exposure.use.ended_with_user for exposure in leavers)
        lasting = [exposure for exposure in leavers if exposure.end > due] or leavers
        names = {exposure.use.sufferer for exposure in lasting}
        # Those who still suffer come first: the title and the fix are about them.
        uses = sorted(
            (exposure.use for exposure in group if exposure.use.sufferer in names),
            key=lambda use: (-min(use.end, span.end), len(use.path), use.path),
        )
        yield Episode(
            rule=rule,
            variant=fault.variant,
            resource=context.arn,
            title=_title(context, rule, fault, uses, span),
            start=span.start,
            end=span.end,
            due=due,
            is_near_miss=not is_teardown,
            is_doubtful=_is_doubtful(span, group),
            cause=fault.cause,
            closed=last.fault.closed if is_mended else last.use.closed,
            evidence=(*fault.evidence, *_use_evidence(context, uses, span)),
            uses=tuple(uses),
            affected=fault.affected,
            watches=(*watches, *fault.watches),
            advice=fault.advice,
            wanted=fault.wanted,
            actual=fault.how,
            lost=fault.lost,
        )


def _told(group: Sequence[Exposure], settling: float) -> Fault:
    """The first, unless a denied call outlasts it: a role's next policy may not be the right one."""
    plain = [each for each in group if each.fault.advice is None]
    end = max(each.end for each in group)
    if any(each.end + settling >= end for each in plain):
        return plain[0].fault
    lasting = {id(each.fault): each.fault for each in group if each.end + settling >= end}.values()
    by_severity = sorted(
        ((it, it.advice) for it in lasting if it.advice), key=lambda it: -it[1].severity.rank
    )
    (worst, advice), named = by_severity[0], [each for _, each in by_severity[:_MOST_TOLD]]
    return replace(
        worst,
        lost=tuple(dict.fromkeys(lost for each in lasting for lost in each.lost)),
        affected=tuple(arn for each in lasting for arn in each.affected),
        advice=replace(
            advice,
            impact=" ".join(each.impact for each in named),
            by_hand=", and ".join(dict.fromkeys(each.by_hand or "" for each in named)),
            commands=tuple(dict.fromkeys(line for _, each in by_severity for line in each.commands)),
        ),
    )


def _is_doubtful(span: Span, group: Sequence[Exposure]) -> bool:
    is_assumed = all(any(link.is_assumed for link in each.use.links) for each in group)
    return is_assumed or (span.start > group[0].fault.start and not any(map(_has_returned, group)))


def _has_returned(exposure: Exposure) -> bool:
    """A use that begins after a delete may mean a lost create. One that a rollback brings back does not."""
    use = exposure.use
    return bool(use.reference and use.reference.only_at_start) and use.links[0].start <= exposure.fault.start


def _last_of_each(group: Iterable[Exposure]) -> list[Exposure]:
    by_end = sorted(group, key=lambda exposure: exposure.end)
    return list({exposure.use.sufferer: exposure for exposure in by_end}.values())


def remaining(uses: Iterable[Use], end: float) -> set[str]:
    """The workloads whose use lasts until `end`. A function and its versions are one workload."""
    lasting = (use for use in uses if use.end >= end)
    return {use.path[0] if use.sufferer.startswith(f"{use.path[0]}:") else use.sufferer for use in lasting}


def _title(context: RuleContext, rule: Rule, fault: Fault, uses: Sequence[Use], span: Span) -> str:
    others, about = len(remaining(uses, span.end)) - 1, ""
    if context.crowd and others + 1 >= LIST_CAP:
        others = max(others, context.crowd.headcount(rule).remaining - 1)
        about = "" if rule in context.crowd.totals else "at least "
    who = context.label(next(use.sufferer for use in uses if use.end >= span.end))
    who += f" and {about}{others} other workload{'s' * (others > 1)}" if others else ""
    verb = "still used" if span.end <= context.now else "still use" if others else "still uses"
    return sentence(f"{context.label()} {fault.what} while {who} {verb} it")


def _use_evidence(context: RuleContext, uses: Sequence[Use], span: Span) -> Iterator[Fact]:
    for use in uses:
        yield from (link.opened for link in use.links)
    for workload in dict.fromkeys(use.workload for use in uses):
        around = context.graph.timeline(workload).between(span.start - context.settling, span.end)
        yield from (fact for fact in around if isinstance(fact.says, UpdateRejected))
