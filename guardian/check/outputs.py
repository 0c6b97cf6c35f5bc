"""The judge of the outputs and exports that a change takes from other stacks."""

import hashlib
import time
from collections.abc import Iterator

from guardian.check.advice.spelling import listed
from guardian.check.result import CheckFinding
from guardian.check.steps import Steps
from guardian.model.arns import Arn
from guardian.model.findings import LIST_CAP, Rule, Severity, Status
from guardian.model.times import iso

_CANCELLED = "CloudFormation will cancel this update and roll the stack back."
_UNPROTECTED = "CloudFormation does not protect it. The next update of what reads it will fail."


def judge(steps: Steps) -> Iterator[CheckFinding]:
    """If what the output names goes too, that is a mention, and has a finding of its own."""
    for each in steps.change.lost_outputs:
        where, users = Arn.parse(each.stack), listed(f"stack {name}" for name in each.users)
        what, verb = (f"Export {each.export}", "import") if each.export else (each.address, "read")
        yield CheckFinding(
            id=hashlib.blake2b(f"check output {each.stack} {what}".encode(), digest_size=6).hexdigest(),
            rule=Rule.DELETED_IN_USE,
            severity=Severity.WARNING,
            status=Status.OPEN,
            resource=each.stack,
            affected=tuple(where.sibling(f"stack/{name}") for name in each.users[:LIST_CAP]),
            affected_total=len(each.users),
            account=where.account,
            region=where.region,
            opened_at=iso(time.time()),
            title=f"{what} would be {each.how}, and {users} would still {verb} it",
            impact=_CANCELLED if each.export else _UNPROTECTED,
            fix=f"Keep it as it is (exportValue in the CDK) until {users} has been deployed without it.",
            address=each.address,
        )
