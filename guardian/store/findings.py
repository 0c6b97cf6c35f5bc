"""Stored findings. Each has a partition, shared with the log of its alerts."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from guardian.model.findings import Finding, Rule, Severity, Status
from guardian.model.times import DAY
from guardian.store.codec import decode, encode
from guardian.store.table import Index, Key, Row, Store, new_token

KEEP_RESOLVED = 400 * DAY


class Record(Struct, frozen=True, kw_only=True):
    """A finding, with what it takes to recognise its episode again."""

    finding: Finding
    subject: str
    """The key of the resource whose judgement owns this finding."""
    key: str
    """The key of `finding.resource`: the subject, or a part of it such as an alias."""
    start: float
    end: float | None = None
    changed: float
    """When Guardian last wrote this record."""
    revision: int = 0
    tags: dict[str, str] = {}
    affected_tags: tuple[dict[str, str], ...] = ()
    """In the order of `finding.affected`. Where it stops short, the rest are unknown."""
    told: tuple[str, ...] = ()
    """The destinations that were told of the finding, and so must be told when it is resolved."""
    closed_by: str | None = None
    """Who ran `guardian resolve`. The finding then stays resolved."""
    successor: str | None = None
    """The id of the finding that took over its episode, when the harm grew after `guardian resolve`."""
    took_over_at: str = ""
    """For a successor: its episode began earlier, but the finding opens only when the harm grew."""

    @property
    def is_open_harm(self) -> bool:
        return self.finding.status is Status.OPEN and self.finding.severity is not Severity.INFO


def partition(finding_id: str) -> str:
    return f"finding#{finding_id}"


def key_of(finding_id: str) -> Key:
    return Key(partition(finding_id), "finding")


def shelf(rule: Rule, severity: Severity, status: Status) -> str:
    """The prefix of a finding's sort key in each index. `opened_at` follows, so no filter skips rows."""
    return f"{rule}#{severity}#{status}#"


def place(resource: str | None = None, actor: str | None = None) -> tuple[Index, str]:
    """The index and partition that list the findings on a resource key, by an actor's name, or both."""
    if resource and actor:
        return "by_both", f"{resource}#{actor.lower()}"
    if resource:
        return "by_resource", resource
    if actor:
        return "by_actor", actor.lower()
    return "list", "findings"


def row_of(record: Record) -> Row:
    finding = record.finding
    sort = f"{shelf(finding.rule, finding.severity, finding.status)}{finding.opened_at}#{finding.id}"
    actor = finding.actor.name if finding.actor else None
    places = {place(resource, name) for resource in (None, record.key) for name in (None, actor)}
    # A finding closed by hand must outlive its episode, or the episode would open it again.
    is_over = finding.status is Status.RESOLVED and record.end is not None
    return Row(
        key_of(finding.id),
        encode(record),
        new_token(),
        {index: Key(name, sort) for index, name in places},
        record.changed + KEEP_RESOLVED if is_over else None,
    )


def load(store: Store, finding_id: str) -> Record | None:
    row = store.get(key_of(finding_id))
    return decode(row.body, Record) if row else None


def load_all(store: Store, finding_ids: Iterable[str]) -> list[Record]:
    return [record for each in finding_ids if (record := load(store, each))]


def listed(store: Store, key: str = "", *, prefix: str = "", page: int | None = None) -> Iterator[Record]:
    """The findings on one resource, or on all, shelf by shelf. It may lag."""
    index, name = place(key)
    return (decode(row.body, Record) for row in store.query(name, index=index, prefix=prefix, page=page))


def everything(store: Store) -> list[Record]:
    """All findings, oldest first. For a replay or a scan; an audit query pages instead."""
    return oldest_first(listed(store))


def oldest_first(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.start, record.finding.rule, record.key))
