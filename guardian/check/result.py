"""What a check gives back. The JSON form of `CheckFinding` is public."""

from dataclasses import dataclass
from enum import StrEnum

from guardian.check.change import NoEvidence, NotChecked
from guardian.model.findings import Finding, Severity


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
    def has_failed_read(self) -> bool:
        return any(
            each.why == "failed-read" and not isinstance(each, NoEvidence) for each in self.not_checked
        )

    @property
    def has_verdict(self) -> bool:
        return not (self.has_failed_read or any(each.why == "no-verdict" for each in self.not_checked))
