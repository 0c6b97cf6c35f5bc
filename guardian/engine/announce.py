"""Which changes of a finding are worth an alert, and to whom."""

from collections.abc import Sequence

from msgspec.structs import replace

from guardian.engine.engine import Engine
from guardian.model.findings import Severity, Status
from guardian.rules import SPECS
from guardian.store import findings, outbox, sweeps
from guardian.store.findings import Record
from guardian.store.outbox import Alert, AlertKind
from guardian.store.table import Row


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
        )
        for destination in destinations
    )
    return [findings.row_of(after), *map(outbox.row_of, alerts)]


def _change(engine: Engine, before: Record | None, after: Record) -> tuple[AlertKind, Sequence[str]]:
    now = after.finding
    if before and before.is_open_harm:
        if not after.is_open_harm:
            return "resolved", before.told
        was = before.finding
        if now.severity.rank > was.severity.rank or now.confirmed > was.confirmed:
            routed = engine.route(now, after.tags)
            return "updated" if before.told else "opened", tuple(dict.fromkeys((*before.told, *routed)))
        return "updated", ()
    if after.is_open_harm:
        return "opened", engine.route(now, after.tags)
    is_news = now.severity is not Severity.INFO and (
        before is None or before.finding.severity is Severity.INFO
    )
    if is_news and now.rule in SPECS and SPECS[now.rule].alerts_once_over:
        return "opened", engine.route(now, after.tags)
    # No read can confirm a harm that ended before it was judged. So it is only recorded, except in a replay.
    if is_news and not engine.confirms:
        return "resolved", engine.route(now, after.tags)
    return "updated", ()


def _group(engine: Engine, record: Record) -> str | None:
    actor = record.finding.actor
    if actor:
        return actor.session or actor.principal
    return f"sweep:{sweeps.status(engine.store).last_started}"
