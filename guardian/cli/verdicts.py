"""Prints findings in full, for `replay`, `scan`, `check` and `run`."""

from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from guardian.cli.options import Format
from guardian.cli.output import Style, print_json, say, say_fields
from guardian.model.calls import Actor
from guardian.model.findings import Finding, Pending, Severity, Status, report
from guardian.model.spelling import counted

COLOURS = {Severity.CRITICAL: Style.RED, Severity.WARNING: Style.YELLOW, Severity.INFO: Style.DIM}
_MOST_LISTED = 5


def who(actor: Actor | None) -> str:
    return actor.name + (f" ({actor.tool})" if actor.tool else "") if actor else "-"


def first_few(items: Sequence[str], total: int) -> list[str]:
    more = total - _MOST_LISTED
    return [*items[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])]


def print_finding(
    finding: Finding, out: TextIO | None = None, *, heading: str = "", paths: Sequence[str] = ()
) -> None:
    """A check's finding has not happened yet, so it has its own `heading`, and `paths` to the affected."""
    heading = heading or f"{finding.status}  {finding.opened_at}  {finding.id}"
    say(f"{finding.severity.upper():<8}", COLOURS[finding.severity], end="", out=out)
    say(f"  {finding.rule}  {heading}", Style.BOLD, out=out)
    affected = first_few(paths or finding.affected, finding.affected_total)
    fields = {
        "what": finding.title,
        "account": getattr(finding, "account_name", None),
        "resource": finding.resource,
        "affected": "\n".join(each for each in affected if each != finding.resource),
        "by": who(finding.actor) if finding.actor else None,
        "unknown": finding.unknown,
    }
    if finding.resolution:
        fields["resolved"] = f"{finding.resolved_at}  {finding.resolution}"
    else:
        fields |= {"impact": finding.impact, "fix": finding.fix}
    say_fields(fields, 8, out)
    say(out=out)


def print_findings(
    findings: Sequence[Finding],
    form: Format,
    *,
    pending: Sequence[Pending] = (),
    scope: str,
    is_whole: bool = True,
    **summary: Any,
) -> None:
    """`scope` says what was looked at, for the table's last line: "in 120 records".

    Unless the input `is_whole`, the lack of findings proves nothing, and that line must not say that it does.
    """
    if form is Format.JSON:
        print_json(report(findings, **summary, pending=list(pending)))
        return
    harms = [finding for finding in findings if finding.severity is not Severity.INFO]
    for finding in harms:
        print_finding(finding)
    notes = [
        f"info      {f.rule}  {f.status}  {f.opened_at}  {f.title}"
        for f in findings
        if f.severity is Severity.INFO
    ]
    notes += [f"pending   {each.rule}  due at {each.due_at}  {each.resource}" for each in pending]
    if notes:
        say("\n".join(notes) + "\n", Style.DIM)
    still_open = sum(finding.status is Status.OPEN for finding in harms)
    count = f"{counted(len(harms), 'finding')} ({still_open} open)"
    say(f"{count if harms else 'No harm found' if is_whole else 'No verdict'} {scope}.")


def fails(findings: Iterable[Finding], fail_on: Severity | None) -> bool:
    return fail_on is not None and any(
        finding.status is Status.OPEN and finding.severity.rank >= fail_on.rank for finding in findings
    )
