"""`guardian run`: a command behind the gate."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from guardian.check import sarif
from guardian.check.result import Result
from guardian.cli import checks, output, reports, verdicts
from guardian.cli.options import FailOn, ReadRoleOption
from guardian.gate import report as run_report
from guardian.gate.options import Options
from guardian.gate.run import run as run_behind_gate
from guardian.model.errors import GuardianError
from guardian.model.times import parse_duration
from guardian.settings import load


def run(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND", help="Terraform, the CDK, SAM, or any script.")
    ] = None,
    wait: Annotated[
        str, typer.Option(metavar="DURATION", help="How long to hold a call for its users, or for a read.")
    ] = "50s",
    follow: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Follow updates for at most this long. 0 skips it."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Let calls on this ARN or address pass. May be repeated."),
    ] = None,
    report_only: Annotated[
        bool,
        typer.Option(
            "--report-only", help="Only say what would be stopped. The command still makes its changes."
        ),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", hidden=True)] = False,
    fail_open: Annotated[
        bool, typer.Option("--fail-open", help="Let a call pass if a read fails and no user is known.")
    ] = False,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Also refuse harm that is not critical, and a release that cannot fit."
        ),
    ] = False,
    read_role: ReadRoleOption = None,
    plan: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The plan or cdk.out that a wrapper, such as make, applies."),
    ] = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(
            case_sensitive=False,
            show_default="critical",
            help="Stop a plan or a stack's change that has a finding this severe.",
        ),
    ] = None,
    report: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help=f"Write what was held, refused and found, {reports.HELP}"),
    ] = None,
) -> None:
    """Run a command, stop its unsafe calls before they leave, and fail if one of its updates rolls back."""
    if dry_run:
        raise GuardianError(
            "run has no --dry-run, and nothing was started. To change nothing, use `guardian check`. "
            "To make the changes, and only be told what would be stopped, use --report-only."
        )
    options = Options(
        wait=_seconds("--wait", wait),
        follow=None if follow is None else _seconds("--follow", follow),
        allow=tuple(allow or ()),
        report_only=report_only,
        fail_open=fail_open,
        strict=strict,
        read_role=read_role,
        plan=plan,
        fail_on=(fail_on or FailOn.CRITICAL).severity,
        needs_plan=fail_on not in (None, FailOn.NEVER),
    )
    reports.check_paths(report or (), inputs=[plan] if plan else [])
    with _messages_on_standard_error():
        result = asyncio.run(run_behind_gate(command or [], options, load(), os.environ, _show_check))
    for finding in result.findings:
        if finding.allowed:
            output.warn([f"info: {finding.rule}: {finding.title}. Allowed: {finding.allowed}"])
        else:
            verdicts.print_finding(finding, sys.stderr)
    output.warn(result.notes)
    # The deploy has happened, so its status stands even if a report is not written.
    reports.write(
        report or (),
        markdown=lambda: run_report.markdown(result),
        json=lambda: run_report.document(result),
        sarif=lambda: sarif.log([*result.findings, *result.plan_findings]),
    )
    raise typer.Exit(result.status)


def _show_check(result: Result) -> None:
    checks.print_result(result, sys.stderr)


def _seconds(flag: str, text: str) -> float:
    try:
        return parse_duration(text)
    except GuardianError:
        raise GuardianError(f"{flag} takes a duration, such as 90, 90s or 5m, not {text!r}.") from None


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            output.warn([record.getMessage()])
        except OSError:  # A closed pipe must not change a verdict.
            self.handleError(record)


@contextmanager
def _messages_on_standard_error() -> Iterator[None]:
    """Standard output belongs to the command."""
    log, handler = logging.getLogger("guardian.gate"), _Warnings()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
