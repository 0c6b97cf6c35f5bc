"""One finding, with what became of its alerts."""

from msgspec import Struct

from guardian.audit.search import require
from guardian.model.findings import Finding
from guardian.model.times import iso
from guardian.store import deliveries, outbox, sweeps
from guardian.store.outbox import Alert
from guardian.store.table import Store


class Notice(Struct, frozen=True, kw_only=True):
    time: str
    destination: str
    change: str
    result: str
    """A delivery's result, or `waiting`."""
    detail: str | None = None


class Story(Struct, frozen=True, kw_only=True):
    finding: Finding
    alerts: tuple[Notice, ...]
    closed_by: str | None
    tags: dict[str, str]


def story(store: Store, finding_id: str) -> Story:
    record, _ = require(store, finding_id)
    name = record.finding.id
    notices = [
        Notice(time=iso(d.at), destination=d.destination, change=d.change, result=d.result, detail=d.detail)
        for d in deliveries.deliveries(store, name)
    ]
    errors = {destination: line.error for destination, (line, _) in deliveries.states(store).items()}
    notices += [
        Notice(
            time=iso(alert.queued),
            destination=to,
            change=alert.change,
            result="waiting",
            detail=errors.get(to) or _why_waiting(store, alert),
        )
        for to in record.told
        for alert in outbox.waiting(store, to)
        if alert.finding.id == name
    ]
    return Story(finding=record.finding, alerts=tuple(notices), closed_by=record.closed_by, tags=record.tags)


def _why_waiting(store: Store, alert: Alert) -> str:
    if alert.finding.preexisting and sweeps.status(store).first_judged is None:
        return "It goes out in the digest, when the first sweep has ended."
    return "It waits up to a minute for the rest of its deploy. If it is older, run `guardian doctor`."
