"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from guardian.cli.output import one_line
from guardian.model.errors import GuardianError
from guardian.model.findings import Severity

_LONGEST_REASON = 500


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


class FailOn(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"
    NEVER = "never"

    @property
    def severity(self) -> Severity | None:
        return None if self is FailOn.NEVER else Severity(self.value)


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print.")]
RecordOption = Annotated[
    Path | None, typer.Option("--db", metavar="FILE", help="Keep the record in this SQLite file.")
]
SourceOption = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="Use a replay's or a scan's record, not the deployed table."),
]
FailOnOption = Annotated[
    Severity | None, typer.Option(case_sensitive=False, help="Exit 1 if an open finding is this severe.")
]
ReadRoleOption = Annotated[
    str | None, typer.Option(metavar="ARN", help="Read as this role: arn:aws:iam::{account}:role/NAME.")
]
ReasonOption = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept, with your identity.")]


def checked_reason(typed: str, demand: str) -> str:
    """One line that is safe to store and to print. `demand` begins the error."""
    reason = one_line(" ".join(typed.encode(errors="replace").decode().split()))
    if not 0 < len(reason) <= _LONGEST_REASON:
        raise GuardianError(f"{demand} of at most {_LONGEST_REASON} characters.")
    return reason
