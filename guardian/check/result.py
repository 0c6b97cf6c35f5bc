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
