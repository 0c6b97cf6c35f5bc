"""guardian replay"""

import os
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from guardian import services, settings
from guardian.check.files import as_text, read_bytes
from guardian.cli import output, unjudged, verdicts
from guardian.cli.memory import rare_collections
from guardian.cli.options import FailOnOption, Format, FormatOption, RecordOption
from guardian.cli.organization import AccountsOption, account_ids
from guardian.cli.progress import progress_bar
from guardian.cli.sources import AthenaOptions, Sources
from guardian.engine import exports, unrecorded
from guardian.engine.replay_result import ReplayResult
from guardian.model.errors import GuardianError, Unreadable
from guardian.model.findings import Finding
from guardian.model.spelling import counted
from guardian.model.times import DAY, iso, parse_time
from guardian.settings import Settings
from guardian.store.spool import Spool, temporary_spool
from guardian.store.sqlite import SqliteStore
from guardian.trail.trail import Trail

_HISTORY_KEPT = 90 * DAY
_HEAD = 256
_on_athena = partial(typer.Option, rich_help_panel="Athena")


def replay(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH...", help="Files, folders, s3://BUCKET/PREFIX, or - for standard input."
        ),
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="TIME", help="Read the account's event history back to this: 7d.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Skip what is older than this: 30d, 2026-03-02.")
    ] = None,
    account: AccountsOption = None,
    form: FormatOption = Format.TABLE,
    db: RecordOption = None,
    fail_on: FailOnOption = None,
    athena: Annotated[
        str | None,
        _on_athena(metavar="s3://RESULTS", help="Filter the trail on Athena, working in this folder."),
    ] = None,
    workgroup: Annotated[str | None, _on_athena(metavar="NAME", help="By default, primary.")] = None,
    print_sql: Annotated[bool, _on_athena("--print-sql", help="Show the statements, and run none.")] = False,
    yes: Annotated[bool, _on_athena("--yes", help="Accept the cost without a prompt.")] = False,
) -> None:
    """Judge saved CloudTrail events, as Guardian would have."""
    if athena is None and (print_sql or workgroup):
        raise GuardianError("--print-sql and --workgroup go with --athena s3://RESULTS.")
    if exported := next(filter(_is_export, map(Path, paths or ())), None):
        if len(paths or ()) > 1 or history or since or account or db:
            raise GuardianError(f"{exported} is an export. Replay it alone, with only --format or --fail-on.")
        raise typer.Exit(int(verdicts.fails(_replay_export(exported, form), fail_on)))
    configured = settings.load()
    earliest, back_to = (parse_time(text, time.time()) if text else None for text in (since, history))
    if back_to is not None and back_to < time.time() - _HISTORY_KEPT - DAY:
        output.warn(["AWS keeps 90 days of event history. For older events, replay the trail's bucket."])
    on_athena = None if athena is None else AthenaOptions(athena, workgroup, yes)
    sources = Sources(paths or [], back_to, earliest, account_ids(account), on_athena)
    if print_sql:
        for run in sources.athena_runs(configured, services.enabled(configured.services).wanted, None):
            print(*(f"{statement};" for statement in run.statements()), sep="\n\n")
        return
    with rare_collections(), temporary_spool() as spool:
        trail, outcome = _record(sources, configured, spool, db) if db else _judge(sources, configured, spool)
    outcome = outcome.within(sources.accounts)
    problems = [*trail.problems, *outcome.problems]
    output.warn([*problems, *trail.unread])
    has_gaps = bool(problems or trail.unread)
    if not (trail.records or has_gaps):
        output.warn([f"The input holds no CloudTrail records{sources.limits}."])
    expects_iam = configured.services.get("iam", True) and not trail.unread
    iam_regions = unjudged.without_iam(trail.places if expects_iam else ())
    if form is Format.TABLE and (lines := unjudged.lines(outcome.unjudged, iam_regions)):
        output.say("\n".join(lines) + "\n")
    gaps = (
        ", and not everything could be read" if has_gaps else unjudged.caveat(outcome.unjudged, iam_regions)
    )
    verdicts.print_findings(
        outcome.findings,
        form,
        pending=outcome.pending,
        scope=f"in {counted(trail.records, 'record')}{gaps}",
        is_whole=trail.records > 0 and not has_gaps,
        records=trail.records,
        relevant=trail.relevant,
        files=trail.files,
        first_event=trail.first and iso(trail.first),
        last_event=trail.last and iso(trail.last),
        problems=problems,
        unread=trail.unread,
        unjudged=outcome.unjudged,
        missing_iam_regions=list(iam_regions),
    )
    if trail.unread and not problems:
        raise typer.Exit(Unreadable.exit_status)
    if problems or (fail_on and not trail.records):  # An export that came out empty must not pass a pipeline.
        raise typer.Exit(GuardianError.exit_status)
    raise typer.Exit(int(verdicts.fails(outcome.findings, fail_on)))


def _is_export(path: Path) -> bool:
    """A pipe is left alone, since it can be read only once."""
    is_readable = os.access(path, os.R_OK) and path.is_file()
    return is_readable and bool(exports.MARK.search(as_text(read_bytes(path, _HEAD))))


def _replay_export(path: Path, form: Format) -> list[Finding]:
    try:
        export = msgspec.json.decode(as_text(read_bytes(path)), type=exports.Export)
    except (ValueError, RecursionError) as error:
        raise GuardianError(f"{path} is not an export that this version can read: {error}.") from None
    outcome = exports.replay(services.enabled(), export)
    scope = f"in {counted(len(export.facts), 'exported fact')}"
    verdicts.print_findings(
        outcome.findings, form, pending=outcome.pending, scope=scope, is_whole=bool(export.facts)
    )
    return outcome.findings


def _judge(sources: Sources, settings: Settings, spool: Spool | None) -> tuple[Trail, ReplayResult]:
    switches, settling = dict(settings.services), settings.settling_seconds
    enabled = services.enabled(switches)
    sink = partial(unrecorded.spool_facts, spool, switches) if spool else None
    trail = sources.read(settings, enabled.wanted, sink)
    last = trail.last or 0
    if not spool:
        return trail, unrecorded.replay(enabled, trail.calls, last=last, settling=settling)
    with progress_bar("Judging") as bar:
        return trail, unrecorded.replay_spool(spool, switches, last=last, settling=settling, progress=bar)


def _record(
    sources: Sources, settings: Settings, spool: Spool | None, db: Path
) -> tuple[Trail, ReplayResult]:
    from guardian.engine import replay as recorded  # Only `--db` needs the judge and its tables.

    enabled, settling = services.enabled(settings.services), settings.settling_seconds
    with SqliteStore(db) as store:
        trail = sources.read(
            settings, enabled.wanted, partial(recorded.spool_calls, spool) if spool else None
        )
        calls = recorded.spooled_calls(spool) if spool else trail.calls
        last, latest = trail.last or 0, time.time() + DAY
        return trail, recorded.replay(store, enabled, calls, last=last, settling=settling, latest=latest)
