"""Unsent alerts: a row for each change and destination, committed together with the change."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from guardian.model.findings import Finding
from guardian.store.codec import decode, encode
from guardian.store.table import Key, Row, Store, sortable

AlertKind = Literal["opened", "updated", "resolved"]


class Alert(Struct, frozen=True, kw_only=True):
    destination: str
    change: AlertKind
    finding: Finding
    revision: int
    """Rises with each change of the finding."""
    queued: float
    group: str | None = None
    """The AWS session or the sweep that the finding came from."""
    tags: dict[str, str] = {}
    affected_tags: tuple[dict[str, str], ...] = ()

    @property
    def key(self) -> Key:
        sort = f"{sortable(self.queued)}#{self.finding.id}#{self.revision:06}"
        return Key(f"outbox#{self.destination}", sort)


def row_of(alert: Alert) -> Row:
    return Row(alert.key, encode(alert), indexed={"list": Key("outbox", sortable(alert.queued))})


def waiting(store: Store, destination: str, since: float = 0) -> Iterator[Alert]:
    """One destination's unsent alerts, oldest first."""
    return (decode(row.body, Alert) for row in store.query(f"outbox#{destination}", low=sortable(since)))


def all_waiting(store: Store) -> Iterator[Alert]:
    """Every unsent alert, oldest first, even for a destination that has left the settings. It may lag."""
    return (decode(row.body, Alert) for row in store.query("outbox", index="list", page=10))
