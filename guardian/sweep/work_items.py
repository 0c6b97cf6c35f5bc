"""Runs one work item of a sweep: a list, or a read. Each can be repeated, and several can run at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from guardian.engine.engine import Engine
from guardian.engine.observe import Observation, can_read, inventory, observe, store_news
from guardian.graph import policies
from guardian.graph.freshness import FRESH
from guardian.model.arns import Arn, is_arn
from guardian.model.errors import AwsError, Unreadable
from guardian.model.findings import Rule, Severity, Status
from guardian.model.kinds import Kind
from guardian.model.needs import RESOURCE_POLICY
from guardian.model.reading import surprises_as_unknown
from guardian.model.times import NEVER
from guardian.model.traits import Cached, Copied, Probed
from guardian.rules.episode import RuleContext
from guardian.rules.left_behind.followers import leader_of
from guardian.store import findings, resources, sweeps
from guardian.sweep.agenda import Agenda, Listing, Review, Visit, WorkItem
from guardian.sweep.failures import Failure

_RETRY_AFTER = (1, 4, 16)
_STALE = Failure("read", "Stale", "Every read contradicted an event of a moment before.")


@dataclass(slots=True)
class WorkItemResult:
    found: list[Visit] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    was_read: bool = False
    listed: list[Visit] = field(default_factory=list)
    """Those that a list showed in full, and that need no read of their own."""
    was_cut_short: bool = False


def opening(engine: Engine, regions: Sequence[str]) -> Iterator[WorkItem]:
    """The work items that a sweep starts with. Their results add the reads."""
    for service in engine.services:
        for kind in service.kinds:
            if kind.discover:
                yield from (Listing(kind.name, region) for region in ([""] if service.is_global else regions))
    yield Review(tuple(regions))


def run(engine: Engine, item: WorkItem, until: float = NEVER, cause: str = "") -> WorkItemResult:
    """`cause` is for the timer of what a visit finds to have changed."""
    match item:
        case Listing():
            return _list(engine, item, until)
        case Review(regions):
            return WorkItemResult(_visits(engine, _open_subjects(engine, regions)))
        case Visit(arn):
            try:  # One odd resource must not stop every sweep at itself.
                with surprises_as_unknown(f"read {engine.catalog.kind(arn).name}"):
                    return _visit(engine, arn, cause=cause)
            except AwsError as error:
                return WorkItemResult(failures=[Failure.of(error)])


def record(agenda: Agenda, position: int, outcome: WorkItemResult, now: float) -> None:
    # Note the resources found before noting the item as done. Notes are saved in order, and a crash
    # between the two must not lose those resources.
    agenda.add(outcome.found)
    agenda.add(outcome.listed, is_done=True)
    if outcome.was_cut_short:
        return
    tries = agenda.postponements(position)
    if tries < len(_RETRY_AFTER) and _STALE in outcome.failures:
        agenda.postpone(position, now + FRESH)
    elif tries < len(_RETRY_AFTER) and any(failure.may_pass for failure in outcome.failures):
        agenda.postpone(position, now + _RETRY_AFTER[tries])
    else:
        agenda.finish(position, outcome.was_read, outcome.failures)


def _list(engine: Engine, listing: Listing, until: float) -> WorkItemResult:
    outcome = WorkItemResult()
    known = list(resources.workloads(engine.store, listing.kind, listing.region))
    # The kind may have been switched off since the sweep began.
    for kind in (kind for kind in engine.catalog.kinds if kind.name == listing.kind):
        try:
            with surprises_as_unknown(f"list {kind.name}"):
                for _ in _take_in(engine, kind, listing.region, known, outcome):
                    if engine.clock() >= until:
                        return WorkItemResult(was_cut_short=True)
        except Unreadable as error:
            outcome.failures.append(Failure.of(error))
    # A known workload that the list left out may be gone, but only a direct read proves that.
    listed = {engine.catalog.key(visit.arn) for visit in outcome.listed}
    outcome.found += _visits(engine, (arn for arn in known if engine.catalog.key(arn) not in listed))
    return outcome


def _take_in(
    engine: Engine, kind: Kind, region: str, known: Iterable[str], outcome: WorkItemResult
) -> Iterator[None]:
    """Adds a list's resources to `outcome`, and yields after each."""
    probed = kind.trait(Probed)
    if probed and engine.aws and engine.is_deployed and sweeps.status(engine.store).first_finished is None:
        for arn, targets in dict(probed.survey(engine.aws, region)).items():
            outcome.found.append(Visit(arn, shows=tuple(sorted(map(engine.catalog.key, targets)))))
    elif kind.discover and engine.aws is not None and not kind.inventory:
        for arn in kind.discover(engine.aws, region):
            outcome.found += _visits(engine, [arn])
            yield
    keys = set(map(engine.catalog.key, known))
    for entry in inventory(engine, kind, region):
        if (entry.reading and entry.reading.is_notable) or engine.catalog.key(entry.arn) in keys:
            visited = _visit(engine, entry.arn, entry)
            outcome.found += visited.found
            (outcome.found if visited.failures else outcome.listed).append(Visit(entry.arn))
        yield


def _open_subjects(engine: Engine, regions: Sequence[str]) -> Iterator[str]:
    for shelf in (findings.shelf(rule, severity, Status.OPEN) for rule in Rule for severity in Severity):
        for subject in (record.subject for record in findings.listed(engine.store, prefix=shelf)):
            if is_arn(subject) and Arn.parse(subject).region in ("", *regions):
                yield resources.last_evaluation(engine.store, subject).arn or subject


def _visit(engine: Engine, arn: str, listed: Observation | None = None, cause: str = "") -> WorkItemResult:
    graph = engine.graph()
    seen = (
        observe(
            engine, arn, graph, listed=listed, is_swept=True, keep=partial(store_news, engine, cause=cause)
        )
        if can_read(engine, arn)
        else Observation(arn, engine.clock())
    )
    context = engine.context(engine.catalog.key(arn), None if seen.has_news else graph)
    # Even if this read failed, the targets that the resource was last known to use can be read.
    timeline = context.timeline
    # An endpoint runs on the copy that it took of its config, so for a `copied` kind, the targets
    # of ended links may still be in use.
    onward = [link.arn for link in timeline.links() if link.end == NEVER or timeline.kind.has(Copied)]
    if timeline.incarnation:
        others = (timeline.kind.container and timeline.kind.container(arn), leader_of(context))
        onward += [
            *filter(None, others),
            *(cached.by(arn) if (cached := timeline.kind.trait(Cached)) else ()),
        ]
        onward += _policies(engine, context)
    failures = [_STALE] if seen.is_stale else [Failure.of(error) for error in seen.errors]
    return WorkItemResult(
        _visits(engine, onward, is_reached=True), failures, was_read=seen.reading is not None
    )


def _policies(engine: Engine, context: RuleContext) -> Iterator[str]:
    """A role's managed policies, and after a narrowing, those of the resources that may grant instead."""
    yield from (arn for arn in policies.managed(context.timeline) if not policies.is_awss_own(arn))
    yield from policies.unread(context.graph, context.key)
    if policies.narrowings(context.graph, context.key):
        watched = resources.last_evaluation(engine.store, context.key).watches
        yield from (key for key in watched if RESOURCE_POLICY in key)


def _visits(engine: Engine, arns: Iterable[str], *, is_reached: bool = False) -> list[Visit]:
    """A resource with no live read is visited too, to reach the targets that its events named."""
    return [Visit(arn, is_reached) for arn in arns if engine.catalog.knows(arn)]
