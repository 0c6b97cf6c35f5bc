"""What a run held, refused and found, and what `--report` says of it. Its JSON form is public."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from guardian.check.markdown import escaped
from guardian.check.result import CheckFinding
from guardian.model.findings import report

Decision = Literal[
    "passed", "allowed", "warned", "unchecked", "refused", "would-hold", "would-refuse", "abandoned"
]


class CallRecord(Struct, frozen=True, kw_only=True):
    """A call that the gate held, or had something to say about."""

    call: str
    resource: str | None
    decision: Decision
    reason: str
    held_seconds: float = 0
    affected: tuple[str, ...] = ()


class RunResult(Struct, frozen=True, kw_only=True):
    status: int
    calls: Sequence[CallRecord] = ()
    findings: Sequence[CheckFinding] = ()
    """The harm that the run left."""
    plan_findings: Sequence[CheckFinding] = ()
    """What the check said of the plan."""
    notes: Sequence[str] = ()


def document(result: RunResult) -> dict[str, Any]:
    summed = report(result.findings, exit_status=result.status, notes=result.notes)
    return summed | {"calls": result.calls, "plan_findings": result.plan_findings}


def markdown(result: RunResult) -> str:
    refused = sum(call.decision == "refused" for call in result.calls)
    held = sum(call.held_seconds > 0 for call in result.calls)
    lines = [f"### Guardian: exit status {result.status}, {held} held, {refused} refused", ""]
    if result.calls:
        lines += ["| call | resource | held | decision | why |", "|---|---|---|---|---|"]
    for call in result.calls:
        cells = call.call, call.resource or "", f"{call.held_seconds:.0f} s", call.decision, call.reason
        lines.append(f"| {' | '.join(map(escaped, cells))} |")
    for heading, findings in (("After the run", result.findings), ("In the plan", result.plan_findings)):
        lines += ["", f"#### {heading}"] if findings else []
        for finding in findings:
            lines += ["", f"**{finding.severity}** `{finding.rule}` {escaped(finding.title)}", ""]
            detail = f"Allowed: {finding.allowed}" if finding.allowed else f"{finding.impact}\n{finding.fix}"
            lines += [f"    {line}" for line in detail.splitlines()]
    return "\n".join([*lines, "", *(f"- {escaped(note)}" for note in result.notes)]).rstrip() + "\n"
