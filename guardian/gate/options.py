"""What the user asked of one run."""

import re
from pathlib import Path

from msgspec import Struct

from guardian.aws.read_role import checked_read_role
from guardian.model.arns import is_arn
from guardian.model.errors import GuardianError
from guardian.model.findings import Severity
from guardian.model.kinds import Catalog


class Options(Struct, frozen=True, kw_only=True):
    wait: float = 50
    """Under a minute, after which boto3 gives up on a reply and sends again."""
    follow: float | None = None
    """How long to follow updates once the command has ended. None: until they end."""
    allow: tuple[str, ...] = ()
    report_only: bool = False
    fail_open: bool = False
    strict: bool = False
    read_role: str | None = None
    plan: Path | None = None
    fail_on: Severity | None = Severity.CRITICAL
    """What in the plan keeps the command from starting. None: nothing does."""
    needs_plan: bool = False
    """The user named that severity, so to go on without a plan would ignore them."""

    def check(self, catalog: Catalog) -> None:
        for pattern in self.allow:
            if not re.search(r"[*?/:.]", pattern):
                raise GuardianError(
                    "--allow takes one whole ARN, as a refusal prints it, a Terraform address, "
                    f"or a pattern such as 'role/legacy-*'. It got {pattern!r}."
                )
            if is_arn(pattern) and not re.search(r"[*?]", pattern) and not catalog.knows(pattern):
                raise GuardianError(f"--allow {pattern} names no kind of resource that the gate guards.")
        if self.read_role is not None:
            checked_read_role(self.read_role)
