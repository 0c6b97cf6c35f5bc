"""A plan is plain data: it is printed, and with `--yes` carried out."""

from dataclasses import dataclass, field
from typing import Any

from guardian.model.errors import GuardianError


class CannotRestore(GuardianError):
    """The record does not hold enough to make it again."""


@dataclass(frozen=True)
class Blank:
    """Stands in a step's parameters for a value that was never stored."""

    place: str
    """The resource's name, and the container's number if it has several."""
    name: str

    def __str__(self) -> str:
        return f"{self.place}:{self.name}"


@dataclass(frozen=True)
class Unnamed:
    """Stands for an environment whose event did not even show the names."""

    place: str


@dataclass(frozen=True)
class RestoreStep:
    what: str
    service: str
    region: str
    operation: str
    params: dict[str, Any]
    is_needed_later: bool = True
    """If it fails, the steps after it are not tried."""


def iam_step(what: str, operation: str, *, is_needed_later: bool = True, **params: Any) -> RestoreStep:
    return RestoreStep(what, "iam", "", operation, params, is_needed_later)


@dataclass
class RestorePlan:
    steps: list[RestoreStep] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """What is there already, and is left alone."""
    gaps: list[str] = field(default_factory=list)
    """Where the result may differ from what was lost."""
    withheld: list[str] = field(default_factory=list)
    """Why something is not put back, since that might grant more than there was. The restore then fails."""
    limits: list[str] = field(default_factory=list)
    """What no restore can mend."""

    def add(self, other: "RestorePlan") -> None:
        self.steps += other.steps
        self.kept += other.kept
        self.gaps += other.gaps
        self.withheld += other.withheld
        self.limits += [limit for limit in other.limits if limit not in self.limits]
