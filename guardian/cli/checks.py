"""Prints the result of a check as a table."""

from typing import TYPE_CHECKING

from guardian.check.result import CheckFinding, Result
from guardian.check.summary import by_reason, verdict_line
from guardian.cli.output import COLOURS, printable
from guardian.model.findings import Severity

if TYPE_CHECKING:
    from rich.console import Console

_MOST_LISTED = 5


def print_result(out: "Console", result: Result) -> None:
    """With harm, the verdict sums it up at the end. Without, it leads, and says what is open."""
    if not result.harms:
        out.print(verdict_line(result))
    for finding in result.harms:
        print_harm(out, finding)
    for each in (each for each in result.findings if each.severity is Severity.INFO):
        allowed = f" Allowed: {each.allowed}" if each.allowed else ""
        out.print(
            printable(f"info      {each.rule}  {each.address}\n  {each.title}.{allowed}\n"), style="dim"
        )
    for reason, addresses in by_reason(result.not_checked).items():
        listed = "".join(f"  {line}\n" for line in _first_few(addresses, len(addresses)))
        out.print(printable(f"Not checked: {reason}\n{listed}"), style="dim")
    if result.harms:
        out.print(verdict_line(result))


def print_harm(out: "Console", finding: CheckFinding) -> None:
    out.print(f"{finding.severity.upper():<8}", style=COLOURS[finding.severity], end="")
    out.print(printable(f"  {finding.rule}  {finding.when}  {finding.address}"), style="bold")
    paths = ["\n  -> ".join(path) for path in finding.paths]
    affected = paths or [arn for arn in finding.affected if arn != finding.resource]
    rows = {
        "what": finding.title,
        "resource": finding.resource,
        "affected": "\n".join(_first_few(affected, finding.affected_total if affected else 0)),
        "impact": finding.impact,
        "fix": finding.fix,
    }
    for label, text in rows.items():
        for position, line in enumerate(printable(text).split("\n") if text else ()):
            out.print(f"  {'' if position else label:<8}", style="dim", end="")
            out.print(f"  {line}")
    out.print()


def _first_few(items: list[str], total: int) -> list[str]:
    more = total - _MOST_LISTED
    return [*items[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])]
