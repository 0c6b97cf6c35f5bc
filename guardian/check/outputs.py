"""The judge of the outputs and exports that a change takes from other stacks."""

from collections.abc import Iterator

from guardian.check.advice.spelling import listed
from guardian.check.result import CheckFinding, foreseen, identifier
from guardian.check.steps import Steps
from guardian.model.arns import Arn
from guardian.model.findings import Rule, Severity

_CANCELLED = "CloudFormation will cancel this update and roll the stack back."
_UNPROTECTED = "CloudFormation does not protect it. The next update of what reads it will fail."


def judge(steps: Steps) -> Iterator[CheckFinding]:
    """If what the output names goes too, that is a mention, and has a finding of its own."""
    for each in steps.change.lost_outputs:
        where, users = Arn.parse(each.stack), listed(f"stack {name}" for name in each.users)
        what, verb = (f"Export {each.export}", "import") if each.export else (each.address, "read")
        yield foreseen(
            Rule.DELETED_IN_USE,
            Severity.WARNING,
            each.stack,
            where,
            [where.sibling(f"stack/{name}") for name in each.users],
            id=identifier("output", f"{each.stack} {what}"),
            title=f"{what} would be {each.how}, and {users} would still {verb} it",
            impact=_CANCELLED if each.export else _UNPROTECTED,
            fix=f"Keep it as it is (exportValue in the CDK) until {users} has been deployed without it.",
            address=each.address,
        )
