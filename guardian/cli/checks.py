"""Prints the result of a check as a table."""

from typing import TextIO

from guardian.check.result import CheckFinding, Result
from guardian.check.summary import by_reason, verdict_line
from guardian.cli.output import Style, say
from guardian.cli.verdicts import first_few, print_finding
from guardian.model.findings import Severity


def print_result(result: Result, out: TextIO | None = None) -> None:
    """With harm, the verdict sums it up at the end. Without, it leads, and says what is open."""
    if not result.harms:
        say(verdict_line(result), out=out)
    for harm in result.harms:
        paths = ["\n  -> ".join(path) for path in harm.paths]
        print_finding(harm, out, heading=f"{harm.when}  {_where(harm)}", paths=paths)
    for each in (each for each in result.findings if each.severity is Severity.INFO):
        allowed = f" Allowed: {each.allowed}" if each.allowed else ""
        say(f"info      {each.rule}  {_where(each)}\n  {each.title}.{allowed}\n", Style.DIM, out=out)
    for reason, addresses in by_reason(result.not_checked).items():
        listed = "".join(f"  {line}\n" for line in first_few(addresses, len(addresses)))
        say(f"Not checked: {reason}\n{listed}", Style.DIM, out=out)
    if result.harms:
        say(verdict_line(result), out=out)


def _where(finding: CheckFinding) -> str:
    return "  ".join(filter(None, (finding.subject, finding.plan, finding.place)))
