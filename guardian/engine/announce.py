"""Which changes of a finding are worth an alert, and to whom."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.graph.reach import Use
from guardian.model.findings import Finding, Severity, Status
from guardian.rules import SPECS
from guardian.rules.episode import RuleContext
from guardian.store import deliveries, findings, outbox, silences, sweeps
from guardian.store.codec import encode
from guardian.store.findings import Record
from guardian.store.outbox import Alert, AlertKind
from guardian.store.table import Row

_MOST_TAG_BYTES = 40_000
"""A hundred functions can have 2 MB of tags, and a row holds 400 KB."""


def rows(engine: Engine, before: Record | None, after: Record) -> list[Row]:
    """The finding's row and its alerts, which must be committed together."""
    change, destinations = _change(engine, before, after)
    finding = after.finding
    if change == "resolved" and finding.status is Status.OPEN:
        finding = replace(
            finding, status=Status.RESOLVED, resolution="Later events show that it does no harm."
        )
    after = replace(after, told=tuple(dict.fromkeys((*after.told, *destinations))))
    group = _group(engine, after) if destinations else None
    alerts = (
        Alert(
            destination=destination,
            change=change,
            finding=finding,
            revision=after.revision,
            queued=after.changed,
            group=group,
            tags=after.tags,
            affected_tags=after.affected_tags,
        )
        for destination in destinations
    )
    return [findings.row_of(after), *map(outbox.row_of, alerts)]


def affected_tags(context: RuleContext, finding: Finding, uses: Iterable[Use]) -> tuple[dict[str, str], ...]:
    """What routes and silences match. A Lambda version has no tags but its function's."""
    graph = context.graph
    workloads = {graph.catalog.reported_as(use.sufferer): use.workload for use in uses}
    kept, room = [], _MOST_TAG_BYTES
    for arn in finding.affected:
        tags = graph.timeline(workloads.get(arn) or graph.catalog.owner(arn) or graph.catalog.key(arn)).tags
        if (room := room - len(encode(tags).encode())) < 0:
            break
        kept.append(tags)
    return tuple(kept)


def _change(engine: Engine, before: Record | None, after: Record) -> tuple[AlertKind, Sequence[str]]:
    now = after.finding
    if before and before.is_open_harm:
        if not after.is_open_harm:
            return "resolved", before.told
        was, routed = before.finding, engine.route(after)
        if now.severity.rank > was.severity.rank or now.confirmed > was.confirmed:
            return "updated" if before.told else "opened", tuple(dict.fromkeys((*before.told, *routed)))
        # A production function may have joined the sandbox's, which was excluded, routed elsewhere or muted.
        untold = [name for name in routed if name not in before.told]
        return "updated" if before.told else "opened", (*untold, *_muted(engine, before, after))
    if after.is_open_harm:
        return "opened", engine.route(after)
    is_news = now.severity is not Severity.INFO and (
        before is None or before.finding.severity is Severity.INFO
    )
    if is_news and now.rule in SPECS and SPECS[now.rule].alerts_once_over:
        return "opened", engine.route(after)
    # No read can confirm a harm that ended before it was judged. So it is only recorded, except in a replay.
    if is_news and not engine.confirms:
        return "resolved", engine.route(after)
    return "updated", ()


def _muted(engine: Engine, before: Record, after: Record) -> list[str]:
    """The destinations from which a silence may be keeping the finding, if it has to be matched again."""
    was, now = (
        (each.finding.affected, each.finding.affected_total, each.tags, each.affected_tags)
        for each in (before, after)
    )
    if not before.told or was == now or not silences.active(engine.store, engine.clock()):
        return []
    finding = after.finding.id
    return [
        to for to in before.told if not deliveries.logs(engine.store, to, [finding])[finding].believed_open
    ]


def _group(engine: Engine, record: Record) -> str | None:
    actor = record.finding.actor
    if actor:
        return actor.session or actor.principal
    return f"sweep:{sweeps.status(engine.store).last_started}"
