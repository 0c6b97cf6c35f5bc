"""What a check gives back. The JSON form of `CheckFinding` is public."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NotRequired, TypedDict, Unpack

from guardian.check.change import NoEvidence, NotChecked
from guardian.model.arns import Arn
from guardian.model.findings import LIST_CAP, Finding, Rule, Severity, Status, report
from guardian.model.times import iso


class When(StrEnum):
    ALWAYS = "always"
    IF_INTERRUPTED = "if-interrupted"
    """The harm lasts only if a later step fails."""


class CheckFinding(Finding, frozen=True, kw_only=True):
    address: str | None = None
    """The Terraform address or the logical id to look at."""
    when: When = When.ALWAYS
    allowed: str | None = None
    """The reason of the exception that made it `info`."""
    plan: str | None = None
    """Which of several plans has the address."""
    file: str | None = None
    line: int | None = None
    construct: str | None = None
    """Its path in a CDK app."""

    @property
    def subject(self) -> str:
        """What its author calls the resource."""
        return self.construct or self.address or self.resource

    @property
    def place(self) -> str | None:
        return self.file and f"{self.file}:{self.line}"


def identifier(judge: str, subject: str) -> str:
    """Without the time in it, so that two runs on one pull request can be compared."""
    return hashlib.blake2b(f"check {judge} {subject}".encode(), digest_size=6).hexdigest()


class _Told(TypedDict):
    id: str
    title: str
    impact: str
    fix: str
    address: str
    paths: NotRequired[tuple[tuple[str, ...], ...]]


def foreseen(
    rule: Rule, severity: Severity, resource: str, near: Arn, users: Sequence[str] = (), **told: Unpack[_Told]
) -> CheckFinding:
    """A finding that comes of no rule's episode."""
    return CheckFinding(
        rule=rule,
        severity=severity,
        status=Status.OPEN,
        resource=resource,
        affected=tuple(users[:LIST_CAP]),
        affected_total=len(users),
        account=near.account,
        region=near.region,
        opened_at=iso(time.time()),
        **told,
    )


@dataclass(frozen=True, slots=True)
class Result:
    findings: list[CheckFinding]
    """The worst first."""
    not_checked: list[NotChecked]
    resources: int
    changes: int

    @property
    def harms(self) -> list[CheckFinding]:
        return [finding for finding in self.findings if finding.severity is not Severity.INFO]

    @property
    def unjudged(self) -> list[NotChecked]:
        """What keeps the check from a verdict."""
        grave = (each for each in self.not_checked if each.why in ("failed-read", "no-verdict"))
        return [each for each in grave if not isinstance(each, NoEvidence)]

    @property
    def has_failed_read(self) -> bool:
        return any(each.why == "failed-read" for each in self.unjudged)

    @property
    def has_verdict(self) -> bool:
        return not self.unjudged

    def document(self) -> dict[str, Any]:
        """What `--format json` prints."""
        counts = {"resources": self.resources, "changes": self.changes}
        return report(self.findings, **counts, not_checked=self.not_checked)
