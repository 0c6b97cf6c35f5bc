"""What the sender remembers: of each finding, of each destination, and of each Slack message or page."""

import hashlib
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from guardian.model.findings import Finding, Severity, Status
from guardian.store.codec import decode, encode
from guardian.store.findings import KEEP_RESOLVED, partition
from guardian.store.outbox import Alert, AlertKind
from guardian.store.table import Key, Row, Store, new_token, sortable

Result = Literal["sent", "muted", "rejected", "dropped"]


class Delivery(Struct, frozen=True, kw_only=True):
    """What became of one alert."""

    destination: str
    change: AlertKind
    revision: int
    at: float
    result: Result
    detail: str | None = None
    """The silence that muted the alert, or why the destination did not take it."""


class Log(Struct, frozen=True, kw_only=True):
    """One finding at one destination."""

    entries: tuple[Delivery, ...] = ()
    believed_open: bool = False
    """The last that the destination heard was that the finding is open."""
    thread: str | None = None
    """The id of the `Thread` that shows it."""

    def last_was(self, result: Result) -> bool:
        return bool(self.entries) and self.entries[-1].result == result


class DestinationState(Struct, frozen=True, kw_only=True):
    """The state of one destination. Its row is also the sender's lease."""

    leased_until: float = 0
    retry_at: float = 0
    failures: int = 0
    failed_at: float | None = None
    """When the last try failed, unless the destination said how long to wait."""
    error: str | None = None
    """Why the last try failed."""
    due_since: float | None = None
    """When the oldest unsent alert fell due, so that a run which must wait need not read the outbox."""
    silences: tuple[str, ...] = ()
    """The ids of the silences that are muting this destination's alerts."""
    roused: dict[str, float] = {}
    """When it was last told of a new critical finding, for each group that must still wait for its next."""


class Muted(Struct, frozen=True):
    """The latest alert of an open finding, kept out of the outbox until a silence ends."""

    alert: Alert
    silence: str


class Thread(Struct, frozen=True, kw_only=True):
    """A Slack message that can be edited, with what it takes to draw it again, or a page."""

    id: str
    channel: str = ""
    ts: str
    """How the destination knows it: Slack's timestamp, or PagerDuty's dedup key."""
    findings: tuple[Finding, ...] = ()
    total: int
    is_digest: bool = False
    last_joined: float
    open: tuple[str, ...] = ()
    severity: Severity = Severity.INFO
    """For a page: the ids of its open findings, and the worst that any has been."""

    @property
    def has_open(self) -> bool:
        return bool(self.open) or any(finding.status is Status.OPEN for finding in self.findings)


def deliveries(store: Store, finding_id: str) -> list[Delivery]:
    """What became of a finding's alerts, oldest first."""
    logs = (decode(row.body, Log) for row in store.query(partition(finding_id), prefix="alerts#"))
    return sorted((entry for log in logs for entry in log.entries), key=lambda entry: entry.at)


def logs(store: Store, destination: str, finding_ids: list[str]) -> dict[str, Log]:
    rows = {name: store.get(_log_key(destination, name)) for name in finding_ids}
    return {name: decode(row.body, Log) if row else Log() for name, row in rows.items()}


def log_row(destination: str, finding_id: str, log: Log, *, is_over: bool) -> Row:
    expires = log.entries[-1].at + KEEP_RESOLVED if is_over else None
    return Row(_log_key(destination, finding_id), encode(log), expires=expires)


def _log_key(destination: str, finding_id: str) -> Key:
    return Key(partition(finding_id), f"alerts#{destination}")


def states(store: Store) -> dict[str, tuple[DestinationState, str]]:
    """Each destination that has been used, with its row's token."""
    return {
        row.key.sort: (decode(row.body, DestinationState), row.token) for row in store.query("destinations")
    }


def state_key(destination: str) -> Key:
    return Key("destinations", destination)


def state_row(destination: str, state: DestinationState) -> Row:
    return Row(state_key(destination), encode(state), new_token())


def muted(store: Store, destination: str) -> Iterator[Muted]:
    return (decode(row.body, Muted) for row in store.query(f"muted#{destination}"))


def muted_key(destination: str, finding_id: str) -> Key:
    return Key(f"muted#{destination}", finding_id)


def muted_row(held: Muted) -> Row:
    return Row(muted_key(held.alert.destination, held.alert.finding.id), encode(held))


def thread(store: Store, destination: str, thread_id: str) -> Thread | None:
    row = store.get(Key(f"threads#{destination}", thread_id))
    return decode(row.body, Thread) if row else None


def latest_thread(store: Store, destination: str, group: str) -> Thread | None:
    rows = store.query(f"threads#{destination}", prefix=_group_prefix(group), descending=True, page=1)
    return next((decode(row.body, Thread) for row in rows), None)


def thread_id(group: str | None, now: float, ts: str) -> str:
    return f"{_group_prefix(group or '')}{sortable(now)}#{ts}"


def thread_row(destination: str, shown: Thread, now: float) -> Row:
    return Row(Key(f"threads#{destination}", shown.id), encode(shown), expires=now + KEEP_RESOLVED)


def _group_prefix(group: str) -> str:
    return hashlib.sha256(group.encode()).hexdigest()[:16] + "#"
