"""What Guardian reports. The JSON form of `Finding` is a public contract: add fields, never change one."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct

from guardian.model.calls import Actor

LIST_CAP = 100


class Rule(StrEnum):
    DELETED_IN_USE = "deleted-in-use"
    STRIPPED_IN_USE = "stripped-in-use"
    REPLACED_IN_USE = "replaced-in-use"
    UPDATE_FAILED = "update-failed"
    VERSION_MISMATCH = "version-mismatch"
    LEFT_BEHIND = "left-behind"
    SETTING_LOST = "setting-lost"
    DATA_LOST = "data-lost"
    NAME_CONFLICT = "name-conflict"
    BLOCKED = "blocked"
    BLIND = "blind"


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


class Status(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"


class Evidence(Struct, frozen=True, kw_only=True):
    event_id: str
    time: str
    name: str
    error: str | None = None
    resource: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    id: str
    rule: Rule
    severity: Severity
    status: Status
    resource: str
    affected: tuple[str, ...] = ()
    affected_total: int = 0
    account: str
    region: str
    confirmed: bool = False
    preexisting: bool = False
    opened_at: str
    resolved_at: str | None = None
    actor: Actor | None = None
    title: str
    impact: str
    fix: str
    """Prose, then commands, each on a line of its own that starts with two spaces."""
    evidence: tuple[Evidence, ...] = ()
    evidence_total: int = 0
    paths: tuple[tuple[str, ...], ...] = ()
    """How the first few affected workloads reach the resource, as ARNs from workload to resource."""
    resolution: str | None = None
    """Why it is resolved, in one sentence."""
    unknown: str | None = None
    """The failed read that left it unconfirmed."""
    cause: Evidence | None = None
    """The call that did the harm, or else the read that showed it."""


def cause_of(finding: Finding) -> Evidence | None:
    """A finding stored by the first release has no cause. The last evidence before it opened stands in."""
    earlier = [each for each in finding.evidence if each.time <= finding.opened_at]
    return finding.cause or max(earlier, key=lambda e: (e.time, e.name.startswith("Delete")), default=None)


class Pending(Struct, frozen=True, kw_only=True):
    """A harm whose deadline has not come yet."""

    rule: Rule
    resource: str
    due_at: str


def report(findings: Sequence[Finding], **summary: Any) -> dict[str, Any]:
    """The object that `--format json` prints."""
    statuses = Counter(finding.status for finding in findings)
    severities = Counter(finding.severity for finding in findings)
    counts = {
        "findings": len(findings),
        **{status.value: statuses[status] for status in Status},
        **{severity.value: severities[severity] for severity in reversed(Severity)},
    }
    return {"findings": list(findings), "summary": counts | summary}
