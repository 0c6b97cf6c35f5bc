"""guardian check"""

import re
import sys
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from guardian import services, settings
from guardian.aws import BotoAws
from guardian.aws.read_role import checked_read_role, reader_for
from guardian.check import files, markdown, run, sarif, terraform
from guardian.check.allow import Allowances
from guardian.check.change import Change
from guardian.check.harms import AwsFactory
from guardian.cli import checks, output, reports, verdicts
from guardian.cli.memory import rare_collections
from guardian.cli.options import FailOn, ReadRoleOption
from guardian.model.errors import AwsError, GuardianError, Unreadable
from guardian.services.registry import Services
from guardian.settings import Settings


class CheckFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"


@rare_collections(threshold=0)
def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PLAN",
            help="Saved plans or their JSON, a folder of them, a template, a cdk.out, or - for stdin.",
        ),
    ] = None,
    stack: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The stack of a template or a change set, or one of a cdk.out."),
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A stack's new parameter. May be repeated.")
    ] = None,
    change_set: Annotated[
        str | None, typer.Option(metavar="ARN|NAME", help="Check this change set, and no file.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Call no AWS, and judge only what the change itself shows.")
    ] = False,
    form: Annotated[
        CheckFormat, typer.Option("--format", case_sensitive=False, help="How to print.")
    ] = CheckFormat.TABLE,
    report: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help=f"Also write the result, {reports.HELP}")
    ] = None,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Keep this check's comment apart from others.")
    ] = "",
    fail_on: Annotated[
        FailOn, typer.Option(case_sensitive=False, help="Exit 1 if a finding is this severe.")
    ] = FailOn.WARNING,
    first_deploy: Annotated[
        bool, typer.Option("--first-deploy", help="The stacks are new, so expect none to exist.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Take harm to this ARN, address or module as info. May be repeated."
        ),
    ] = None,
    read_role: ReadRoleOption = None,
) -> None:
    """Find what a change would break, before anything is touched. It only reads."""
    paths, path = paths or [], paths[0] if paths else None
    reports.check_paths(report or (), inputs=paths)
    configured = settings.load()
    enabled, allowances = services.enabled(configured.services), Allowances(configured.allow, allow or ())
    reader = None if offline else _reader(configured, read_role)
    if paths and not (stack or parameter or change_set or any(map(_is_of_the_cdk, paths))):
        change = terraform.load(*paths)
    elif len(paths) > 1:
        raise GuardianError("Only plans are judged together. Check each template or cdk.out by itself.")
    else:
        change = _from_cloudformation(path, stack, parameter or [], change_set, reader, enabled, first_deploy)
    result = run.check(
        change,
        enabled,
        reader=reader,
        regions=configured.named_regions,
        is_everywhere=configured.is_everywhere,
        allowances=allowances,
    )
    if form is CheckFormat.JSON:
        output.print_json(result.document())
    elif form is CheckFormat.MARKDOWN:
        output.in_utf8(sys.stdout).write(markdown.render(result, name))
    else:
        checks.print_result(result)
    sys.stdout.flush()
    is_written = reports.write(
        report or (),
        markdown=lambda: markdown.render(result, name),
        json=result.document,
        sarif=lambda: sarif.log(result.findings, result.not_checked, result.has_verdict, name, path),
    )
    output.warn([*allowances.lapsed(result.findings), *allowances.unmatched()])
    if result.has_failed_read:
        way_out = " To judge the change without AWS, add --offline." * (change.tool != "CloudFormation")
        output.warn([f"Not everything could be read.{way_out}"])
    # Harm that was found is certain whatever else went unread, and a pipeline that forgives 3 must see it.
    if verdicts.fails((each for each in result.findings if not each.allowed), fail_on.severity):
        raise typer.Exit(1)
    if not is_written:
        raise typer.Exit(GuardianError.exit_status)
    raise typer.Exit(0 if result.has_verdict else Unreadable.exit_status)


def _is_of_the_cdk(path: Path) -> bool:
    """A web app beside the plans may have a manifest.json too."""
    manifest = path / "manifest.json"
    return manifest.is_file() and files.may_be_of(re.compile('"artifacts"'), manifest)


def _from_cloudformation(
    path: Path | None,
    stack: str | None,
    given: list[str],
    change_set: str | None,
    reader: AwsFactory | None,
    services: Services,
    is_first_deploy: bool,
) -> Change:
    from guardian.check import cloudformation  # With its YAML parser, it would slow every check of a plan.

    if not all("=" in each for each in given):
        raise GuardianError("--parameter takes KEY=VALUE.")
    if change_set and (path or given):
        raise GuardianError("A change set has its own template and parameters. Give neither beside it.")
    if not (change_set or (path and (stack or path.is_dir()))):
        raise GuardianError("Name a plan, a template and its --stack, a cdk.out folder, or a --change-set.")
    if reader is None:
        raise GuardianError("A template does not show what is deployed, so it cannot be checked --offline.")
    if path is None:
        return cloudformation.load_change_set(change_set or "", reader, services.types, stack)
    return cloudformation.load(
        path,
        stack,
        dict(each.split("=", 1) for each in given),
        reader,
        services.types,
        is_first_deploy=is_first_deploy,
    )


def _reader(configured: Settings, read_role: str | None) -> AwsFactory:
    role = None if read_role is None else checked_read_role(read_role)

    @cache
    def reader(account: str, region: str) -> BotoAws:
        own = BotoAws(region=configured.home_region)
        try:
            _ = own.region
        except AwsError:  # In CI, a provider block may be all that names a region.
            own = BotoAws(region=region or None)
        return reader_for(own, account or own.account, role, "guardian-check")

    return reader
